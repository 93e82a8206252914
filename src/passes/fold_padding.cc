#include <algorithm>
#include <limits>
#include <utility>

#include "passes/match.h"
#include "passes/simplify.h"

namespace kerf {
namespace {

/// What a Pad adds around an image, with the amounts as a Conv has them: for its spatial axes only.
std::optional<match::Padding> border_of(const Node* pad) {
  std::optional<match::Padding> padding = match::constant_padding(pad);
  if (!padding || !pad->input(0)->facts.dims) return {};
  const size_t rank = pad->input(0)->facts.dims->size();
  if (rank < 3) return {};
  const Shape amounts = std::exchange(padding->amounts, {});
  for (size_t i = 0; i < amounts.size(); ++i) {
    const bool is_spatial = i % rank >= 2;
    if (is_spatial ? amounts[i] < 0 : amounts[i] != 0) return {};
    if (is_spatial) padding->amounts.push_back(amounts[i]);
  }
  return padding;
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
  std::optional<match::Padding> border = border_of(pad);
  if (!border || !node.output()->facts.dims) return false;
  Shape own = node.attributes.integers("pads");
  if (own.empty() || node.attributes.text("auto_pad", "") == "VALID")
    own.assign(border->amounts.size(), 0);
  if (own.size() != border->amounts.size()) return false;
  std::ranges::transform(border->amounts, own, border->amounts.begin(), std::plus());

  if (node.is("MaxPool")) {
    // Its own padding never wins, and neither does a filler that no pixel is below.
    const double least =
        match::producer(pad->input(0), "Relu") ? 0 : -std::numeric_limits<double>::infinity();
    if (!(border->filler <= least)) return false;
  } else if (border->filler != 0) {
    return false;
  }
  if (!node.is("Conv") && !windows_reach_image(node, border->amounts)) return false;
  Operation padded = with_attribute(with_attribute(node, {"pads", border->amounts}),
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
