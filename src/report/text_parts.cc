#include "report/text_parts.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"

namespace kerf {

std::string format_flops(double flops) {
  return format_count(flops) + (flops < 1000 ? " FLOP" : "FLOP");
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_type(ElementType type, const Shape& shape) {
  return std::string(to_string(type)) + format_shape(shape);
}

std::string format_share(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "";
}

std::string format_shapes(const std::map<std::string, Shape>& shapes) {
  std::vector<std::string> parts;
  for (const auto& [name, shape] : shapes)
    parts.push_back(printable(name) + " " + format_shape(shape));
  return join(parts, ", ");
}

void add_tensors(Table& table, std::string heading, const std::vector<TensorInfo>& tensors) {
  for (const TensorInfo& tensor : tensors)
    table.add({std::exchange(heading, ""), tensor.name, describe(tensor)});
}

}  // namespace kerf
