#include <gmock/gmock.h>

#include <random>

#include "base/memory.h"
#include "model_builder.h"
#include "providers/cpu/cpu_provider.h"
#include "runtime/arena_planner.h"
#include "runtime/engine.h"
#include "tensor/convert.h"

namespace kerf {
namespace {

using testing::ElementsAre;

/// Claims one operator, and counts the pieces that it is given.
class OneOperatorProvider final : public Provider {
 public:
  explicit OneOperatorProvider(std::string op_type) : op_type_(std::move(op_type)) {}

  std::string_view name() const override { return "other"; }
  std::string objection(const Node& node) const override { return node.is(op_type_) ? "" : "no"; }

  Graph compile(Graph piece, size_t /*size_inputs*/) const override {
    ++pieces;
    return piece;
  }

  mutable int pieces = 0;

 private:
  std::string op_type_;
};

struct Outcome {
  std::vector<float> values;
  std::vector<LayerProfile> layers;
};

Outcome run(const ModelPtr& model, const Tensor& x, std::vector<ProviderPtr> providers = {}) {
  providers.push_back(std::make_shared<CpuProvider>(CpuProvider::Aim::Speed));
  const Engine engine(model, {.providers = providers});
  Team team;
  Arena arena;
  Outcome outcome;
  const auto results =
      engine.run({{"x", x}}, names_of(model->graph.outputs()), {team, arena, &outcome.layers});
  outcome.values = to_vector<float>(results[0]);
  return outcome;
}

TEST(ArenaPlanner, NeverOverlapsContemporaries) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<Lifetime> blocks;
    for (int i = 0; i < 60; ++i) {
      const size_t first = random() % 40;
      blocks.push_back({1 + random() % 5000, first, first + random() % 8});
    }
    const ArenaLayout layout = plan_arena(blocks);
    for (size_t a = 0; a < blocks.size(); ++a) {
      ASSERT_EQ(layout.offsets[a] % kAlignment, 0U);
      ASSERT_LE(layout.offsets[a] + blocks[a].bytes, layout.bytes);
      for (size_t b = 0; b < a; ++b) {
        ASSERT_TRUE(blocks[a].last < blocks[b].first || blocks[b].last < blocks[a].first ||
                    layout.offsets[a] + blocks[a].bytes <= layout.offsets[b] ||
                    layout.offsets[b] + blocks[b].bytes <= layout.offsets[a]);
      }
    }
  }
}

TEST(ArenaPlanner, AChainNeedsTwoBlocks) {
  std::vector<Lifetime> chain;
  for (size_t step = 0; step < 100; ++step) chain.push_back({1024, step, step + 1});
  EXPECT_EQ(plan_arena(chain).bytes, 2048U);
}

TEST(WeightStore, PacksOncePerLayoutWhileAHandleLives) {
  WeightStore store;
  const WeightPtr weight = Weight::of(Tensor::of<float>({1}, {3}));
  int packings = 0;
  const auto layout = [&](const std::string& name) {
    return Layout{name, sizeof(float), [&](const Tensor& source, void* packed) {
                    *static_cast<float*>(packed) =
                        source.values<float>()[0] * static_cast<float>(++packings);
                  }};
  };
  WeightHandle first = store.packed(weight, layout("a"));
  EXPECT_EQ(store.packed(weight, layout("a")).data(), first.data());
  EXPECT_EQ(*store.packed(weight, layout("b")).data<float>(), 6);
  first = {};
  EXPECT_EQ(store.take_claims().size(), 3U);
  EXPECT_EQ(*store.packed(weight, layout("a")).data<float>(), 9);
}

TEST(Engine, AResidualBlockIsOneKernelThatKeepsItsNames) {
  ModelBuilder build;
  Value* x = build.input("x", {1, 2, 1, 1});
  Value* conv = build.node("conv", "Conv", {x, build.filled({2, 2, 1, 1}, 1)});
  Value* ones = build.filled({2}, 1);
  Value* norm =
      build.node("norm", "BatchNormalization", {conv, ones, ones, ones, ones}, {{"epsilon", 0.0F}});
  const Outcome outcome =
      run(build.finish({build.node("relu", "Relu", {build.node("add", "Add", {norm, x})})}),
          Tensor::of<float>({1, 2, 1, 1}, {4, -3}));
  EXPECT_THAT(outcome.values, ElementsAre(5, 0));
  ASSERT_EQ(outcome.layers.size(), 1U);
  EXPECT_THAT(outcome.layers[0].nodes, ElementsAre("conv", "norm", "add", "relu"));
}

TEST(Engine, ShapeArithmeticCostsNothingAtRunTime) {
  ModelBuilder build;
  Value* x = build.input("x", {Dim::symbol("batch"), 2, 2});
  Value* batch = build.node(
      "batch", "Gather",
      {build.node("shape", "Shape", {x}), build.constant(Tensor::of<int64_t>({1}, {0}))});
  Value* target =
      build.node("target", "Concat", {batch, build.constant(Tensor::of<int64_t>({1}, {-1}))},
                 {{"axis", int64_t{0}}});
  const Outcome outcome = run(
      build.finish({build.node("negated", "Neg", {build.node("flat", "Reshape", {x, target})})}),
      Tensor::of<float>({1, 2, 2}, {1, 2, 3, 4}));
  EXPECT_THAT(outcome.values, ElementsAre(-1, -2, -3, -4));
  EXPECT_EQ(outcome.layers.size(), 1U);
}

TEST(Engine, ProvidersGetTheFewestPiecesAndTheCpuTheRest) {
  ModelBuilder build;
  Value* x = build.input("x", {2});
  Value* a = build.node("a", "Abs", {x});
  Value* b = build.node("b", "Neg", {x});
  Value* c = build.node("c", "Abs", {build.node("sum", "Add", {a, b})});
  Value* d = build.node("d", "Abs", {a});
  const auto other = std::make_shared<OneOperatorProvider>("Abs");
  const Outcome outcome =
      run(build.finish({build.node("y", "Sub", {c, d})}), Tensor::of<float>({2}, {-3, 4}), {other});

  EXPECT_THAT(outcome.values, ElementsAre(3, -4));
  EXPECT_EQ(other->pieces, 2);
  std::vector<std::string> claimed;
  for (const LayerProfile& layer : outcome.layers) {
    if (layer.provider == "other") claimed.push_back(layer.nodes[0]);
  }
  EXPECT_THAT(claimed, ElementsAre("a", "d", "c"));
}

}  // namespace
}  // namespace kerf
