#pragma once

#include <gmock/gmock.h>
#include <onnxruntime_cxx_api.h>

#include <string>
#include <vector>

using Floats = std::vector<float>;
using Sizes = std::vector<int64_t>;
using Strings = std::vector<std::string>;

/// The models that test_drop_in.py makes lie in the working folder.
class Client : public testing::Test {
 protected:
  struct Failure {
    OrtErrorCode code = ORT_OK;
    std::string message;
  };

  Ort::Session open(const char* model) { return {environment, model, options}; }

  template <typename Element>
  Ort::Value tensor(const Sizes& shape, const std::vector<Element>& elements) {
    Ort::Value value = Ort::Value::CreateTensor<Element>(allocator, shape.data(), shape.size());
    std::copy(elements.begin(), elements.end(), value.GetTensorMutableData<Element>());
    return value;
  }

  Ort::Value borrow(Floats& elements, const Sizes& shape) {
    return Ort::Value::CreateTensor(cpu, elements.data(), elements.size(), shape.data(),
                                    shape.size());
  }

  Ort::Value blank(const Sizes& shape, ONNXTensorElementDataType type) {
    return Ort::Value::CreateTensor(allocator, shape.data(), shape.size(), type);
  }

  /// Every model takes `x`.
  Ort::Value run(Ort::Session& session, const Ort::Value& x, const char* output = "y") {
    const char* input = "x";
    return std::move(session.Run(run_options, &input, &x, 1, &output, 1).front());
  }

  static Sizes shape_of(const Ort::Value& value) {
    return value.GetTensorTypeAndShapeInfo().GetShape();
  }

  template <typename Element = float>
  static std::vector<Element> elements_of(const Ort::Value& value) {
    const auto* elements = value.GetTensorData<Element>();
    return {elements, elements + value.GetTensorTypeAndShapeInfo().GetElementCount()};
  }

  template <typename Call>
  static Failure failure_of(const Call& call) {
    try {
      call();
    } catch (const Ort::Exception& error) {
      return {error.GetOrtErrorCode(), error.what()};
    }
    return {};
  }

  static Failure failure_of(OrtStatus* status) {
    return failure_of([&] { Ort::ThrowOnError(status); });
  }

  static void record(void* lines, OrtLoggingLevel /*severity*/, const char* /*category*/,
                     const char* id, const char* /*place*/, const char* message) {
    static_cast<Strings*>(lines)->push_back(std::string(id) + ": " + message);
  }

  const OrtApi& api = Ort::GetApi();
  Strings log;
  Ort::Env environment{ORT_LOGGING_LEVEL_WARNING, "test", record, &log};
  Ort::SessionOptions options;
  Ort::RunOptions run_options;
  Ort::AllocatorWithDefaultOptions allocator;
  Ort::MemoryInfo cpu = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
};
