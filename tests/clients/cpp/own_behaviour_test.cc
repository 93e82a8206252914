// Where the drop-in differs from the real ONNX Runtime.
#include <dlfcn.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <map>

#include "fixture.h"
#include "slot_names.inc"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Own : public Client {
 protected:
  /// The failure of a slot that is given nothing but zeros and null pointers.
  template <typename Result, typename... Arguments>
  static Failure call_with_zeros(Result (*slot)(Arguments...)) {
    if constexpr (std::is_same_v<Result, OrtStatus*>) {
      return failure_of(slot(Arguments()...));
    } else {
      slot(Arguments()...);
      return {};
    }
  }

  /// The threads of a run, which its trace tells if there are several.
  long count_threads(const Ort::Env& in) {
    options.EnableProfiling("threads");
    Ort::Session session(in, "double.onnx", options);
    run(session, tensor<float>({1, 2}, {1, 2}));
    std::ifstream file(session.EndProfilingAllocated(allocator).get());
    const std::string trace(std::istreambuf_iterator<char>(file), {});
    const size_t start = trace.find("thread_busy_us");
    if (start == std::string::npos) return 1;
    return 1 + std::count(&trace[start], &trace[trace.find(']', start)], ',');
  }
};

TEST_F(Own, EverySlotSurvivesNullPointers) {
  std::map<std::string, Failure> failures;
#define KERF_CALL(name) failures[#name] = call_with_zeros(table->name);
  {
    const OrtApi* table = &api;
    KERF_FOR_EACH_SLOT_OF_OrtApi(KERF_CALL);
  }
  {
    const OrtCompileApi* table = api.GetCompileApi();
    KERF_FOR_EACH_SLOT_OF_OrtCompileApi(KERF_CALL);
  }
  for (const auto& [name, failure] : failures) {
    if (failure.code == ORT_NOT_IMPLEMENTED) {
      EXPECT_THAT(failure.message, testing::StartsWith(name + " is not implemented by Kerf"));
    } else if (failure.code != ORT_OK) {
      EXPECT_EQ(failure.code, ORT_INVALID_ARGUMENT) << name;
      EXPECT_THAT(failure.message, HasSubstr("null pointer")) << name;
    }
  }
  for (const char* name : {"CreateLoraAdapter", "RunAsync", "AddInitializer", "CompileModel"})
    EXPECT_EQ(failures.at(name).code, ORT_NOT_IMPLEMENTED) << name;
  for (const char* name : {"CreateEnv", "CreateSession", "Run", "BindInput", "GetValue"})
    EXPECT_EQ(failures.at(name).code, ORT_INVALID_ARGUMENT) << name;
  EXPECT_EQ(api.GetTrainingApi(ORT_API_VERSION), nullptr);
}

TEST_F(Own, ServesNewerClients) {
  const OrtApi* newer = OrtGetApiBase()->GetApi(ORT_API_VERSION + 40);
  ASSERT_NE(newer, nullptr);
  const auto* slots = reinterpret_cast<OrtStatus* (*const*)()>(newer);
  for (const size_t slot : {500, 900})
    EXPECT_EQ(failure_of(slots[slot]()).code, ORT_NOT_IMPLEMENTED);
  const auto get_model_package_api = slots[427];
  EXPECT_EQ(get_model_package_api(), nullptr);
  EXPECT_EQ(OrtGetApiBase()->GetApi(0), nullptr);
}

/// It needs the real library on the loader's path, after the drop-in.
class Bridged : public Client {};

TEST_F(Bridged, RunsPiecesOnTheRealLibrary) {
  options.AddConfigEntry("kerf.strict_providers", "1").AppendExecutionProvider("onnxruntime:cpu");
  Ort::Session session = open("model.onnx");
  EXPECT_THAT(elements_of(run(session, tensor<float>({1, 2}, {1, 2}))), ElementsAre(-1, -2));
  EXPECT_THAT(Ort::GetVersionString(), HasSubstr("+kerf"));
}

TEST_F(Own, FallsBackToTheCpuWithAWarning) {
  using Append = OrtStatus* (*)(OrtSessionOptions*, uint32_t);
  for (const std::string name : {"CPU", "Nnapi", "CoreML"}) {
    void* symbol =
        dlsym(RTLD_DEFAULT, ("OrtSessionOptionsAppendExecutionProvider_" + name).c_str());
    ASSERT_NE(symbol, nullptr) << name;
    Ort::ThrowOnError(reinterpret_cast<Append>(symbol)(options, 0));
  }
  Ort::CUDAProviderOptions cuda;
  cuda.Update({{"device_id", "0"}});
  options.AppendExecutionProvider_CUDA_V2(*cuda)
      .AppendExecutionProvider_TensorRT({})
      .AppendExecutionProvider("qnn")
      .AppendExecutionProvider("made\x1bup");
  Ort::Session session = open("double.onnx");
  EXPECT_THAT(log,
              ElementsAre(HasSubstr("test: the provider 'NnapiExecutionProvider' is not"),
                          HasSubstr("CoreMLExecutionProvider"), HasSubstr("CUDAExecutionProvider"),
                          HasSubstr("TensorrtExecutionProvider"), HasSubstr("QNNExecutionProvider"),
                          HasSubstr("made\\x1bup")));
  EXPECT_THAT(elements_of(run(session, tensor<float>({1, 2}, {1, 2}))), ElementsAre(2, 4));
}

TEST_F(Own, LogsAsTheEnvironmentOrTheSessionAsks) {
  Ort::ThrowOnError(api.AddFreeDimensionOverride(options, "DATA_BATCH", 1));
  environment.UpdateEnvWithCustomLogLevel(ORT_LOGGING_LEVEL_ERROR);
  open("double.onnx");

  testing::internal::CaptureStderr();
  const Ort::Session plain(Ort::Env(), "double.onnx", options);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("kerf: warning: the dimensions"));

  Strings own;
  options.SetLogId("own").SetLogSeverityLevel(ORT_LOGGING_LEVEL_INFO);
  Ort::ThrowOnError(api.SetUserLoggingFunction(options, record, &own));
  open("double.onnx");
  EXPECT_THAT(own,
              ElementsAre(HasSubstr("own: the session runs on Kerf"), HasSubstr("DATA_BATCH")));
  EXPECT_THAT(log, ElementsAre());
}

TEST_F(Own, TakesThreadsFromTheOptionsOrTheEnvironment) {
  options.SetIntraOpNumThreads(1).SetInterOpNumThreads(3);
  EXPECT_EQ(count_threads(environment), 1);
  options.SetExecutionMode(ORT_PARALLEL);
  EXPECT_EQ(count_threads(environment), 3);

  Ort::ThreadingOptions threads;
  threads.SetGlobalIntraOpNumThreads(4).SetGlobalInterOpNumThreads(1);
  const Ort::Env shared(threads);
  EXPECT_EQ(count_threads(shared), 3);
  options.DisablePerSessionThreads();
  EXPECT_EQ(count_threads(shared), 4);
}

TEST_F(Own, RunsPipelinesAndGivesInnerTensors) {
  options.AddConfigEntry("kerf.one_stage_at_a_time", "1").AddConfigEntry("kerf.cache_dir", "cache");
  for (const char* path : {"stages", "stages/pipeline.json"}) {
    Ort::Session session = open(path);
    const Ort::Value x = tensor<float>({1, 2}, {1, -2});
    EXPECT_THAT(elements_of(run(session, x)), ElementsAre(3, 0));
    EXPECT_THAT(elements_of(run(session, x, "inner")), ElementsAre(3, -6));
  }
  EXPECT_FALSE(std::filesystem::is_empty("cache"));
}

TEST_F(Own, ChecksItsOwnEntries) {
  EXPECT_THAT(failure_of([&] { options.AddConfigEntry("kerf.budget", "1"); }).message,
              HasSubstr("kerf.memory_budget"));
  EXPECT_THROW(options.AddConfigEntry("kerf.memory_budget", "much"), Ort::Exception);
  EXPECT_THROW(options.AddConfigEntry("kerf.one_stage_at_a_time", "yes"), Ort::Exception);
  options.AddConfigEntry("kerf.memory_budget", "1KB");
  EXPECT_THAT(failure_of([&] { open("double.onnx"); }).message, HasSubstr("budget"));
}

TEST_F(Own, ExplainsFailuresInKerfsWords) {
  Ort::Session session = open("double.onnx");
  EXPECT_THAT(failure_of([&] { run(session, tensor<float>({2}, {1, 2})); }).message,
              HasSubstr("add a batch axis in front"));
  const Failure unknown = failure_of([&] { open("unknown_operator.onnx"); });
  EXPECT_EQ(unknown.code, ORT_NOT_IMPLEMENTED);
  EXPECT_THAT(unknown.message, HasSubstr("Mystery"));
  EXPECT_THAT(failure_of([&] { blank({1}, static_cast<ONNXTensorElementDataType>(30)); }).message,
              HasSubstr("no element type 30"));

  Floats data(1);
  const Ort::MemoryInfo gpu("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault);
  EXPECT_EQ(failure_of([&] { Ort::Value::CreateTensor(gpu, data.data(), 1, nullptr, 0); }).code,
            ORT_NOT_IMPLEMENTED);
}

TEST_F(Own, TakesAnEmptyOptionalBack) {
  Ort::Session session = open("optional.onnx");
  const Ort::Value none = run(session, tensor<float>({1}, {3}), "none");
  EXPECT_FALSE(*run(session, none).GetTensorData<bool>());
}

TEST_F(Own, CountsAnOpenShapeAsTheHeaderSays) {
  const Ort::TypeInfo type = open("double.onnx").GetInputTypeInfo(0);
  EXPECT_EQ(type.GetTensorTypeAndShapeInfo().GetElementCount(), static_cast<size_t>(-1));
}

TEST_F(Own, AFailedRunWritesToNoOutput) {
  Ort::Session session = open("double.onnx");
  const Ort::Value x = tensor<float>({1, 2}, {1, 2});
  const char* input = "x";
  const std::array names = {"y", "negated"};
  std::array outputs = {tensor<float>({1, 2}, {7, 7}), tensor<int64_t>({1, 2}, {7, 7})};
  const Failure failure =
      failure_of([&] { session.Run(run_options, &input, &x, 1, names.data(), outputs.data(), 2); });
  EXPECT_THAT(failure.message, HasSubstr("'negated' is float32[1, 2], but the value given"));
  EXPECT_THAT(elements_of(outputs[0]), ElementsAre(7, 7));
}

TEST_F(Own, AnOutputThatIsBoundToTheCpuFollowsTheInputsShape) {
  Ort::Session session = open("double.onnx");
  Ort::IoBinding binding(session);
  binding.BindOutput("y", cpu);
  std::vector<Ort::Value> results;
  for (const int64_t batch : {1, 2}) {
    binding.BindInput("x", tensor({batch, 2}, Floats(2 * batch, batch)));
    session.Run(run_options, binding);
    results.push_back(std::move(binding.GetOutputValues().at(0)));
  }
  EXPECT_THAT(elements_of(results[0]), ElementsAre(2, 2));
  EXPECT_THAT(elements_of(results[1]), ElementsAre(4, 4, 4, 4));
}

}  // namespace
