#pragma once

#include <onnxruntime_c_api.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace kerf::drop_in {

using Entries = std::map<std::string, std::string, std::less<>>;

/// Null if there is no such entry.
const char* look_up(const Entries& entries, const char* key) noexcept;

}  // namespace kerf::drop_in

struct OrtKeyValuePairs {
  explicit OrtKeyValuePairs(kerf::drop_in::Entries given = {});
  OrtKeyValuePairs(const OrtKeyValuePairs&) = delete;
  OrtKeyValuePairs& operator=(const OrtKeyValuePairs&) = delete;

  /// Must follow each change to `entries`.
  void list();

  kerf::drop_in::Entries entries;
  std::vector<const char*> keys;
  std::vector<const char*> values;
};
