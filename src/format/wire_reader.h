#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.h"

// protozero would otherwise abort on a field of the wrong wire type, or return garbage.
#define protozero_assert(condition)                            \
  ((condition) ? void()                                        \
               : ::kerf::fail(::kerf::ErrorCode::InvalidModel, \
                              "a field is malformed; download or export the file again"))
#include <protozero/pbf_reader.hpp>

namespace kerf {

/// Reads the fields of one protobuf message in place. After next(), call one method that consumes
/// the field. Malformed data throws an Error.
class WireReader {
 public:
  explicit WireReader(std::string_view message) : reader_(message.data(), message.size()) {}

  bool next();

  /// The field's number, as one of the enumerations of onnx_fields.h.
  template <typename Field>
  Field field() const {
    return static_cast<Field>(reader_.tag());
  }

  int64_t integer();
  float real();
  std::string_view bytes();

  /// Skips the field, and returns it whole, tag included.
  std::string_view skip();

  /// Like bytes() and integer(), but a default that was written out is also added to
  /// `other_fields`: writers omit defaults, and proto2 tells them from absent fields.
  std::string text(std::string& other_fields);
  int64_t integer(std::string& other_fields);

  /// Appends a repeated field's next piece, packed or not.
  void append_integers(std::vector<int64_t>& values);
  /// The little-endian bytes of the next piece of a repeated float or double field.
  std::string_view fixed_width_piece(size_t width);

 private:
  std::string_view consumed() const { return {field_start_, reader_.data().data()}; }

  protozero::pbf_reader reader_;
  const char* field_start_ = nullptr;
};

}  // namespace kerf
