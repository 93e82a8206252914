#include "ops/classical/tables.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "base/text.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

Tensor to_list(const Attribute& attribute) {
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&attribute.value)) {
    return Tensor::of({std::ssize(*integers)}, *integers);
  }
  if (const auto* reals = std::get_if<std::vector<float>>(&attribute.value)) {
    return Tensor::of({std::ssize(*reals)}, *reals);
  }
  if (const auto* strings = std::get_if<std::vector<std::string>>(&attribute.value)) {
    return Tensor::of_strings({std::ssize(*strings)}, *strings);
  }
  if (const auto* weight = std::get_if<WeightPtr>(&attribute.value)) {
    return (*weight)->values().reshaped({static_cast<int64_t>((*weight)->size())});
  }
  fail(ErrorCode::InvalidModel, "the attribute {} must be a list; export the model again",
       quote(attribute.name));
}

std::string list_names(Spellings names) {
  return quote_list(std::vector<std::string>(names.begin(), names.end()));
}

}  // namespace

Tensor find_list(const Attributes& attributes, Spellings names) {
  Tensor found;
  for (const std::string_view name : names) {
    const Attribute* attribute = attributes.lookup(name);
    Tensor list = attribute ? to_list(*attribute) : Tensor();
    if (list.size() == 0) continue;
    if (found.size() > 0) {
      fail(ErrorCode::InvalidModel, "it may have only one of {}; export the model again",
           list_names(names));
    }
    found = std::move(list);
  }
  return found;
}

Tensor required_list(const Attributes& attributes, Spellings names) {
  Tensor list = find_list(attributes, names);
  if (list.size() == 0) {
    fail(ErrorCode::InvalidModel, "it needs values in one of {}; export the model again",
         list_names(names));
  }
  return list;
}

std::vector<double> find_reals(const Attributes& attributes, Spellings names) {
  const Tensor list = find_list(attributes, names);
  return list.size() == 0 ? std::vector<double>() : to_vector<double>(list);
}

void require_length(std::string_view name, size_t length, size_t expected) {
  if (length == expected) return;
  fail(ErrorCode::InvalidModel,
       "the attribute {} has {} values, but needs {}; export the model again", quote(name), length,
       expected);
}

void copy_element(const Tensor& table, size_t position, std::byte* out, size_t index) {
  const size_t size = element_size(table.type());
  std::memcpy(out + index * size, static_cast<const std::byte*>(table.data()) + position * size,
              size);
}

KeyIndex::KeyIndex(Tensor keys)
    : keys_(std::move(keys)), has_real_keys_(is_floating(keys_.type())) {
  for (size_t i = 0; i < keys_.size(); ++i) {
    if (keys_.type() == ElementType::String) {
      strings_[keys_.values<std::string_view>()[i]] = i;
    } else {
      numbers_[code_of(keys_.type(), keys_.data(), i)] = i;
    }
  }
}

void KeyIndex::require_comparable(ElementType type) const {
  if (type == ElementType::Undefined || keys_.size() == 0) return;
  if ((type == ElementType::String) == (keys_.type() == ElementType::String)) return;
  fail(ErrorCode::InvalidModel, "it looks up {} among keys of {}; add a Cast before it",
       to_string(type), to_string(keys_.type()));
}

std::optional<size_t> KeyIndex::find(ElementType type, const void* elements, size_t index) const {
  const auto search = [](const auto& positions, auto key) {
    const auto found = positions.find(key);
    return found == positions.end() ? std::nullopt : std::optional(found->second);
  };
  return type == ElementType::String
             ? search(strings_, static_cast<const std::string_view*>(elements)[index])
             : search(numbers_, code_of(type, elements, index));
}

int64_t KeyIndex::code_of(ElementType type, const void* elements, size_t index) const {
  return visit_among<int64_t, float, double, int32_t, int16_t>(type, [&]<typename T>(T) {
    const T value = static_cast<const T*>(elements)[index];
    if (!has_real_keys_) return convert_number<int64_t>(value);
    const double real = value == 0 ? 0 : static_cast<double>(value);
    return std::bit_cast<int64_t>(std::isnan(real) ? std::numeric_limits<double>::quiet_NaN()
                                                   : real);
  });
}

}  // namespace kerf::ops
