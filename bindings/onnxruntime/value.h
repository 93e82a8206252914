#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>
#include <vector>

#include "kerf/tensor.h"

/// A tensor, a sequence, a map or nothing, laid out as the ABI shows it. It is no kerf::Tensor
/// because a client may change strings in place, and sees narrow elements packed. Copies share
/// their elements.
struct OrtValue {
  kerf::ElementType type = kerf::ElementType::None;
  kerf::Shape shape = {};
  std::shared_ptr<void> numbers = {};
  std::shared_ptr<std::vector<std::string>> strings = {};
  /// A sequence's items, or a map's keys and values.
  std::vector<OrtValue> items = {};
};

namespace kerf::drop_in {

/// Throws if there can be no such tensor.
size_t element_count(ElementType type, const Shape& shape);
/// What numbers take in the ABI.
size_t packed_size(ElementType type, const Shape& shape);

/// Numbers of 8 bits or more are not copied.
Tensor tensor_of(const OrtValue& value);
/// Takes over writable numbers, and copies all else.
OrtValue value_of(Tensor tensor);

/// Throws unless a result can be written into `target`, which a client has made for the output.
void require_fit(const OrtValue& result, const OrtValue& target, const std::string& output);
/// A tensor is written into the target's own memory. Anything else replaces it.
void write_into(OrtValue& target, OrtValue result);

/// As in "float32[1, 3]" or "sequence".
std::string describe(const OrtValue& value);

}  // namespace kerf::drop_in
