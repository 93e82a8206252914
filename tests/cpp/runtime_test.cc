#include <gmock/gmock.h>

#include <random>

#include "base/memory.h"
#include "bfloat16_fixture.h"
#include "model_builder.h"
#include "providers/cpu/cpu_provider.h"
#include "runtime/arena_planner.h"
#include "runtime/engine.h"
#include "tensor/convert.h"

namespace kerf {
namespace {

using testing::ElementsAre;

struct Outcome {
  std::vector<float> values;
  std::vector<LayerProfile> layers;
};

Outcome run(const ModelPtr& model, const Tensor& x, Precision precision = Precision::Float32) {
  const auto cpu = std::make_shared<CpuProvider>(CpuProvider::Aim::Speed);
  const Engine engine(model, {.providers = {cpu}, .precision = precision});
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

class BFloat16Engine : public kernels::KernelTest {};

KERF_WHERE_BFLOAT16_RUNS(BFloat16Engine);

TEST_P(BFloat16Engine, LayersWithWeightsRoundTheirFactors) {
  // Each factor is a little more than 1, and is rounded to that. A sum of 425 is no bfloat16.
  constexpr float kFactor = 1 + 0x1p-10F;
  Tensor x(ElementType::Float32, {1, 17, 16, 17});
  std::ranges::fill(x.mutable_values<float>(), kFactor);
  const auto first_result = [&](const std::string& op_type, const Shape& weights, Precision own) {
    ModelBuilder build;
    Value* y = build.node("y", op_type,
                          {build.input("x", to_dims(x.shape())), build.filled(weights, kFactor)});
    return run(build.finish({y}), x, own).values.at(0);
  };
  EXPECT_EQ(first_result("MatMul", {17, 5}, Precision::BFloat16), 17);
  EXPECT_NEAR(first_result("MatMul", {17, 5}, Precision::Float32), 17 * kFactor * kFactor, 1e-4);
  EXPECT_EQ(first_result("Conv", {20, 17, 5, 5}, Precision::BFloat16), 425);
}

}  // namespace
}  // namespace kerf
