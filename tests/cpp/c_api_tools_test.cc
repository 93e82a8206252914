#include <array>
#include <fstream>

#include "c_api_fixture.h"
#include "kerf/integrity.h"
#include "kerf/tensor_files.h"

namespace kerf {
namespace {

using testing::HasSubstr;

struct Outcome {
  KerfStatus status = KERF_OK;
  OwnedModel model;
  OwnedReport report;
};

Outcome change(decltype(kerf_optimize)& tool, const KerfModel* model, const COptions& options,
               const KerfStop* stop = nullptr) {
  Outcome outcome;
  outcome.status = tool(model, options.data(), options.size(), stop, outcome.model.reset(),
                        outcome.report.reset());
  return outcome;
}

TEST_F(CApi, SummarizesAModel) {
  const COptions options = {{"dim", "batch=7"}, {"nodes", "true"}, {"weights", ""}};
  OwnedReport report;
  ok(kerf_summarize(c_model(model), options.data(), options.size(), report.reset()));
  EXPECT_THAT(text_of(kerf_report_text, report), HasSubstr("[7, 2]"));
  EXPECT_THAT(text_of(kerf_report_json, report), HasSubstr("shifted"));
}

TEST_F(CApi, OptimizesAndSavesAModel) {
  ModelEditor editor(model);
  editor.add_node({"Identity", {"x"}, {"same"}});
  editor.replace_uses("x", "same");
  const Outcome simpler = change(kerf_optimize, c_model(editor.build()), {{"seed", "3"}});
  ok(simpler.status);
  EXPECT_THAT(text_of(kerf_report_text, simpler.report), HasSubstr("Identity"));
  ok(kerf_model_save(simpler.model, path.c_str()));
  EXPECT_EQ(Model::load(path).nodes().size(), 3);
  expect_the_model(c_session(simpler.model));
}

TEST_F(CApi, ConvertsAModel) {
  const COptions options = {
      {"opset", "11"}, {"fp16_io", "true"}, {"shape", "x=5x2"}, {"metadata", "author=a=b"}};
  const Outcome converted = change(kerf_convert, c_model(model), options);
  ok(converted.status);
  ok(kerf_model_save(converted.model, path.c_str()));
  const Model saved = Model::load(path);
  EXPECT_EQ(saved.info().opsets.at(""), 11);
  EXPECT_EQ(saved.info().metadata.at("author"), "a=b");
  EXPECT_EQ(describe(saved.outputs().at(0)), "float16[5, 2]");
}

TEST_F(CApi, QuantizesAModelOnRealInputs) {
  ModelEditor editor;
  editor.add_input({"x", ElementType::Float32, {{{1, ""}, {64, ""}}}});
  const Tensor weights = Tensor::of<float>({64, 64}, Floats(4096, 0.5));
  editor.add_node({"MatMul", {"x", editor.add_constant(weights)}, {"y"}});
  editor.add_output("y");
  const OwnedModel layer = c_model(editor.build());
  const Floats ones(64, 1);
  save_tensors({{"x", Tensor::of<float>({1, 64}, ones)}}, folder / "a=b.npz");
  const std::string input = "x=" + (folder / "a=b.npz").string();

  const Outcome small =
      change(kerf_quantize, layer, {{"dynamic", "true"}, {"input", input.c_str()}});
  ok(small.status);
  EXPECT_THAT(text_of(kerf_report_json, small.report), HasSubstr("\"quantized_layers\": 1"));
  EXPECT_THAT(text_of(kerf_report_text, small.report), testing::Not(HasSubstr("random")));
  EXPECT_NEAR(run_row(c_session(small.model), ones).at(0), 32, 0.01);

  const Outcome kept = change(kerf_quantize, layer, {{"dynamic", "true"}, {"keep_worst", "1"}});
  ok(kept.status);
  EXPECT_THAT(text_of(kerf_report_text, kept.report), HasSubstr("Warning: every layer stays"));
}

TEST_F(CApi, ToolsRefuseBadOptionsAndStop) {
  const OwnedModel opened = c_model(model);
  EXPECT_TRUE(is_refused(change(kerf_optimize, opened, {{"opset", "11"}}).status, "'opset'"));
  EXPECT_TRUE(is_refused(change(kerf_convert, opened, {{"metadata", "a"}}).status, "NAME=VALUE"));
  EXPECT_TRUE(is_refused(change(kerf_quantize, opened, {{"keep_worst", "-1"}}).status, "0 up"));
  const Outcome cut = change(kerf_split, opened, {});
  EXPECT_TRUE(is_refused(change(kerf_convert, cut.model, {}).status, "a pipeline"));
  EXPECT_TRUE(is_refused(kerf_model_save(cut.model, path.c_str()), "a pipeline"));

  OwnedStop stop;
  ok(kerf_stop_create(0, stop.reset()));
  ok(kerf_stop_cancel(stop));
  const Outcome stopped = change(kerf_optimize, opened, {}, stop);
  EXPECT_EQ(stopped.status, KERF_CANCELLED);
  EXPECT_TRUE(stopped.model == nullptr && stopped.report == nullptr);
}

TEST_F(CApi, SealsSignsAndVerifies) {
  const std::string public_key = read_key(generate_signing_key(folder / "key.pem"));
  std::array<char, 65> digits{};
  KerfText digest = {digits.data(), digits.size(), 0};
  ok(kerf_seal(path.c_str(), read_key(folder / "key.pem").c_str(), &digest));
  const COptions options = {{"sha256", digits.data()}, {"public_key", public_key.c_str()}};
  OwnedReport report;
  ok(kerf_verify(path.c_str(), options.data(), options.size(), report.reset()));
  EXPECT_THAT(text_of(kerf_report_text, report), HasSubstr("signature is valid"));

  std::ofstream(path, std::ios::app) << "\x32\x01!";
  EXPECT_TRUE(fails(kerf_verify(path.c_str(), nullptr, 0, nullptr), KERF_MISMATCH, digits.data()));
}

}  // namespace
}  // namespace kerf
