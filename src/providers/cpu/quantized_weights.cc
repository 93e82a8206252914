#include "providers/cpu/quantized_weights.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "ops/movement/transpose.h"
#include "ops/registry.h"
#include "passes/match.h"
#include "passes/recipes.h"
#include "providers/cpu/linear_codes.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::cpu {
namespace {

/// The DequantizeLinear that computes a float32 value from constants alone.
const Node* weight_dequantizer(const Value* value) {
  const Node* node =
      match::is_float32(value) ? match::producer(value, "DequantizeLinear") : nullptr;
  const auto is_constant = [](const Value* input) { return !input || input->facts.constant; };
  return node && std::ranges::all_of(node->inputs(), is_constant) ? node : nullptr;
}

/// A quantized matrix as MatMulNBits has it: unsigned, with a row of blocks for each output column.
class BlockRows {
 public:
  /// `is_transposed` if the matrix has such rows already.
  static std::optional<BlockRows> of(const Node& dequantizer, bool is_transposed) {
    constexpr int64_t kLeastBlock = 16;
    constexpr int64_t kWholeColumnBlock = 128;
    const Weight& codes = *dequantizer.input(0)->facts.constant;
    const size_t bits = bit_width(codes.type());
    if (codes.shape().size() != 2 || codes.size() == 0 || !is_integer(codes.type()) ||
        (bits != 4 && bits != 8)) {
      return {};
    }
    BlockRows rows(codes, is_transposed);
    const bool has_one_scale = has_one_element(dequantizer.input(kCodeScale));
    const int64_t block = has_one_scale ? 0 : dequantizer.attributes.integer("block_size", 0);
    rows.block_ = block == 0 ? kWholeColumnBlock : block;
    if (has_one_scale) return rows;
    const bool follows_depth =
        resolve_axis(dequantizer.attributes.integer("axis", 1), 2) == size_t{is_transposed};
    if (follows_depth != (block != 0) || rows.block_ < kLeastBlock ||
        !std::has_single_bit(static_cast<uint64_t>(rows.block_)) ||
        rows.block_ > 2 * std::max(rows.depth_, kWholeColumnBlock)) {
      return {};
    }
    rows.parameters_ = block == 0 ? Steps{.column = 1, .depth = 0} : rows.steps_for(rows.blocks());
    return rows;
  }

  Attributes attributes() const {
    return {{"K", depth_}, {"N", columns_}, {"bits", bits_}, {"block_size", block_}};
  }

  WeightPtr codes(const WeightPtr& source) const {
    const Shape shape = {columns_, blocks(), block_ * bits_ / 8};
    return Weight::derived(ElementType::UInt8, shape, name("codes"), {source},
                           [rows = *this, shape](const std::vector<Tensor>& sources) {
                             return rows.pack_codes(sources[0], shape);
                           });
  }

  /// A float for each column and block.
  WeightPtr parameters(const WeightPtr& source, float addend) const {
    const Shape shape = {columns_, blocks()};
    return Weight::derived(
        ElementType::Float32, shape, name(fmt::format("parameters + {}", addend)), {source},
        [=, rows = *this](const std::vector<Tensor>& sources) {
          const std::vector<float> given = to_vector<float>(sources[0]);
          Tensor result(ElementType::Float32, shape);
          const std::span<float> values = result.mutable_values<float>();
          for (int64_t i = 0; i < std::ssize(values); ++i)
            values[i] = given[rows.parameters_.at(i / shape[1], i % shape[1])] + addend;
          return result;
        });
  }

  /// What makes a code unsigned. It is also MatMulNBits' default zero point.
  int offset() const { return is_signed_ ? 1 << (bits_ - 1) : 0; }

 private:
  struct Steps {
    int64_t column = 0;
    int64_t depth = 0;

    int64_t at(int64_t in_column, int64_t in_depth) const {
      return in_column * column + in_depth * depth;
    }
  };

  BlockRows(const Weight& codes, bool is_transposed)
      : depth_(codes.shape()[is_transposed ? 1 : 0]),
        columns_(codes.shape()[is_transposed ? 0 : 1]),
        bits_(static_cast<int64_t>(bit_width(codes.type()))),
        is_transposed_(is_transposed),
        is_signed_(codes.type() == ElementType::Int4 || codes.type() == ElementType::Int8) {}

  int64_t blocks() const { return ceil_divide(depth_, block_); }
  Steps steps_for(int64_t depth) const {
    return is_transposed_ ? Steps{.column = depth, .depth = 1}
                          : Steps{.column = 1, .depth = columns_};
  }
  std::string name(std::string_view what) const {
    return fmt::format("block rows of {} {} transposed {} steps {} {}", block_, what,
                       is_transposed_, parameters_.column, parameters_.depth);
  }

  /// A tensor has a byte for each code.
  Tensor pack_codes(const Tensor& source, const Shape& shape) const {
    constexpr int64_t kColumnsAtOnce = 64;
    Tensor result(ElementType::UInt8, shape);
    const std::span<uint8_t> out = result.mutable_values<uint8_t>();
    std::ranges::fill(out, 0);
    const auto* in = static_cast<const uint8_t*>(source.data());
    const Steps steps = steps_for(depth_);
    for (int64_t first = 0; first < columns_; first += kColumnsAtOnce) {
      for (int64_t k = 0; k < depth_; ++k) {
        for (int64_t column = first; column < std::min(first + kColumnsAtOnce, columns_);
             ++column) {
          const int code = (in[steps.at(column, k)] + offset()) & ((1 << bits_) - 1);
          out[column * shape[1] * shape[2] + k * bits_ / 8] |= code << (k * bits_ % 8);
        }
      }
    }
    return result;
  }

  int64_t depth_;
  int64_t columns_;
  int64_t bits_;
  bool is_transposed_;
  bool is_signed_;
  int64_t block_ = 0;
  /// Where the scale and the zero point of a column's block lie.
  Steps parameters_;
};

}  // namespace

bool transpose_weight_codes(const Node& node, Patch& patch) {
  const Node* dequantizer = node.is("Transpose") ? weight_dequantizer(node.input(0)) : nullptr;
  if (!dequantizer || !node.input(0)->facts.has_rank(2) ||
      ops::permutation_of(node.attributes, 2) != Shape{1, 0}) {
    return false;
  }
  std::vector<Value*> inputs;
  for (Value* input : dequantizer->inputs()) {
    const bool is_matrix = input && input->facts.has_rank(2);
    inputs.push_back(is_matrix ? patch.constant(recipes::transposed(input->facts.constant))
                               : input);
  }
  if (has_one_element(dequantizer->input(kCodeScale)))
    return patch.replace_with(patch.add(*dequantizer, inputs));
  const size_t axis = resolve_axis(dequantizer->attributes.integer("axis", 1), 2);
  return patch.replace_with(
      patch.add(with_attribute(*dequantizer, {"axis", int64_t{axis == 0}}), inputs));
}

bool multiply_by_codes(const Node& node, Patch& patch) {
  const Node* dequantizer =
      node.is("MatMul") || node.is("Gemm") ? weight_dequantizer(node.input(1)) : nullptr;
  if (!dequantizer || node.input(1)->facts.constant || !match::is_plain_product(node)) return false;
  const std::optional<BlockRows> rows = BlockRows::of(*dequantizer, node.attributes.flag("transB"));
  if (!rows) return false;
  const WeightPtr& scales = dequantizer->input(kCodeScale)->facts.constant;
  WeightPtr zeros;
  if (const Value* given = dequantizer->input(kCodeZero)) {
    zeros = rows->parameters(given->facts.constant, static_cast<float>(rows->offset()));
  } else if (rows->offset() == 0) {
    zeros = recipes::multiply(rows->parameters(scales, 0), recipes::scalar(0));
  }
  Value* product = patch.add(
      {.op_type = "MatMulNBits",
       .attributes = rows->attributes(),
       .domain = std::string(kMicrosoftDomain),
       .opset = 1},
      {node.input(0), patch.constant(rows->codes(dequantizer->input(0)->facts.constant)),
       patch.constant(rows->parameters(scales, 0)), zeros ? patch.constant(zeros) : nullptr});
  return patch.replace_with(node.input(2) ? patch.add({.op_type = "Add"}, {product, node.input(2)})
                                          : product);
}

bool dequantize_filter(const Node& node, Patch& patch) {
  const auto takes_filter = [](const Use& use) {
    return use.operand == 1 && (use.node->is("Conv") || use.node->is("ConvTranspose"));
  };
  if (!weight_dequantizer(node.output()) ||
      std::ranges::none_of(node.output()->uses(), takes_filter))
    return false;
  return patch.replace_with(patch.constant(recipes::constant_results(node).at(0)));
}

}  // namespace kerf::cpu
