#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <thread>

#include "c_api_fixture.h"
#include "kerf/integrity.h"
#include "kerf/text.h"
#include "test_data.h"

namespace kerf {
namespace {

using testing::HasSubstr;

KerfStatus open_with(const std::filesystem::path& path, const COptions& options,
                     OwnedSession& session) {
  return kerf_session_open(path.c_str(), options.data(), options.size(), session.reset());
}

TEST_F(CApi, TellsItsVersions) {
  EXPECT_EQ(kerf_version(), version());
  EXPECT_EQ(kerf_c_api_version(), KERF_C_API_VERSION);
}

TEST_F(CApi, OpensAPathBytesAndPartOfAFile) {
  OwnedSession session;
  ok(open_with(path, {}, session));
  expect_the_model(session);
  expect_the_model(c_session(c_model(model)));

  const std::string bytes = model.to_bytes();
  std::ofstream(folder / "app.apk") << "odd" << bytes << "more";
  const int descriptor = open((folder / "app.apk").c_str(), O_RDONLY);
  OwnedModel asset;
  EXPECT_TRUE(is_refused(kerf_model_from_descriptor(descriptor, 9, bytes.size(), asset.reset()),
                         "do not lie within"));
  ok(kerf_model_from_descriptor(descriptor, 3, bytes.size(), asset.reset()));
  close(descriptor);
  expect_the_model(c_session(asset));
}

TEST_F(CApi, GivesAStatusAndClearsTheHandleOnFailure) {
  const OwnedModel valid = c_model(model);
  KerfModel* opened = valid;
  EXPECT_TRUE(
      fails(kerf_model_open("absent.onnx", nullptr, 0, &opened), KERF_FILE_ERROR, "absent"));
  EXPECT_EQ(opened, nullptr);
  EXPECT_TRUE(fails(kerf_model_from_bytes("<html>", 6, &opened), KERF_INVALID_MODEL, ""));
  EXPECT_TRUE(fails(kerf_model_from_descriptor(-1, 0, 0, &opened), KERF_FILE_ERROR, "descriptor"));

  const OwnedValue input = row_of({1, 2, 3});
  const char* name = "x";
  KerfValue* output = input;
  EXPECT_TRUE(fails(
      kerf_session_run(c_session(valid), &name, input.array(), 1, nullptr, &output, 1, nullptr),
      KERF_INVALID_INPUT, "float32[batch, 2]"));
  EXPECT_EQ(output, nullptr);
}

TEST_F(CApi, EachThreadHasItsOwnLastError) {
  EXPECT_TRUE(is_refused(kerf_stop_cancel(nullptr), "the stop is NULL"));
  std::thread([] {
    EXPECT_STREQ(kerf_last_error(), "");
    EXPECT_TRUE(is_refused(kerf_available_providers(nullptr), "the text is NULL"));
  }).join();
  EXPECT_THAT(kerf_last_error(), HasSubstr("the stop"));
}

TEST_F(CApi, DescribesAModel) {
  const OwnedSession session = c_session(c_model(model));
  const auto* opened = result_of<const KerfModel*>(kerf_session_model, session);
  EXPECT_EQ(result_of<size_t>(kerf_model_input_count, opened), 1);
  EXPECT_EQ(result_of<size_t>(kerf_model_output_count, opened), 1);
  EXPECT_EQ(text_of(kerf_info_name, result_of<const KerfInfo*>(kerf_model_output, opened, 0)), "y");

  const auto* input = result_of<const KerfInfo*>(kerf_model_input, opened, 0);
  EXPECT_EQ(result_of<KerfType>(kerf_info_type, input), KERF_FLOAT32);
  EXPECT_FALSE(result_of<bool>(kerf_info_is_optional, input));
  EXPECT_EQ(text_of(kerf_info_describe, input), "float32[batch, 2]");
  EXPECT_EQ(text_of(kerf_info_axis_name, input, 0), "batch");
  Shape shape(2);
  size_t rank = 0;
  EXPECT_EQ(kerf_info_shape(input, shape.data(), 1, &rank), KERF_BUFFER_TOO_SMALL);
  ok(kerf_info_shape(input, shape.data(), rank, &rank));
  EXPECT_EQ(shape, (Shape{KERF_OPEN_SIZE, 2}));
  EXPECT_TRUE(is_refused(kerf_model_input(opened, 1, &input), "the number of inputs is 1"));

  EXPECT_EQ(text_of(kerf_model_property, opened, "opset"), "17");
  EXPECT_EQ(text_of(kerf_model_property, opened, "producer_name"), model.info().producer_name);
  ASSERT_EQ(result_of<size_t>(kerf_model_metadata_count, opened), 1);
  std::array<char, 8> key{};
  std::array<char, 8> value{};
  KerfText key_text{};
  KerfText value_text{};
  EXPECT_TRUE(is_refused(kerf_model_property(opened, "colour", &key_text), "'colour'"));
  EXPECT_EQ(kerf_model_metadata(opened, 0, &key_text, &value_text), KERF_BUFFER_TOO_SMALL);
  key_text = {key.data(), key_text.length + 1, 0};
  value_text = {value.data(), value_text.length + 1, 0};
  ok(kerf_model_metadata(opened, 0, &key_text, &value_text));
  EXPECT_STREQ(key.data(), "author");
  EXPECT_STREQ(value.data(), "größe");
}

TEST_F(CApi, ComputesAnyInnerTensor) {
  const OwnedSession session = c_session(c_model(model));
  EXPECT_EQ(run_row(session, {-5, 3}, "shifted"), (Floats{-4, 4}));
  OwnedValue output;
  EXPECT_TRUE(
      fails(run_one(session, row_of({1, 2}), output, "shiftd"), KERF_INVALID_INPUT, "shifted"));

  const OwnedValue input = row_of({1, 2});
  const std::array names = {"x", "x"};
  std::array<KerfValue*, 2> values = {input, input};
  EXPECT_TRUE(is_refused(kerf_session_run(session, names.data(), values.data(), 2, nullptr,
                                          output.reset(), 1, nullptr),
                         "given twice"));
  EXPECT_TRUE(is_refused(
      kerf_session_run(session, names.data(), input.array(), 1, nullptr, values.data(), 2, nullptr),
      "outputs is 1, not 2"));
}

TEST_F(CApi, RunsFromAndIntoTheCallersBuffer) {
  const OwnedSession session = c_session(c_model(model));
  Floats buffer = {0, 0};
  const Shape shape = {1, 2};
  OwnedValue state;
  ok(kerf_tensor_wrap(KERF_FLOAT32, shape.data(), 2, buffer.data(), 8, state.reset()));
  const char* name = "x";
  const auto run_into = [&](const OwnedValue& output) {
    return kerf_session_run_into(session, &name, state.array(), 1, nullptr, output.array(), 1,
                                 nullptr);
  };
  ok(run_into(state));
  ok(run_into(state));
  EXPECT_EQ(buffer, (Floats{6, 12}));

  OwnedValue other;
  ok(kerf_tensor_borrow(KERF_FLOAT32, shape.data(), 2, buffer.data(), 8, other.reset()));
  EXPECT_TRUE(is_refused(run_into(other), "read-only"));
  ok(kerf_tensor_wrap(KERF_FLOAT32, shape.data(), 1, buffer.data(), 4, other.reset()));
  EXPECT_TRUE(is_refused(run_into(other), "is float32[1, 2], but its tensor is float32[1]"));
  EXPECT_EQ(buffer, (Floats{6, 12}));
}

TEST_F(CApi, TakesTheOptionsOfASession) {
  const std::string optimized = folder / "optimized.onnx";
  const std::string cache = folder / "cache";
  const OwnedSession session =
      c_session(c_model(model), {{"threads", "2"},
                                 {"branch_threads", "2"},
                                 {"optimization", "basic"},
                                 {"provider", "Absent"},
                                 {"memory_budget", "1GB"},
                                 {"cache_dir", cache.c_str()},
                                 {"one_stage_at_a_time", "true"},
                                 {"optimized_model_filepath", optimized.c_str()}});
  expect_the_model(session);
  EXPECT_TRUE(std::filesystem::exists(optimized));
  EXPECT_TRUE(std::filesystem::exists(cache));
  EXPECT_THAT(text_of(kerf_session_warnings, session), HasSubstr("'Absent' is not available"));
  EXPECT_EQ(text_of(kerf_session_providers, session), "CPUExecutionProvider\n");
  EXPECT_THAT(text_of(kerf_available_providers), HasSubstr("CPUExecutionProvider\n"));
}

TEST_F(CApi, RefusesOptionsThatMakeNoSense) {
  const std::vector<std::pair<KerfOption, const char*>> cases = {
      {{"thread", "2"}, "no option 'thread'"},
      {{"threads", "2x"}, "give a whole number"},
      {{"threads", "99999999999"}, "give a whole number"},
      {{"threads", "-1"}, "-1 threads"},
      {{"branch_threads", "-2"}, "-2 threads"},
      {{"optimization", "fast"}, "none, basic or all"},
      {{"one_stage_at_a_time", "yes"}, "true or false"},
      {{"memory_budget", "much"}, "'much'"},
      {{"memory_budget", "1KB"}, "budget"},
      {{"secret_hex", "abc"}, "two hexadecimal digits"},
      {{"threads", nullptr}, "value is NULL"},
      {{nullptr, "2"}, "name is NULL"}};
  for (const auto& [option, words] : cases) {
    OwnedSession session;
    EXPECT_NE(open_with(path, {option}, session), KERF_OK) << words;
    EXPECT_THAT(kerf_last_error(), HasSubstr(words));
  }
}

TEST_F(CApi, TrustsOnlyWhatTheOptionsSay) {
  const std::string public_key = read_key(generate_signing_key(folder / "key.pem"));
  const std::string stranger = read_key(generate_signing_key(folder / "other.pem"));
  const std::string digest = seal(path, read_key(folder / "key.pem")).digest;
  const std::string wrong(64, '0');
  OwnedSession session;
  EXPECT_TRUE(fails(open_with(path, {{"sha256", wrong.c_str()}}, session), KERF_MISMATCH, wrong));
  EXPECT_EQ(open_with(path, {{"public_key", stranger.c_str()}}, session), KERF_MISMATCH);
  EXPECT_EQ(open_with(path, {{"sha256", ""}}, session), KERF_INVALID_ARGUMENT);
  ok(open_with(path, {{"sha256", digest.c_str()}, {"public_key", public_key.c_str()}}, session));
  expect_the_model(session);

  OwnedModel opened;
  KerfOption option = {"sha256", wrong.c_str()};
  EXPECT_EQ(kerf_model_open(path.c_str(), &option, 1, opened.reset()), KERF_MISMATCH);
  EXPECT_TRUE(is_refused(kerf_session_create(c_model(model), &option, 1, session.reset()), "path"));
  option = {"threads", "1"};
  EXPECT_TRUE(is_refused(kerf_model_open(path.c_str(), &option, 1, opened.reset()), "'threads'"));
}

TEST_F(CApi, OpensAnEncryptedPipeline) {
  const std::filesystem::path file = test_data("encrypted/format-1/with-key.enc");
  std::string key;
  std::string hex;
  for (int i = 0; i < 4; ++i) {
    key += "0123456789abcdef";
    hex += "30313233343536373839616263646566";
  }
  OwnedSession session;
  EXPECT_NE(open_with(file, {{"secret", std::string(64, '0').c_str()}}, session), KERF_OK);
  for (const KerfOption& option : COptions{{"secret", key.c_str()}, {"secret_hex", hex.c_str()}}) {
    ok(open_with(file, {option}, session));
    const auto* opened = result_of<const KerfModel*>(kerf_session_model, session);
    EXPECT_EQ(result_of<size_t>(kerf_model_stage_count, opened), 2);
  }
}

TEST_F(CApi, WritesAProfile) {
  const std::string prefix = folder / "trace";
  for (const char* name : {"profile_file", "profile_file_prefix"}) {
    const OwnedSession session = c_session(c_model(model), {{name, prefix.c_str()}});
    expect_the_model(session);
    const std::string trace = text_of(kerf_session_end_profiling, session);
    EXPECT_TRUE(trace.starts_with(prefix));
    EXPECT_EQ(trace == prefix, name == std::string("profile_file"));
    EXPECT_THAT(read_key(trace), HasSubstr("\"run\""));
  }
  EXPECT_EQ(text_of(kerf_session_end_profiling, c_session(c_model(model))), "");
}

TEST_F(CApi, StopsWhenCancelled) {
  const OwnedSession session = c_session(c_model(model));
  OwnedStop stop;
  EXPECT_TRUE(is_refused(kerf_stop_create(-1, stop.reset()), "time limit"));
  ok(kerf_stop_create(0, stop.reset()));
  ok(kerf_stop_cancel(stop));
  OwnedValue output;
  OwnedModel pipeline;
  EXPECT_EQ(run_one(session, row_of({1, 2}), output, nullptr, stop), KERF_CANCELLED);
  EXPECT_EQ(kerf_split(c_model(model), nullptr, 0, stop, pipeline.reset(), nullptr),
            KERF_CANCELLED);
  ok(kerf_stop_reset(stop));
  ok(run_one(session, row_of({1, 2}), output, nullptr, stop));
  EXPECT_EQ(floats_in(output), (Floats{4, 9}));
}

TEST_F(CApi, StopsAtTheTimeLimit) {
  const OwnedSession session = c_session(c_model(model));
  OwnedStop stop;
  ok(kerf_stop_create(1e-9, stop.reset()));
  // A run sees the limit only if the clock ticks during it, so it is tried until one does.
  const Floats zeros(1 << 20);
  const Shape shape = {1 << 19, 2};
  OwnedValue input;
  OwnedValue output;
  ok(kerf_tensor_borrow(KERF_FLOAT32, shape.data(), 2, zeros.data(), 4 << 20, input.reset()));
  KerfStatus status = KERF_OK;
  for (int tries = 0; tries < 100'000 && status == KERF_OK; ++tries)
    status = run_one(session, input, output, nullptr, stop);
  EXPECT_TRUE(fails(status, KERF_CANCELLED, "time limit of 1e-09 s"));
}

TEST_F(CApi, SplitsSavesAndRunsAPipeline) {
  const COptions options = {{"at", "shifted"}, {"at", "kept"},     {"shape", "x=3x2"},
                            {"threads", "1"},  {"verify", "true"}, {"tolerance", "1e-6"}};
  OwnedModel pipeline;
  OwnedReport report;
  ok(kerf_split(c_model(model), options.data(), options.size(), nullptr, pipeline.reset(),
                report.reset()));
  EXPECT_EQ(result_of<size_t>(kerf_model_stage_count, pipeline), 3);
  EXPECT_THAT(text_of(kerf_report_text, report), HasSubstr("Stage 3"));
  EXPECT_THAT(text_of(kerf_report_json, report), HasSubstr("\"stages\""));
  expect_the_model(c_session(pipeline));

  OwnedModel other;
  ok(kerf_model_stage(pipeline, 0, other.reset()));
  EXPECT_EQ(run_row(c_session(other), {-5, 3}), (Floats{-4, 4}));
  EXPECT_TRUE(is_refused(kerf_model_stage(pipeline, 3, other.reset()), "stages is 3"));
  EXPECT_TRUE(
      is_refused(kerf_split(pipeline, nullptr, 0, nullptr, other.reset(), nullptr), "a pipeline"));

  ok(kerf_pipeline_save(pipeline, (folder / "stages").c_str()));
  OwnedSession session;
  ok(open_with(folder / "stages", {{"checks_digests", "true"}}, session));
  expect_the_model(session);
  std::ofstream(folder / "stages/stage2.onnx", std::ios::app) << "\x32\x01!";
  EXPECT_EQ(open_with(folder / "stages", {{"checks_digests", "true"}}, session), KERF_MISMATCH);

  for (const KerfOption& option : COptions{{"part", "2"}, {"tolerance", "1,5"}, {"dim", "batch"}}) {
    EXPECT_TRUE(is_refused(kerf_split(c_model(model), &option, 1, nullptr, other.reset(), nullptr),
                           option.name));
  }
}

TEST_F(CApi, ChecksAModel) {
  OwnedReport report;
  size_t errors = 1;
  ok(kerf_check_model(c_model(model), report.reset()));
  EXPECT_TRUE(result_of<bool>(kerf_report_verdict, report, &errors));
  EXPECT_EQ(errors, 0);

  ok(kerf_check(test_data("cases/nodes-that-feed-each-other/model.onnx").c_str(), report.reset()));
  EXPECT_FALSE(result_of<bool>(kerf_report_verdict, report, &errors));
  EXPECT_GT(errors, 0);
  EXPECT_THAT(text_of(kerf_report_text, report), HasSubstr("cycle"));
  EXPECT_EQ(kerf_check("absent.onnx", report.reset()), KERF_FILE_ERROR);
}

}  // namespace
}  // namespace kerf
