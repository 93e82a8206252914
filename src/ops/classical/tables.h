#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/attributes.h"

namespace kerf::ops {

/// The spellings of one attribute, of which there is one for each element type.
using Spellings = std::initializer_list<std::string_view>;

/// The elements of the one attribute among `names` that has any, as a tensor of rank 1. Its type is
/// Undefined if there is none.
Tensor find_list(const Attributes& attributes, Spellings names);
/// The same, but throws if there is none.
Tensor required_list(const Attributes& attributes, Spellings names);
/// The same for numbers. Empty if there are none.
std::vector<double> find_reals(const Attributes& attributes, Spellings names);

/// Throws unless the attribute `name`, which has `length` elements, has `expected`.
void require_length(std::string_view name, size_t length, size_t expected);

/// Copies the element at `position` of `table` to `out[index]`. A string stays the table's.
void copy_element(const Tensor& table, size_t position, std::byte* out, size_t index);

/// Finds strings or numbers in a list. The last of equal keys wins, and NaN equals NaN.
class KeyIndex {
 public:
  explicit KeyIndex(Tensor keys);

  const Tensor& keys() const { return keys_; }
  /// Throws unless `type` is unknown, or is text exactly if the keys are.
  void require_comparable(ElementType type) const;

  /// The position of `elements[index]`, which is truncated if the keys are integers.
  std::optional<size_t> find(ElementType type, const void* elements, size_t index) const;

 private:
  /// Equal for equal numbers.
  int64_t code_of(ElementType type, const void* elements, size_t index) const;

  Tensor keys_;
  bool has_real_keys_;
  std::unordered_map<std::string_view, size_t> strings_;
  std::unordered_map<int64_t, size_t> numbers_;
};

}  // namespace kerf::ops
