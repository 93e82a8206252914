// These run on the real ONNX Runtime too, which shows that they expect the right things.
#include <array>
#include <fstream>
#include <future>
#include <iostream>
#include <set>

#include "fixture.h"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StrEq;
using testing::UnorderedElementsAre;

using Common = Client;

/// Knows which of its blocks are in use.
struct TrackingAllocator : OrtAllocator {
  TrackingAllocator() : OrtAllocator() {
    version = ORT_API_VERSION;
    Alloc = [](OrtAllocator* self, size_t size) {
      return *static_cast<TrackingAllocator*>(self)->blocks.insert(std::malloc(size)).first;
    };
    Free = [](OrtAllocator* self, void* block) {
      EXPECT_EQ(static_cast<TrackingAllocator*>(self)->blocks.erase(block), 1);
      std::free(block);
    };
    Info = [](const OrtAllocator*) -> const OrtMemoryInfo* {
      return Ort::AllocatorWithDefaultOptions().GetInfo();
    };
  }

  std::set<void*> blocks;
};

TEST_F(Common, HasAVersionAndTheCpu) {
  std::cout << "version " << Ort::GetVersionString() << "\n";
  EXPECT_THAT(Ort::GetVersionString(), testing::StartsWith("1."));
  EXPECT_THAT(Ort::GetAvailableProviders(), testing::Contains("CPUExecutionProvider"));
}

TEST_F(Common, DescribesInputsAndOutputs) {
  const Ort::Session session = open("double.onnx");
  EXPECT_THAT(session.GetInputNames(), ElementsAre("x"));
  EXPECT_THAT(session.GetOutputNames(), ElementsAre("y", "negated"));
  EXPECT_EQ(session.GetOverridableInitializerCount(), 0);
  EXPECT_EQ(session.GetMemoryInfoForOutputs().at(1).GetAllocatorName(), "Cpu");
  const Ort::TypeInfo type = session.GetInputTypeInfo(0);
  const auto info = type.GetTensorTypeAndShapeInfo();
  EXPECT_EQ(info.GetElementType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  EXPECT_TRUE(info.HasShape());
  EXPECT_THAT(info.GetShape(), ElementsAre(-1, 2));
  EXPECT_THAT(info.GetSymbolicDimensions(), ElementsAre(StrEq("batch"), StrEq("")));
  EXPECT_THROW(session.GetInputTypeInfo(1), Ort::Exception);
  EXPECT_THROW(session.GetOutputNameAllocated(2, allocator), Ort::Exception);
}

TEST_F(Common, BuildsATensorInfo) {
  const Strings names = {"batch", ""};
  const Ort::TensorTypeAndShapeInfo info(ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, {-1, 3}, &names);
  EXPECT_EQ(info.GetElementType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8);
  EXPECT_THAT(info.GetShape(), ElementsAre(-1, 3));
  EXPECT_THAT(info.GetSymbolicDimensions(), ElementsAre(StrEq("batch"), StrEq("")));
}

TEST_F(Common, GivesMetadataFromTheCallersAllocator) {
  TrackingAllocator tracking;
  const Ort::ModelMetadata metadata = open("double.onnx").GetModelMetadata();
  EXPECT_STREQ(metadata.GetProducerNameAllocated(&tracking).get(), "a producer");
  EXPECT_STREQ(metadata.GetGraphNameAllocated(&tracking).get(), "doubler");
  EXPECT_STREQ(metadata.GetDomainAllocated(&tracking).get(), "a.domain");
  EXPECT_STREQ(metadata.GetDescriptionAllocated(&tracking).get(), "It doubles.");
  EXPECT_EQ(metadata.GetVersion(), 7);
  EXPECT_STREQ(metadata.LookupCustomMetadataMapAllocated("unit", &tracking).get(), "µm");
  EXPECT_EQ(metadata.LookupCustomMetadataMapAllocated("absent", &tracking), nullptr);
  {
    const auto keys = metadata.GetCustomMetadataMapKeysAllocated(&tracking);
    EXPECT_EQ(tracking.blocks.size(), 2);
    EXPECT_THAT((Strings{keys.at(0).get(), keys.at(1).get()}), UnorderedElementsAre("unit", "by"));
  }
  EXPECT_TRUE(tracking.blocks.empty());
}

TEST_F(Common, ReturnsATensorsMemoryToItsAllocator) {
  TrackingAllocator tracking;
  const int64_t size = 3;
  {
    const Ort::Value made = Ort::Value::CreateTensor<float>(&tracking, &size, 1);
    void* block = tracking.Alloc(&tracking, 12);
    const Ort::Value adopted = Ort::Value::CreateTensor(&tracking, block, 12, &size, 1,
                                                        ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
    EXPECT_EQ(adopted.GetTensorRawData(), block);
    EXPECT_THAT(tracking.blocks, UnorderedElementsAre(made.GetTensorRawData(), block));
  }
  EXPECT_TRUE(tracking.blocks.empty());
}

TEST_F(Common, DescribesMemory) {
  const Ort::Session session = open("double.onnx");
  Ort::Allocator own(session, cpu);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(own.GetAllocation(100).get()) % 64, 0);
  EXPECT_EQ(own.GetInfo().GetDeviceType(), OrtMemoryInfoDeviceType_CPU);
  const Ort::MemoryInfo gpu("Cuda", OrtArenaAllocator, 1, OrtMemTypeDefault);
  EXPECT_EQ(gpu.GetDeviceType(), OrtMemoryInfoDeviceType_GPU);
  EXPECT_EQ(gpu.GetDeviceId(), 1);
  EXPECT_EQ(gpu.GetAllocatorType(), OrtArenaAllocator);
  EXPECT_FALSE(gpu == cpu);
  EXPECT_TRUE(tensor<float>({1}, {0}).GetTensorMemoryInfo() == cpu);
}

TEST_F(Common, OpensBytesThatGoAtOnceAndGivesResultsThatLast) {
  std::ifstream file("double.onnx", std::ios::binary);
  std::string bytes(std::istreambuf_iterator<char>(file), {});
  Ort::Session session(environment, bytes.data(), bytes.size(), options);
  bytes.assign(bytes.size(), 0);
  Ort::Value first = run(session, tensor<float>({2, 2}, {1, 2, 3, 4}));
  EXPECT_THAT(shape_of(run(session, tensor<float>({0, 2}, {}))), ElementsAre(0, 2));
  run(session, tensor<float>({2, 2}, {0, 0, 0, 0}));
  session = Ort::Session(nullptr);
  EXPECT_THAT(elements_of(first), ElementsAre(2, 4, 6, 8));
  EXPECT_EQ(first.At<float>({1, 0}), 6);
  EXPECT_THROW(first.At<float>({2, 0}), Ort::Exception);
  EXPECT_THROW(first.At<float>({1}), Ort::Exception);
}

TEST_F(Common, RefusesBadModelsAndInputs) {
  EXPECT_EQ(failure_of([&] { open("absent.onnx"); }).code, ORT_NO_SUCHFILE);
  EXPECT_THROW(Ort::Session(environment, "junk", 4, options), Ort::Exception);
  Ort::Session session = open("double.onnx");
  for (const Failure& failure : {
           failure_of([&] { run(session, tensor<float>({1, 3}, {1, 2, 3})); }),
           failure_of([&] { run(session, tensor<int64_t>({1, 2}, {1, 2})); }),
           failure_of([&] { run(session, tensor<float>({1, 2}, {1, 2}), "absent"); }),
       }) {
    EXPECT_EQ(failure.code, ORT_INVALID_ARGUMENT) << failure.message;
  }
  Floats few(3);
  EXPECT_EQ(failure_of([&] { borrow(few, {2, 2}); }).code, ORT_INVALID_ARGUMENT);
  EXPECT_THROW(blank({-1, 2}, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT), Ort::Exception);
  EXPECT_THROW(blank({INT64_MAX, 4}, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT), Ort::Exception);
  EXPECT_THAT(elements_of(run(session, tensor<float>({1, 2}, {1, 2}))), ElementsAre(2, 4));
}

TEST_F(Common, WritesIntoPreallocatedOutputs) {
  Ort::Session session = open("double.onnx");
  const Ort::Value x = tensor<float>({1, 2}, {1, 2});
  const char* input = "x";
  const std::array names = {"negated", "y"};
  Floats buffer(2);
  std::array outputs = {Ort::Value(nullptr), borrow(buffer, {1, 2})};
  session.Run(run_options, &input, &x, 1, names.data(), outputs.data(), 2);
  EXPECT_THAT(elements_of(outputs[0]), ElementsAre(-1, -2));
  EXPECT_THAT(buffer, ElementsAre(2, 4));

  outputs[1] = tensor<float>({2, 2}, {0, 0, 0, 0});
  EXPECT_THROW(session.Run(run_options, &input, &x, 1, names.data(), outputs.data(), 2),
               Ort::Exception);
}

TEST_F(Common, RunsWithABinding) {
  Ort::Session session = open("double.onnx");
  Floats x = {1, 2};
  Floats y(2);
  Ort::IoBinding binding(session);
  binding.BindInput("x", borrow(x, {1, 2}));
  binding.BindOutput("negated", cpu);
  binding.BindOutput("y", borrow(y, {1, 2}));
  x[1] = 5;
  binding.SynchronizeInputs();
  session.Run(run_options, binding);
  binding.SynchronizeOutputs();
  EXPECT_THAT(y, ElementsAre(2, 10));
  EXPECT_THAT(binding.GetOutputNames(), ElementsAre("negated", "y"));
  const std::vector<Ort::Value> values = binding.GetOutputValues();
  EXPECT_THAT(elements_of(values.at(0)), ElementsAre(-1, -5));
  EXPECT_EQ(values.at(1).GetTensorRawData(), y.data());

  binding.ClearBoundInputs();
  EXPECT_THROW(session.Run(run_options, binding), Ort::Exception);
  binding.ClearBoundOutputs();
  EXPECT_TRUE(binding.GetOutputNames().empty());
  EXPECT_TRUE(binding.GetOutputValues().empty());
}

TEST_F(Common, PassesStrings) {
  Ort::Value x = blank({3}, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  const std::array texts = {"a", "", "c"};
  EXPECT_THROW(x.FillStringTensor(texts.data(), 2), Ort::Exception);
  x.FillStringTensor(texts.data(), 3);
  x.FillStringTensorElement("größer", 0);
  std::copy_n("c\0d", 3, x.GetResizedStringTensorElementBuffer(2, 3));
  EXPECT_THROW(x.FillStringTensorElement("", 3), Ort::Exception);

  Ort::Session session = open("strings.onnx");
  const Ort::Value y = run(session, x);
  EXPECT_EQ(y.GetStringTensorElement(0), "größer");
  std::string all(y.GetStringTensorDataLength(), ' ');
  std::array<size_t, 3> offsets = {};
  y.GetStringTensorContent(all.data(), all.size(), offsets.data(), 3);
  EXPECT_EQ(all, std::string("größerc\0d", 11));
  EXPECT_THAT(offsets, ElementsAre(0, 8, 8));
  EXPECT_THROW(y.GetStringTensorContent(all.data(), 10, offsets.data(), 3), Ort::Exception);
  EXPECT_THROW(y.GetStringTensorContent(all.data(), 11, offsets.data(), 2), Ort::Exception);
  EXPECT_THROW(y.GetStringTensorElement(7, 0, all.data()), Ort::Exception);
  EXPECT_THROW(tensor<float>({1}, {0}).GetStringTensorDataLength(), Ort::Exception);
}

TEST_F(Common, PacksNarrowElements) {
  Ort::Value x = blank({5}, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4);
  ASSERT_EQ(x.GetTensorSizeInBytes(), 3);
  std::copy_n("\xf1\x0e\x01", 3, static_cast<char*>(x.GetTensorMutableRawData()));
  Ort::Session session = open("narrow.onnx");
  EXPECT_THAT(elements_of(run(session, x, "wide")), ElementsAre(1, -1, -2, 0, 1));
  const Ort::Value y = run(session, x);
  EXPECT_EQ(y.GetTensorTypeAndShapeInfo().GetElementType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2);
  ASSERT_EQ(y.GetTensorSizeInBytes(), 2);
  const auto* bytes = static_cast<const uint8_t*>(y.GetTensorRawData());
  EXPECT_EQ(bytes[0], 0b00'10'11'01);
  EXPECT_EQ(bytes[1] & 3, 1);
}

TEST_F(Common, PassesSequences) {
  Ort::Session session = open("sequence.onnx");
  const Ort::TypeInfo type = session.GetInputTypeInfo(0);
  EXPECT_EQ(type.GetONNXType(), ONNX_TYPE_SEQUENCE);
  const Ort::TypeInfo item = type.GetSequenceTypeInfo().GetSequenceElementType();
  EXPECT_EQ(item.GetTensorTypeAndShapeInfo().GetElementType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);

  std::vector<Ort::Value> items;
  items.push_back(tensor<float>({1}, {1}));
  items.push_back(tensor<float>({2}, {2, 3}));
  const Ort::Value y = run(session, Ort::Value::CreateSequence(items));
  EXPECT_FALSE(y.IsTensor());
  ASSERT_EQ(y.GetCount(), 3);
  EXPECT_THAT(elements_of(y.GetValue(2, allocator)), ElementsAre(1, 2, 3));
  EXPECT_THROW(y.GetValue(3, allocator), Ort::Exception);
  items.push_back(tensor<int64_t>({1}, {1}));
  EXPECT_THROW(Ort::Value::CreateSequence(items), Ort::Exception);
}

TEST_F(Common, PassesMaps) {
  Ort::Session session = open("maps.onnx");
  const Ort::TypeInfo type = session.GetInputTypeInfo(0);
  EXPECT_EQ(type.GetMapTypeInfo().GetMapKeyType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64);
  const Ort::TypeInfo values = type.GetMapTypeInfo().GetMapValueType();
  EXPECT_EQ(values.GetTensorTypeAndShapeInfo().GetElementType(),
            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);

  const Ort::Value y = run(
      session, Ort::Value::CreateMap(tensor<int64_t>({2}, {20, 10}), tensor<float>({2}, {1, 2})));
  const Ort::TypeInfo result = y.GetTypeInfo();
  const Ort::TypeInfo item = result.GetSequenceTypeInfo().GetSequenceElementType();
  EXPECT_EQ(item.GetMapTypeInfo().GetMapKeyType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  const Ort::Value map = y.GetValue(0, allocator);
  EXPECT_EQ(map.GetCount(), 2);
  EXPECT_EQ(map.GetValue(0, allocator).GetStringTensorElement(1), "twenty");
  EXPECT_THAT(elements_of(map.GetValue(1, allocator)), ElementsAre(2, 1));
}

TEST_F(Common, PassesOptionals) {
  Ort::Session session = open("optional.onnx");
  const Ort::TypeInfo type = session.GetInputTypeInfo(0);
  ASSERT_EQ(type.GetONNXType(), ONNX_TYPE_OPTIONAL);
  EXPECT_EQ(type.GetOptionalTypeInfo().GetOptionalElementType().GetONNXType(), ONNX_TYPE_TENSOR);
  const Ort::Value x = tensor<float>({1}, {3});
  EXPECT_FALSE(run(session, x, "none").HasValue());
  EXPECT_TRUE(*run(session, x).GetTensorData<bool>());
  const char* output = "y";
  EXPECT_FALSE(*session.Run(run_options, nullptr, nullptr, 0, &output, 1)[0].GetTensorData<bool>());
}

TEST_F(Common, FixesADimensionByName) {
  options.AddFreeDimensionOverrideByName("batch", 1);
  Ort::Session session = open("double.onnx");
  for (const Ort::TypeInfo& type : {session.GetInputTypeInfo(0), session.GetOutputTypeInfo(0)})
    EXPECT_THAT(type.GetTensorTypeAndShapeInfo().GetShape(), ElementsAre(1, 2));
  EXPECT_THAT(elements_of(run(session, tensor<float>({1, 2}, {1, 2}))), ElementsAre(2, 4));
  EXPECT_EQ(failure_of([&] { run(session, tensor<float>({2, 2}, {1, 2, 3, 4})); }).code,
            ORT_INVALID_ARGUMENT);
}

TEST_F(Common, KeepsEntries) {
  options.AddConfigEntry("a.key", "a value");
  const Ort::SessionOptions copy = options.Clone();
  options.AddConfigEntry("later", "1");
  EXPECT_EQ(copy.GetConfigEntry("a.key"), "a value");
  EXPECT_FALSE(copy.HasConfigEntry("later"));
  EXPECT_THROW(copy.GetConfigEntry("later"), Ort::Exception);
  std::array<char, 7> small = {};
  size_t size = small.size();
  EXPECT_EQ(failure_of(api.GetSessionConfigEntry(copy, "a.key", small.data(), &size)).code,
            ORT_INVALID_ARGUMENT);
  EXPECT_EQ(size, 8);

  OrtKeyValuePairs* listed = nullptr;
  Ort::ThrowOnError(api.GetSessionOptionsConfigEntries(options, &listed));
  Ort::KeyValuePairs pairs(listed);
  pairs.Remove("a.key");
  pairs.Add("more", "2");
  EXPECT_THAT(pairs.GetKeyValuePairs(),
              UnorderedElementsAre(testing::Pair("later", "1"), testing::Pair("more", "2")));
  EXPECT_EQ(pairs.GetValue("a.key"), nullptr);

  run_options.SetRunTag("tag").SetRunLogSeverityLevel(3).AddConfigEntry("key", "value");
  EXPECT_STREQ(run_options.GetRunTag(), "tag");
  EXPECT_EQ(run_options.GetRunLogSeverityLevel(), 3);
  EXPECT_STREQ(run_options.GetConfigEntry("key"), "value");
}

TEST_F(Common, TerminatesARunThatWouldNeverEnd) {
  Ort::Session session = open("loop.onnx");
  const auto count_to = [&](int64_t trips) {
    return elements_of(run(session, tensor<int64_t>({}, {trips})));
  };
  auto endless =
      std::async(std::launch::async, [&] { return failure_of([&] { count_to(INT64_MAX); }); });
  EXPECT_EQ(endless.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
  run_options.SetTerminate();
  EXPECT_EQ(endless.get().code, ORT_FAIL);
  EXPECT_EQ(failure_of([&] { count_to(1); }).code, ORT_FAIL);
  run_options.UnsetTerminate();
  EXPECT_THAT(count_to(3), ElementsAre(3));
}

TEST_F(Common, ProfilesOnlyIfAsked) {
  options.EnableProfiling("common");
  Ort::Session session = open("double.onnx");
  EXPECT_GT(session.GetProfilingStartTimeNs(), 0);
  const std::string path = session.EndProfilingAllocated(allocator).get();
  EXPECT_THAT(path, HasSubstr("common_"));
  EXPECT_EQ(std::ifstream(path).get(), '[');
  options.DisableProfiling();
  EXPECT_STREQ(open("double.onnx").EndProfilingAllocated(allocator).get(), "");
}

}  // namespace
