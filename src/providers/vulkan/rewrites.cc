#include "providers/vulkan/rewrites.h"

#include <array>

#include "graph/extract.h"
#include "passes/recipes.h"
#include "providers/cpu/activation_fusion.h"
#include "providers/cpu/chains.h"
#include "providers/cpu/narrow_floats.h"
#include "providers/cpu/normalization_fusion.h"

namespace kerf::vulkan {
namespace {

bool widen_integer_convolution(const Node& node, Patch& patch) {
  if (!node.is("ConvInteger")) return false;
  const WeightPtr zeros = node.input(3) ? node.input(3)->facts.constant : nullptr;
  const WeightPtr one = recipes::scalar(1);
  const WeightPtr ones =
      zeros ? recipes::result_of({"Expand"}, {one, recipes::integers(zeros->shape())}) : one;
  const WeightPtr weights = recipes::result_of({"DequantizeLinear", {{"axis", int64_t{0}}}},
                                               {node.input(1)->facts.constant, ones, zeros});
  Value* image =
      patch.add({"DequantizeLinear"}, {node.input(0), patch.constant(one), node.input(2)});
  Value* sums = patch.add({"Conv", node.attributes}, {image, patch.constant(weights)});
  return patch.replace_with(
      patch.add({"Cast", {{"to", static_cast<int64_t>(ElementType::Int32)}}}, {sums}));
}

}  // namespace

Graph rewritten(const Graph& piece) {
  Graph graph = extract(nodes_between(piece, {}, piece.outputs()), piece.inputs(), piece.outputs());
  cpu::widen_narrow_floats(graph);
  constexpr std::array kRules = {widen_integer_convolution,
                                 cpu::fuse_gated_activation,
                                 cpu::fuse_clipped_hard_swish,
                                 cpu::fuse_mish,
                                 cpu::fuse_gelu,
                                 cpu::fuse_softmax,
                                 cpu::fuse_standardization,
                                 cpu::fuse_normalization_scale,
                                 cpu::fuse_normalization_bias,
                                 cpu::lower_batch_normalization};
  rewrite(graph, kRules);
  return graph;
}

}  // namespace kerf::vulkan
