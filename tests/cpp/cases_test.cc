// The small cases without Python, so that they also run under the sanitizers and on Arm.
#include "cases.h"

#include <gmock/gmock.h>

#include <cmath>

#include "kerf/kerf.h"
#include "tensor/convert.h"

namespace kerf {
namespace {

void expect_close(const Tensor& actual, const Tensor& expected, const Case& example) {
  ASSERT_EQ(actual.type(), expected.type());
  ASSERT_EQ(actual.shape(), expected.shape());
  if (expected.type() == ElementType::String) {
    EXPECT_TRUE(
        std::ranges::equal(actual.values<std::string_view>(), expected.values<std::string_view>()));
    return;
  }
  const std::vector<double> got = to_vector<double>(actual);
  const std::vector<double> wanted = to_vector<double>(expected);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    ASSERT_TRUE(std::isfinite(wanted[i])) << got[i] << " is not " << wanted[i];
    ASSERT_NEAR(got[i], wanted[i],
                example.absolute_tolerance + example.relative_tolerance * std::abs(wanted[i]));
  }
}

void expect_right(const Case& example, const Pipeline& model, const SessionOptions& options) {
  const Session session(model, options);
  ASSERT_FALSE(example.data_sets.empty());
  for (const auto& [inputs, outputs] : example.data_sets) {
    const std::vector<Tensor> results = session.run(inputs);
    ASSERT_EQ(results.size(), outputs.size());
    for (size_t i = 0; i < results.size(); ++i)
      expect_close(results[i], outputs.at(session.outputs()[i].name), example);
  }
}

void for_each_case(const std::string& outcome, const std::function<void(const Case&)>& test) {
  const std::vector<Case> cases = Case::expecting(outcome);
  ASSERT_GE(cases.size(), 10U);
  for (const Case& example : cases) {
    SCOPED_TRACE(example.name);
    EXPECT_NO_THROW(test(example));
  }
}

TEST(Cases, RunRight) {
  for_each_case("run", [](const Case& example) {
    const Model model = Model::load(example.model);
    expect_right(example, model, {.threads = 2});
    expect_right(example, model, {.threads = 1, .optimization = OptimizationLevel::None});
    EXPECT_THAT(check(model).errors, testing::IsEmpty());
  });
}

TEST(Cases, SurviveOptimizingCuttingAndMerging) {
  for_each_case("run", [](const Case& example) {
    const Model model = Model::from_bytes(Model::load(example.model).to_bytes());
    expect_right(example, optimize(model, {.verify = {.enabled = false}}).model, {});
    SplitOptions options{
        .parts = 1, .verify = false, .samples = {.given = example.data_sets[0].inputs}};
    if (!split(model, options).report.cut_points.empty()) options.parts = 2;
    const Pipeline stages = split(model, options).pipeline;
    expect_right(example, stages, {});
    expect_right(example, merge(stages, {.enabled = false}).model, {});
  });
}

TEST(Cases, AreRefusedClearly) {
  for_each_case("refuse", [](const Case& example) {
    EXPECT_FALSE(check(example.model).will_run);
    std::string message;
    try {
      const Pipeline model = Pipeline::open(example.model);
      const TensorMap given = example.data_sets.empty() ? TensorMap() : example.data_sets[0].inputs;
      Session(model).run(sample_inputs(model, {.given = given}));
    } catch (const Error& error) {
      message = error.what();
    }
    for (size_t at = 0; (at = message.find(example.name)) != std::string::npos;)
      message.erase(at, example.name.size());
    for (char& letter : message)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    EXPECT_TRUE(std::ranges::any_of(example.mentions, [&](const std::string& word) {
      return message.find(word) != std::string::npos;
    })) << message;
  });
}

}  // namespace
}  // namespace kerf
