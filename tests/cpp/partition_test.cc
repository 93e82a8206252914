#include "runtime/partition.h"

#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "base/text.h"
#include "graph/extract.h"
#include "model_builder.h"
#include "providers/cpu/cpu_provider.h"
#include "providers/delegate/delegate.h"
#include "runtime/engine.h"
#include "runtime/lowering.h"
#include "tensor/convert.h"

namespace kerf {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ProviderPtr cpu_provider() { return std::make_shared<CpuProvider>(CpuProvider::Aim::Speed); }

/// Runs a piece on the CPU after all.
class MirroredPiece final : public Executable {
 public:
  explicit MirroredPiece(const Graph& graph)
      : graph_(graph),
        program_(
            extract(nodes_between(graph, {}, graph.outputs()), graph.inputs(), graph.outputs()),
            {.providers = {cpu_provider()}}) {}

  void send(std::span<const void* const> inputs, Team& /*team*/) override {
    tensors_.clear();
    for (const Value* input : graph_.inputs()) {
      tensors_.push_back(
          Tensor::borrow(input->facts.type, input->facts.shape().value(), inputs[tensors_.size()]));
    }
  }

  void compute(Team& team) override { tensors_ = program_.run(tensors_, {team, arena_}); }

  void receive(std::span<void* const> outputs, Team& /*team*/) override {
    for (size_t i = 0; i < outputs.size(); ++i)
      std::memcpy(outputs[i], tensors_[i].data(), tensors_[i].byte_size());
  }

 private:
  const Graph& graph_;
  Program program_;
  Arena arena_;
  std::vector<Tensor> tensors_;
};

/// Claims the listed operators, and takes inputs of up to 1000 elements.
class Mirror final : public Delegate {
 public:
  using Delegate::Delegate;

  static std::shared_ptr<Mirror> of(const std::string& operators, Handover handover = {},
                                    ProviderPtr fallback = nullptr) {
    ProviderSettings settings{
        .name = operators, .options = {{"operators", operators}}, .fallback = std::move(fallback)};
    return std::make_shared<Mirror>(settings, handover);
  }

  std::unique_ptr<Executable> build(const Graph& graph) const override {
    if (product(graph.inputs().front()->facts.dims.value()).number() > 1000)
      fail(ErrorCode::Unsupported, "it is too large");
    std::vector<std::string> operators;
    for (const Node& node : graph.nodes()) operators.push_back(node.op_type);
    built.push_back(join(operators, " "));
    return std::make_unique<MirroredPiece>(graph);
  }

  mutable std::vector<std::string> built;

 private:
  std::string judge(const Node& /*node*/) const override { return ""; }
};

EngineOptions options_with(std::vector<ProviderPtr> providers) {
  providers.push_back(cpu_provider());
  return {.providers = std::move(providers)};
}

/// The names of each piece's nodes, with a star in front unless it is the CPU's.
std::vector<std::string> pieces_of(const ModelPtr& model, std::vector<ProviderPtr> providers,
                                   std::vector<Refusal>* refusals = nullptr) {
  const EngineOptions options = options_with(std::move(providers));
  Graph graph = graph_to_run(*model, model->required_inputs(), model->graph.outputs());
  prepare_for_providers(graph, options);
  const Partition result = partition(graph, options.providers);
  std::vector<std::string> pieces;
  for (const Partition::Part& part : result.parts) {
    std::vector<std::string> names;
    for (const Node* node : part.piece.nodes) names.push_back(node->original_labels().front());
    if (names.empty()) continue;
    pieces.push_back((part.owner == options.providers.back().get() ? "" : "*") + join(names, " "));
  }
  if (refusals) *refusals = result.refusals;
  return pieces;
}

std::vector<std::vector<float>> results_of(const Engine& engine, const ModelPtr& model,
                                           const Shape& shape) {
  Tensor x(ElementType::Float32, shape);
  float next = -3;
  for (float& element : x.mutable_values<float>()) element = next++;
  Team team;
  Arena arena;
  std::vector<std::vector<float>> results;
  for (const Tensor& y : engine.run({{"x", x}}, names_of(model->graph.outputs()), {team, arena}))
    results.push_back(to_vector<float>(y));
  return results;
}

void expect_same_results(const ModelPtr& model, std::vector<ProviderPtr> providers,
                         const std::vector<Shape>& shapes) {
  const Engine whole(model, options_with({}));
  const Engine divided(model, options_with(std::move(providers)));
  for (const Shape& shape : shapes)
    EXPECT_EQ(results_of(divided, model, shape), results_of(whole, model, shape));
}

TEST(Partition, WaitsForTheCpuWhereThatSavesAPiece) {
  ModelBuilder build;
  Value* x = build.input("x", {2});
  Value* a = build.node("a", "Abs", {x});
  Value* c = build.node("c", "Abs", {build.node("b", "Neg", {x})});
  const ModelPtr model = build.finish({build.node("y", "Sub", {a, c})});
  EXPECT_THAT(pieces_of(model, {Mirror::of("Abs")}), ElementsAre("b", "*a c", "y"));
  EXPECT_THAT(pieces_of(model, {Mirror::of("Abs,Sub"), Mirror::of("Neg,Abs")}),
              ElementsAre("*a", "*b", "*c y"));
}

TEST(Partition, RandomGraphsGetAsFewPiecesAsTheirWorstPathNeeds) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 30; ++trial) {
    ModelBuilder build;
    struct Result {
      Value* value;
      bool is_claimed;
      long runs;
    };
    std::vector<Result> results = {{build.input("x", {3}), false, 0}};
    std::vector<Value*> outputs;
    for (int i = 0; i < 12; ++i) {
      const Result a = results[random() % results.size()];
      const Result b = results[random() % results.size()];
      const bool is_claimed = random() % 2 == 0;
      const auto runs = [&](const Result& r) { return r.runs + (is_claimed && !r.is_claimed); };
      outputs.push_back(
          build.node(std::to_string(i), is_claimed ? "Add" : "Sub", {a.value, b.value}));
      results.push_back({outputs.back(), is_claimed, std::max(runs(a), runs(b))});
    }
    const ModelPtr model = build.finish(outputs);
    EXPECT_EQ(std::ranges::count(join(pieces_of(model, {Mirror::of("Add")}), ""), '*'),
              std::ranges::max(results, {}, &Result::runs).runs);
    expect_same_results(model, {Mirror::of("Add")}, {{3}});
  }
}

TEST(Partition, HandsBackSmallPiecesButNotTheBulk) {
  ModelBuilder build;
  Value* y = build.input("x", {4, 64});
  y = build.node("a", "MatMul", {y, build.filled({64, 64}, 1)});
  y = build.node("c", "Relu", {build.node("b", "Neg", {y})});
  y = build.node("e", "MatMul", {build.node("d", "Neg", {y}), build.filled({64, 64}, 1)});
  const ModelPtr model = build.finish({y});
  EXPECT_THAT(pieces_of(model, {Mirror::of("MatMul,Relu")}),
              ElementsAre("*a", "b", "*c", "d", "*e"));
  std::vector<Refusal> refusals;
  EXPECT_THAT(pieces_of(model, {Mirror::of("MatMul,Relu", {1e9, 1})}, &refusals),
              ElementsAre("*a", "b c d", "*e"));
  EXPECT_EQ(refusals.back().node, "c");
  EXPECT_THAT(refusals.back().reason, HasSubstr("too few operations"));
}

TEST(Partition, SizesNeverDivideAPiece) {
  ModelBuilder build;
  Value* x = build.input("x", {Dim::symbol("rows"), 4});
  Value* a = build.node("a", "Abs", {x});
  Value* rows = build.node("rows", "Shape", {a}, {{"end", int64_t{1}}});
  Value* columns = build.node("columns", "Shape", {x}, {{"end", int64_t{1}}});
  Value* shape = build.node("shape", "Concat",
                            {rows, build.constant(Tensor::of<int64_t>({1}, {4})),
                             build.node("one", "Div", {rows, columns})},
                            {{"axis", int64_t{0}}});
  Value* b = build.node("b", "Reshape", {a, shape});
  Value* c = build.node("c", "Reshape", {build.node("n", "Neg", {a}), shape});
  const ModelPtr model = build.finish({b, c, build.node("z", "ConstantOfShape", {shape})});
  const auto mirror = Mirror::of("Abs,Reshape");
  expect_same_results(model, {mirror}, {{1, 4}, {3, 4}, {1, 4}});
  EXPECT_THAT(mirror->built, ElementsAre("Abs Reshape", "Reshape", "Abs Reshape", "Reshape"));
}

TEST(Partition, QuantizersStayWithTheirLayers) {
  ModelBuilder build;
  Value* scale = build.filled({}, 0.5F);
  Value* codes = build.node("q", "QuantizeLinear", {build.input("x", {8}), scale});
  Value* x = build.node("dq", "DequantizeLinear", {codes, scale});
  Value* a = build.node("q2", "QuantizeLinear", {build.node("a", "Neg", {x}), scale});
  Value* y = build.node("y", "Add", {x, build.node("dq2", "DequantizeLinear", {a, scale})});
  const ModelPtr model = build.finish({y});
  const auto mirror = Mirror::of("QuantizeLinear,DequantizeLinear,Add");
  EXPECT_THAT(pieces_of(model, {mirror}), ElementsAre("*q", "dq a q2", "*dq dq2 y"));
  expect_same_results(model, {mirror}, {{8}});
}

TEST(Delegate, FallsBackOnShapesThatItCannotTakeUnlessItIsStrict) {
  ModelBuilder build;
  const ModelPtr model =
      build.finish({build.node("y", "Abs", {build.input("x", {Dim::symbol("n")})})});
  const auto lenient = Mirror::of("Abs", {}, cpu_provider());
  expect_same_results(model, {lenient}, {{2000}, {0}, {5}, {2000}});
  EXPECT_EQ(lenient->built.size(), 1U);
  const Engine strict(model, options_with({Mirror::of("Abs")}));
  EXPECT_THAT([&] { results_of(strict, model, {2000}); },
              testing::ThrowsMessage<Error>(HasSubstr("it is too large")));
}

}  // namespace
}  // namespace kerf
