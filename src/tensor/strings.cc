#include "tensor/strings.h"

#include "base/fail.h"
#include "base/parse_number.h"
#include "base/trimmed.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf {
namespace {

template <typename T>
std::string format_number(T number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "INF" : "-INF";
  return fmt::format("{}", number);
}

template <typename T>
Tensor format_as(const Tensor& numbers) {
  std::vector<std::string> strings;
  for (const T number : to_vector<T>(numbers)) strings.push_back(format_number(number));
  return Tensor::of_strings(numbers.shape(), std::move(strings));
}

/// Without surrounding spaces and a plus sign, which std::from_chars() does not take.
std::string_view bare(std::string_view text) {
  text = trimmed(text);
  return text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
}

}  // namespace

Tensor format_numbers(const Tensor& numbers) {
  if (numbers.type() == ElementType::Float64) return format_as<double>(numbers);
  if (numbers.type() == ElementType::UInt64) return format_as<uint64_t>(numbers);
  return is_floating(numbers.type()) ? format_as<float>(numbers) : format_as<int64_t>(numbers);
}

Tensor parse_numbers(const Tensor& strings, ElementType type, Narrowing narrowing) {
  Tensor numbers(type, strings.shape());
  auto* out = static_cast<std::byte*>(numbers.mutable_data());
  for (const std::string_view text : strings.values<std::string_view>()) {
    const auto read_as = [&]<typename T>(T number) {
      if (!parse_number(bare(text), number)) return false;
      convert_elements(element_type_of<T>, &number, type, out, 1, narrowing);
      return true;
    };
    // A float64 would lose digits of a large integer, and round a float32 twice.
    const bool is_read = (is_integer(type) && (read_as(int64_t{}) || read_as(uint64_t{}))) ||
                         (type == ElementType::Float32 && read_as(float{})) || read_as(double{});
    if (!is_read) {
      fail(ErrorCode::InvalidInput,
           "the string {} is no number in the range of float64; write it as 3.14, 1e-5, INF or NaN",
           quote(text));
    }
    out += element_size(type);
  }
  return numbers;
}

}  // namespace kerf
