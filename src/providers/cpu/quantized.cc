#include "providers/cpu/quantized.h"

#include <algorithm>
#include <array>

#include "passes/simplify.h"
#include "providers/cpu/code_rules.h"
#include "providers/cpu/integer_layers.h"
#include "providers/cpu/quantized_weights.h"

namespace kerf::cpu {

void lower_quantized(Graph& graph) {
  const auto is_quantized = [](const Node& node) {
    return node.is("DequantizeLinear") || node.is("MatMulInteger") || node.is("ConvInteger");
  };
  if (std::ranges::none_of(graph.nodes(), is_quantized)) return;
  // Static tables get sections of their own, which the linker can drop from a small build.
  static constexpr std::array kRules = {transpose_weight_codes,
                                        move_codes,
                                        lower_dequantized_layer,
                                        lower_integer_product,
                                        fuse_factor,
                                        tabulate,
                                        add_codes,
                                        average_codes,
                                        join_codes,
                                        multiply_by_codes};
  rewrite(graph, kRules);
  static constexpr std::array kRemains = {dequantize_filter, fold_constants};
  rewrite(graph, kRemains);
}

}  // namespace kerf::cpu
