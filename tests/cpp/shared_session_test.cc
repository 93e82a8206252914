// Threads that share one session. `./dev test --threads` runs these under ThreadSanitizer.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <random>
#include <thread>

#include "cases.h"
#include "kerf/kerf.h"

namespace kerf {
namespace {

constexpr size_t kThreads = 8;

using Results = std::vector<Tensor>;

bool are_identical(const Results& a, const Results& b) {
  return std::ranges::equal(a, b, [](const Tensor& x, const Tensor& y) {
    if (x.type() != y.type() || x.shape() != y.shape()) return false;
    if (x.type() == ElementType::String)
      return std::ranges::equal(x.values<std::string_view>(), y.values<std::string_view>());
    return x.size() == 0 || std::memcmp(x.data(), y.data(), x.byte_size()) == 0;
  });
}

void on_all_threads(const std::function<void(size_t)>& work) {
  std::vector<std::thread> threads;
  for (size_t i = 0; i < kThreads; ++i) threads.emplace_back([&, i] { EXPECT_NO_THROW(work(i)); });
  for (std::thread& thread : threads) thread.join();
}

Tensor noise(const Shape& shape, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform(-0.3F, 0.3F);
  Tensor tensor(ElementType::Float32, shape);
  for (float& value : tensor.mutable_values<float>()) value = uniform(random);
  return tensor;
}

/// Two branches of convolutions on an image of any height, and then a row of a table, which fails
/// the run if it is not there.
Model network() {
  ModelEditor editor;
  editor.add_input({"image", ElementType::Float32, {{{1, ""}, {16, ""}, {{}, "h"}, {32, ""}}}});
  editor.add_input({"row", ElementType::Int64, {{{1, ""}}}});
  const auto add = [&](const std::string& op_type, const std::vector<std::string>& inputs,
                       const AttributeMap& attributes = {}) {
    return editor.add_node({.op_type = op_type, .inputs = inputs, .attributes = attributes})[0];
  };
  unsigned seed = 0;
  const auto weight = [&](const Shape& shape) { return editor.add_constant(noise(shape, ++seed)); };
  const Shape pads = {1, 1, 1, 1};
  const std::string wide =
      add("Relu", {add("Conv", {"image", weight({32, 16, 3, 3})}, {{"pads", pads}})});
  const std::string narrow =
      add("Conv", {add("Conv", {"image", weight({32, 16, 1, 1})}), weight({32, 1, 3, 3})},
          {{"pads", pads}, {"group", int64_t{32}}});
  const std::string scores =
      add("Softmax", {add("MatMul", {add("Add", {wide, narrow}), weight({32, 48})})});
  editor.rename(wide, "inner");
  editor.add_output(add("Add", {scores, add("Gather", {weight({4, 48}), "row"})}));
  return editor.build();
}

TensorMap inputs_for(size_t variant, int64_t row = 1) {
  return {{"image", noise({1, 16, 8 + 5 * static_cast<int64_t>(variant), 32}, 100)},
          {"row", Tensor::of<int64_t>({1}, {row})}};
}

ErrorCode code_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.code();
  }
  return ErrorCode::Internal;
}

/// Each session is new, so that its threads also race to pack its weights and make its plans.
void expect_shared_like_alone(const std::function<Pipeline()>& make,
                              const SessionOptions& options) {
  constexpr size_t kVariants = 3;
  const Session alone(make(), {.threads = 1, .memory_budget = options.memory_budget});
  const std::vector<std::vector<std::string>> fetches = {{alone.outputs()[0].name}, {"inner"}};
  std::vector<Results> expected;
  for (size_t i = 0; i < 2 * kVariants; ++i)
    expected.push_back(alone.run(inputs_for(i / 2), fetches[i % 2]));

  const Session shared(make(), options);
  on_all_threads([&](size_t thread) {
    for (size_t round = 0; round < expected.size(); ++round) {
      const size_t i = (thread + round) % expected.size();
      EXPECT_TRUE(are_identical(shared.run(inputs_for(i / 2), fetches[i % 2]), expected[i]));
      if (round % 3 != 0) continue;
      EXPECT_EQ(code_of([&] { shared.run(inputs_for(0, 99)); }), ErrorCode::InvalidInput);
    }
  });
}

TEST(SharedSession, GivesEachThreadWhatOneGetsAlone) {
  for (const int threads : {1, 3}) expect_shared_like_alone(network, {.threads = threads});
}

TEST(SharedSession, InParallelMode) {
  expect_shared_like_alone(network, {.threads = 2, .branch_threads = 2});
}

TEST(SharedSession, UnderABudget) {
  expect_shared_like_alone(network, {.threads = 2, .memory_budget = size_t{64} << 20});
}

TEST(SharedSession, WithACacheAndAProfile) {
  const std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) / ("kerf-shared-" + std::to_string(getpid()));
  std::filesystem::create_directories(folder);
  expect_shared_like_alone(network, {.threads = 2,
                                     .cache_dir = folder,
                                     .enable_profiling = true,
                                     .profile_file = folder / "trace.json"});
  EXPECT_TRUE(std::filesystem::exists(folder / "trace.json"));
  std::filesystem::remove_all(folder);
}

TEST(SharedSession, OverAPipeline) {
  const auto stages = [] { return split(network(), {.parts = 2, .verify = false}).pipeline; };
  for (const bool one_at_a_time : {false, true})
    expect_shared_like_alone(stages, {.threads = 2, .one_stage_at_a_time = one_at_a_time});
}

TEST(SharedSession, OnEveryCase) {
  for (const Case& example : Case::expecting("run")) {
    SCOPED_TRACE(example.name);
    const TensorMap& inputs = example.data_sets[0].inputs;
    const Results expected = Session(example.model, {.threads = 1}).run(inputs);
    const Session shared(example.model, {.threads = 2});
    on_all_threads([&](size_t) { EXPECT_TRUE(are_identical(shared.run(inputs), expected)); });
  }
}

TEST(SharedSession, CancelledRunsLeaveTheOthersAlone) {
  const Results expected = Session(network(), {.threads = 1}).run(inputs_for(2));
  const Session shared(network(), {.threads = 2});
  const std::vector<std::string> outputs = {shared.outputs()[0].name};
  on_all_threads([&](size_t thread) {
    // These end at all sorts of points, in planning and packing too.
    for (int microseconds = 1; thread % 2 == 0 && microseconds < 50'000; microseconds *= 3) {
      try {
        const StopOptions stop{.time_limit = std::chrono::microseconds(microseconds)};
        EXPECT_TRUE(are_identical(shared.run(inputs_for(2), outputs, stop), expected));
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::Cancelled);
      }
    }
    EXPECT_TRUE(are_identical(shared.run(inputs_for(2)), expected));
  });
}

TEST(ForkedSession, WorksThoughOtherThreadsWereRunningIt) {
  const Session session(network(), {.threads = 2});
  const TensorMap inputs = inputs_for(0);
  const Results expected = session.run(inputs);
  std::atomic<bool> is_done = false;
  std::thread busy([&] {
    while (!is_done) session.run(inputs);
  });
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(are_identical(session.run(inputs), expected) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  is_done = true;
  busy.join();
}

}  // namespace
}  // namespace kerf
