#include "transform/sizes/size_plan.h"

#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "base/text.h"
#include "compare/samples.h"
#include "tensor/shape.h"

namespace kerf {

DynamicAxis parse_dynamic_axis(std::string_view text) {
  // An input's name may hold both signs, as TensorFlow's "input:0" does.
  const size_t sign = std::min(text.rfind('='), text.size());
  const size_t colon = text.substr(0, sign).rfind(':');
  const bool has_input = colon != std::string_view::npos;
  const std::string number(text.substr(0, sign).substr(has_input ? colon + 1 : 0));
  DynamicAxis axis{.input = std::string(text.substr(0, has_input ? colon : 0))};
  const char* end = number.data() + number.size();
  const std::from_chars_result read = std::from_chars(number.data(), end, axis.axis);
  if (read.ec != std::errc() || read.ptr != end || sign + 1 >= text.size()) {
    fail(ErrorCode::InvalidArgument, "{} is no dynamic axis; write it as images:0=batch",
         quote(text));
  }
  axis.name = text.substr(sign + 1);
  return axis;
}

namespace sizes {
namespace {

using Shapes = std::map<std::string, std::vector<Dimension>>;

class Planner {
 public:
  explicit Planner(const ModelDefinition& model) : names_(names_of(model.required_inputs())) {
    for (const Value* input : model.required_inputs()) {
      const TensorInfo info = declared_info(*input);
      if (info.shape && !info.is_optional) declared_[info.name] = *info.shape;
      if (info.is_optional || info.type == ElementType::Sequence || info.type == ElementType::Map)
        containers_.push_back(info.name);
    }
  }

  void fix(const std::string& input, const Shape& shape) {
    require_input(input);
    if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
      fail(ErrorCode::InvalidArgument, "the shape of {} has a negative size; use --dynamic for it",
           quote(input));
    }
    element_count(shape);
    const size_t rank = declared_.try_emplace(input, shape.size()).first->second.size();
    if (rank != shape.size()) {
      fail(ErrorCode::InvalidArgument, "the input {} has {} axes, but the shape {} has {}",
           quote(input), rank, format_shape(shape), shape.size());
    }
    for (size_t axis = 0; axis < rank; ++axis) wanted_[{input, axis}] = {shape[axis], ""};
  }

  void open(const DynamicAxis& request) {
    const Dimension dimension{.size = std::nullopt, .name = request.name};
    if (!shares_size(dimension) ||
        request.name.find_first_not_of("0123456789") == std::string::npos) {
      fail(ErrorCode::InvalidArgument, "{} is no name for an axis; give one such as 'batch'",
           quote(request.name));
    }
    if (!request.input.empty()) require_input(request.input);
    bool is_found = false;
    for (const auto& [input, shape] : declared_) {
      const int64_t axis = request.axis < 0 ? request.axis + std::ssize(shape) : request.axis;
      if (!request.input.empty() && input != request.input) continue;
      if (axis < 0 || axis >= std::ssize(shape)) continue;
      wanted_[{input, static_cast<size_t>(axis)}] = dimension;
      is_found = true;
    }
    if (is_found) return;
    fail(ErrorCode::InvalidArgument, "{} axis {}; `kerf info` shows the inputs",
         request.input.empty() ? "no input has an"
                               : "the input " + quote(request.input) + " declares no",
         request.axis);
  }

  SizePlan finish() const {
    const std::map<std::string, Dimension> renamed = renamed_axes();
    SizePlan plan{.shapes = declared_, .resized = {}};
    std::map<std::string, int64_t> former_sizes;
    for (auto& [input, shape] : plan.shapes) {
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        Dimension& dimension = shape[axis];
        const auto wanted = wanted_.find({input, axis});
        if (wanted == wanted_.end()) {
          if (renamed.contains(dimension.name)) dimension = renamed.at(dimension.name);
        } else if (!dimension.size) {
          dimension = wanted->second;
        } else if (dimension.size != wanted->second.size) {
          plan.resized.push_back({input, axis, *dimension.size, wanted->second});
          require_one_size(plan.resized.back(), former_sizes);
        }
      }
    }
    return plan;
  }

 private:
  void require_input(const std::string& input) const {
    if (std::ranges::count(names_, input) == 0) {
      fail(ErrorCode::InvalidInput, "the model has no input {}; its inputs are {}{}", quote(input),
           quote_list(names_), suggest(input, names_));
    }
    if (std::ranges::count(containers_, input) > 0)
      fail(ErrorCode::InvalidArgument, "the input {} is no tensor, so it has no axes",
           quote(input));
  }

  /// What becomes of each named axis, which the other inputs then follow. Files reuse names for
  /// sizes that differ, so a name with two new meanings has none.
  std::map<std::string, Dimension> renamed_axes() const {
    std::map<std::string, Dimension> renamed;
    std::vector<std::string> ambiguous;
    for (const auto& [place, wanted] : wanted_) {
      const Dimension& declared = declared_.at(place.first)[place.second];
      if (shares_size(declared) && renamed.emplace(declared.name, wanted).first->second != wanted)
        ambiguous.push_back(declared.name);
    }
    for (const std::string& name : ambiguous) renamed.erase(name);
    return renamed;
  }

  static void require_one_size(const ResizedAxis& axis, std::map<std::string, int64_t>& sizes) {
    if (axis.after.size) return;
    const int64_t size = sizes.emplace(axis.after.name, axis.before).first->second;
    if (size == axis.before) return;
    fail(ErrorCode::InvalidArgument,
         "axes of the sizes {} and {} would both be named {}; give each a name of its own", size,
         axis.before, quote(axis.after.name));
  }

  std::vector<std::string> names_;
  std::vector<std::string> containers_;
  Shapes declared_;
  std::map<std::pair<std::string, size_t>, Dimension> wanted_;
};

}  // namespace

SizePlan plan_sizes(const ModelDefinition& model, const ConvertOptions& options) {
  Planner planner(model);
  for (const auto& [input, shape] : options.shapes) planner.fix(input, shape);
  for (const DynamicAxis& axis : options.dynamic) planner.open(axis);
  return planner.finish();
}

}  // namespace sizes
}  // namespace kerf
