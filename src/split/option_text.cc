// The splitter's options as people type them.
#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "kerf/split_options.h"

namespace kerf {
namespace {

Dimension parse_dimension(std::string_view text) {
  if (text == "?" || text == "-1") return {};
  if (text.find_first_not_of("-.0123456789") == std::string_view::npos)
    return {.size = parse_shape(text).at(0), .name = ""};
  return {.size = {}, .name = std::string(text)};
}

}  // namespace

Balance parse_balance(std::string_view text) {
  if (text == "compute" || text == "flops") return Balance::Compute;
  if (text == "weights") return Balance::Weights;
  if (text == "depth") return Balance::Depth;
  fail(ErrorCode::InvalidArgument,
       "stages cannot be balanced by {}; give compute, weights or depth", quote(text));
}

TensorInfo parse_output_shape(std::string_view text) {
  const size_t sign = text.rfind('=');
  if (sign == std::string_view::npos || sign == 0) {
    fail(ErrorCode::InvalidArgument,
         "{} is no tensor with a shape; write it as NAME=1x64 or NAME=int64:batch,64", quote(text));
  }
  TensorInfo info{.name = std::string(text.substr(0, sign)), .shape = std::vector<Dimension>()};
  std::string sizes(text.substr(sign + 1));
  if (const size_t colon = sizes.find(':'); colon != std::string::npos) {
    info.type = element_type_named(sizes.substr(0, colon));
    if (info.type == ElementType::Undefined) {
      fail(ErrorCode::InvalidArgument, "{} is no type; give one such as float32, int64 or bool",
           quote(sizes.substr(0, colon)));
    }
    sizes.erase(0, colon + 1);
  }
  // Other parentheses belong to the name of an axis, as in "(height+1)/2".
  if (sizes.starts_with('(') && sizes.find(')') + 1 == sizes.size()) {
    sizes.front() = ' ';
    sizes.back() = ' ';
  }
  // The name of an axis may have an x, where commas or brackets show that it separates nothing.
  const std::string_view separators = sizes.find_first_of(",[") == std::string::npos ? "xX" : ",[]";
  std::ranges::replace_if(
      sizes, [&](char letter) { return separators.find(letter) != std::string_view::npos; }, ' ');
  for (const std::string_view size : split_text(sizes, ' '))
    info.shape->push_back(parse_dimension(size));
  return info;
}

}  // namespace kerf
