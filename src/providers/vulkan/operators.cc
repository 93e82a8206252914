#include "providers/vulkan/operators.h"

#include <algorithm>

#include "base/text.h"
#include "ops/bound_operator.h"
#include "passes/match.h"
#include "providers/delegate/delegate.h"
#include "providers/vulkan/epilogue.h"
#include "providers/vulkan/lowerings.h"
#include "providers/vulkan/rewrites.h"
#include "providers/vulkan/walks.h"
#include "tensor/shape.h"

namespace kerf::vulkan {
namespace {

/// What an operator's nodes must be like. On the device, every type is held as float32.
enum Need : uint8_t {
  /// Its first input and its result are floats. Otherwise they may be bools or bytes too.
  Floats = 1,
  /// All its inputs but the first are the same in every run.
  Constants = 2,
  /// It has one or two spatial axes.
  FlatImage = 4,
};

struct Entry {
  /// Separated by spaces.
  const char* op_types;
  /// Null if rewritten() leaves none of them.
  Lowering* lower;
  uint8_t needs = 0;
  uint8_t code = 0;
};

constexpr auto kEntries = std::to_array<Entry>({
    {"Conv", lower_convolution, Floats | Constants | FlatImage},
    {"ConvTranspose", lower_transposed_convolution, Floats | Constants | FlatImage},
    {"ConvInteger", nullptr, FlatImage},
    {"MaxPool", lower_pooling, Floats | FlatImage, kPoolMaximum},
    {"AveragePool", lower_pooling, Floats | FlatImage, kPoolAverage},
    {"MatMul", lower_matrix_product, Floats},
    {"Gemm", lower_gemm, Floats},

    {"Abs Ceil Celu Elu Erf Exp Floor Gelu HardSigmoid HardSwish LeakyRelu Log Mish Neg PRelu "
     "Reciprocal Relu Round Selu Sigmoid Softplus Sqrt Swish Tanh",
     lower_formula, Floats},
    {"BatchNormalization", nullptr, Floats | Constants},
    {"Softsign", lower_function, Floats, kSoftsign},
    {"IsNaN", lower_function, 0, kIsNan},
    {"Add Mean Sum", lower_fold, Floats, kAdd},
    {"Sub", lower_fold, Floats, kSubtract},
    {"Mul", lower_fold, Floats, kMultiply},
    {"Div", lower_fold, Floats, kDivide},
    {"Min", lower_fold, Floats, kMinimum},
    {"Max", lower_fold, Floats, kMaximum},
    {"And", lower_fold, 0, kMinimum},
    {"Or", lower_fold, 0, kMaximum},
    {"Less", lower_fold, 0, kLess},
    {"Equal", lower_fold, 0, kEqual},
    {"Greater", lower_greater, 0, kLess},
    {"Clip", lower_clip, Floats},
    {"Pow", lower_power, Floats, kPower},
    {"Where", lower_where, 0, kSelect},
    {"Cast", lower_cast, 0, kRoundToHalf},
    {"QuantizeLinear", lower_quantization, 0, kQuantize},
    {"DequantizeLinear", lower_quantization, 0, kDequantize},

    {"ReduceLogSum ReduceSum", lower_reduction, Floats, kSum},
    {"GlobalAveragePool ReduceMean", lower_reduction, Floats, kMean},
    {"GlobalMaxPool ReduceMax", lower_reduction, Floats, kGreatest},
    {"ReduceMin", lower_reduction, Floats, kLeast},
    {"ReduceProd", lower_reduction, Floats, kProduct},
    {"ReduceL1", lower_reduction, Floats, kSumOfMagnitudes},
    {"ReduceL2 ReduceSumSquare", lower_reduction, Floats, kSumOfSquares},
    {"ReduceLogSumExp", lower_reduction, Floats, kLogOfSumOfExponentials},
    {"Softmax", lower_softmax, Floats, kSoftmax},
    {"LogSoftmax", lower_softmax, Floats, kLogSoftmax},
    {"LayerNormalization", lower_layer_normalization, Floats, kStandardize},
    {"RMSNormalization SimplifiedLayerNormalization", lower_layer_normalization, Floats,
     kDivideByRootMeanSquare},
    {"GroupNormalization InstanceNormalization", lower_group_normalization, Floats, kStandardize},

    {"Dropout Flatten Identity Reshape Squeeze Unsqueeze", lower_reshape},
    {"DepthToSpace SpaceToDepth Transpose", lower_permutation},
    {"Slice", lower_slice},
    {"Split", lower_split},
    {"Expand", lower_expand},
    {"Tile", lower_tile},
    {"Concat", lower_concat},

    {"Resize Upsample", lower_resize, Floats},
    {"Pad", lower_pad, Constants},
    {"Gather", lower_gather, Constants},
    {"LRN", lower_local_response, Floats},
});

const Entry* find_entry(const Node& node) {
  for (const Entry& entry : kEntries) {
    if (match::is_among(node, entry.op_types)) return &entry;
  }
  return nullptr;
}

bool is_float(const Value* value) {
  return value->facts.type == ElementType::Float32 || value->facts.type == ElementType::Float16;
}

bool is_byte(const Value* value) {
  return value->facts.type == ElementType::Int8 || value->facts.type == ElementType::UInt8;
}

/// Whether it is the result of a ConvInteger, perhaps with a bias, of which only floats are made.
/// It may then be rounded to float32 from the start.
bool is_sum_of_codes(const Value* value) {
  const auto adds_bias = [](const Node* node) {
    return node && node->is("Add") && is_constant(*node->input(1));
  };
  if (value && adds_bias(value->producer())) value = value->producer()->input(0);
  const Node* reader = match::producer(value, "ConvInteger") ? match::only_reader(value) : nullptr;
  if (adds_bias(reader)) reader = match::only_reader(reader->output());
  return reader && (reader->is("Cast") || reader->is("DequantizeLinear")) &&
         reader->output()->facts.type == ElementType::Float32;
}

std::string objection_to_tensor(const Value* value, bool needs_floats, size_t largest_binding) {
  if (!is_float(value) && !is_sum_of_codes(value) &&
      (needs_floats || !(is_byte(value) || value->facts.type == ElementType::Bool))) {
    return fmt::format("it has no shader for this operator on {}", to_string(value->facts.type));
  }
  const std::optional<Shape> shape = value->facts.shape();
  if (!shape || byte_count(ElementType::Float32, *shape) <= largest_binding) return "";
  return fmt::format("a tensor is larger than the {} that the device binds",
                     format_size(largest_binding));
}

/// For what only one or two operators can have.
const char* objection_to_form(const Node& node) {
  const auto is_float32 = [](const Value* value) {
    return value->facts.type == ElementType::Float32;
  };
  if (node.is("Cast") && !is_float(node.output())) return "it casts only to floats";
  if (node.is("ConvInteger") &&
      (!is_constant(*node.input(1)) || (node.input(3) && !is_constant(*node.input(3))))) {
    return "its weights are not constants";
  }
  if (node.is("Dropout") && node.input(2)) return "it may be set to train";
  if (node.is("BatchNormalization")) {
    const std::optional<Dims>& dims = node.input(0)->facts.dims;
    const auto is_list = [](const Value* input) { return input->facts.has_rank(1); };
    if (node.outputs().size() > 1 || node.attributes.flag("training_mode") || !dims ||
        dims->size() < 2 || !std::ranges::all_of(node.inputs().subspan(1), is_list)) {
      return "it takes only fixed statistics for each channel";
    }
  }
  if (node.is("QuantizeLinear") || node.is("DequantizeLinear")) {
    const Value* codes = node.is("QuantizeLinear") ? node.output() : node.input(0);
    const Value* reals = node.is("QuantizeLinear") ? node.input(0) : node.output();
    if (!(is_byte(codes) || is_sum_of_codes(codes)) || !is_float32(reals) ||
        !is_float32(node.input(1)) || node.attributes.integer("block_size", 0) != 0 ||
        node.attributes.has("precision")) {
      return "it converts only between float32 and 8-bit integers, and without blocks";
    }
  }
  return "";
}

Port port_of(const Value* value, const View& view) {
  return {value->facts.type, element_count(view.shape), view.block,
          static_cast<size_t>(view.offset)};
}

}  // namespace

std::string objection_to(const Node& node, size_t largest_binding) {
  const Entry* entry = find_entry(node);
  if (!entry) return fmt::format("it has no shader for {}", printable(node.op_type));
  const BoundOperator op(node);
  const bool needs_floats = (entry->needs & Floats) != 0;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* input = node.input(i);
    if (!input || op->traits().shaping.contains(i)) continue;
    const bool is_parameter = i > 0 && is_constant(*input);
    if (i > 0 && (entry->needs & Constants) != 0 && !is_parameter)
      return fmt::format("its input {} is not a constant", quote(input->name()));
    // Indices, exponents and the biases of sums may be of any type.
    if (is_parameter && (node.is("Gather") || node.is("Pow") || is_sum_of_codes(node.output())))
      continue;
    std::string objection = objection_to_tensor(input, needs_floats, largest_binding);
    if (!objection.empty()) return objection;
  }
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    const Value* output = node.output(i);
    const bool is_expected = i == 0 || node.is("Split");
    if (is_expected != (output != nullptr))
      return is_expected ? "it omits an output" : "it computes only the first output";
    if (!output) continue;
    std::string objection = objection_to_tensor(output, needs_floats, largest_binding);
    if (!objection.empty()) return objection;
  }
  if ((entry->needs & FlatImage) != 0) {
    const Facts& image = node.input(node.input(1) ? 1 : 0)->facts;
    const size_t axes = node.attributes.integers("kernel_shape").size();
    if (!image.has_rank(3) && !image.has_rank(4) && axes != 1 && axes != 2)
      return "it takes only one or two spatial axes";
  }
  return objection_to_form(node);
}

Work lower_piece(const Graph& piece, size_t largest_binding) {
  const Graph graph = rewritten(piece);
  Builder builder(largest_binding);
  for (const Value* input : graph.inputs()) {
    const Shape shape = shape_of(input);
    const View view = builder.allocate(shape, row_major(shape.size()));
    builder.bind(input, view);
    builder.work.inputs.push_back(port_of(input, view));
  }
  for (const Node& node : graph.nodes()) {
    if (builder.has_absorbed(node)) continue;
    const auto lower = [&] {
      // The rewrites lower only to formulas.
      constexpr Entry kFormula = {"", lower_formula};
      const Entry* entry = node.lowered ? &kFormula : find_entry(node);
      if (!entry || !entry->lower) fail(ErrorCode::Unsupported, "it has no shader for this form");
      entry->lower(builder, node, entry->code);
      // A view may repeat a block, and shaders count in 32 bits.
      if (byte_count(ElementType::Float32, shape_of(node.output())) > largest_binding)
        fail(ErrorCode::Unsupported, "its result is too large for the device");
    };
    with_context([&] { return node.describe(); }, lower);
  }
  for (const Value* output : graph.outputs()) {
    View view = builder.view_of(output);
    if (!view.is_row_major() || builder.work.blocks[view.block].fill)
      view = copy_in_order(builder, view, row_major(view.rank()));
    builder.work.outputs.push_back(port_of(output, view));
  }
  return std::move(builder.work);
}

}  // namespace kerf::vulkan
