#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/tensor_info.h"

namespace kerf::jni {

/// Several results as one array of bytes, which kerf.Message reads in the same order.
class Message {
 public:
  Message& add(int64_t number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof(number));
    return *this;
  }

  Message& add(std::string_view text) {
    add(std::ssize(text)).bytes_.append(text);
    return *this;
  }

  Message& add(const Dimension& axis) { return add(axis.size.value_or(-1)).add(axis.name); }

  Message& add(const TensorInfo& info) {
    add(info.name).add(static_cast<int64_t>(info.type)).add(info.shape.has_value());
    return add_all(info.shape.value_or(std::vector<Dimension>())).add_all(info.parts);
  }

  Message& add(const std::pair<const std::string, std::string>& entry) {
    return add(entry.first).add(entry.second);
  }

  template <typename List>
  Message& add_all(const List& list) {
    add(std::ssize(list));
    for (const auto& item : list) add(item);
    return *this;
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace kerf::jni
