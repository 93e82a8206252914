#include <algorithm>
#include <limits>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "passes/match.h"
#include "passes/simplify.h"

namespace kerf {
namespace {

/// What a Pad adds around an image.
struct Border {
  /// As a Conv has them: before each spatial axis, and then after each.
  Shape pads;
  double filler;
};

std::optional<Border> constant_border(const Node& pad) {
  const std::vector<const Facts*> facts = input_facts(pad);
  const Operands inputs(facts);
  const ops::IntegerList list(pad, "pads", 1);
  if (pad.attributes.text("mode", "constant") != "constant" || !inputs[0].dims ||
      inputs.rank(0) < 3 || !list.is_known(inputs) || inputs.has(3) ||
      (inputs.has(2) && !inputs.knows_values(2))) {
    return std::nullopt;
  }
  Border border{.pads = {},
                .filler = inputs.has(2) ? inputs.real(2) : pad.attributes.real("value", 0)};
  const Shape pads = list.numbers(inputs);
  for (size_t i = 0; i < pads.size(); ++i) {
    const bool is_spatial = i % inputs.rank(0) >= 2;
    if (is_spatial ? pads[i] < 0 : pads[i] != 0) return std::nullopt;
    if (is_spatial) border.pads.push_back(pads[i]);
  }
  return border;
}

/// Whether every window of a pooling with these pads has a pixel of the image.
bool windows_reach_image(const Node& pool, const Shape& pads) {
  const Shape kernel = pool.attributes.integers("kernel_shape");
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return false;
  }
  return !pool.attributes.flag("ceil_mode") &&
         std::ranges::all_of(pool.attributes.integers("dilations"),
                             [](int64_t dilation) { return dilation == 1; });
}

}  // namespace

bool fold_padding(const Node& node, Patch& patch) {
  if (!(node.is("Conv") || node.is("AveragePool") || node.is("MaxPool")) ||
      node.outputs().size() != 1 ||
      node.attributes.text("auto_pad", "NOTSET").starts_with("SAME")) {
    return false;
  }
  Node* pad = match::producer(node.input(0), "Pad");
  std::optional<Border> border = pad ? constant_border(*pad) : std::nullopt;
  if (!border || !node.output()->facts.dims) return false;
  Shape own = node.attributes.integers("pads");
  if (own.empty() || node.attributes.text("auto_pad", "") == "VALID")
    own.assign(border->pads.size(), 0);
  if (own.size() != border->pads.size()) return false;
  std::ranges::transform(border->pads, own, border->pads.begin(), std::plus());

  if (node.is("MaxPool")) {
    // Its own padding never wins, and neither does a filler that no pixel is below.
    const double least =
        match::producer(pad->input(0), "Relu") ? 0 : -std::numeric_limits<double>::infinity();
    if (!(border->filler <= least)) return false;
  } else if (border->filler != 0) {
    return false;
  }
  if (!node.is("Conv") && !windows_reach_image(node, border->pads)) return false;
  Operation padded = with_attribute(with_attribute(node, {"pads", border->pads}),
                                    {"auto_pad", std::string("NOTSET")});
  if (node.is("AveragePool")) {
    if (!node.attributes.flag("count_include_pad") && std::ranges::max(own) > 0) return false;
    padded = with_attribute(padded, {"count_include_pad", int64_t{1}});
  }
  std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
  inputs[0] = pad->input(0);
  patch.absorb(pad);
  return patch.replace_with(patch.add(padded, inputs));
}

}  // namespace kerf
