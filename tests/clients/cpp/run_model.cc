// A program for ONNX Runtime that knows nothing of Kerf. See test_drop_in_clients.py for its usage.
#include <onnxruntime_cxx_api.h>

#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace {

Ort::Value read_input(std::istream& words, const std::string& path) {
  std::string type;
  words >> type;
  std::vector<int64_t> shape;
  for (int64_t size = 0; words >> size;) shape.push_back(size);
  Ort::Value value = Ort::Value::CreateTensor(
      Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size(),
      type == "int64" ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  std::ifstream(path, std::ios::binary)
      .read(static_cast<char*>(value.GetTensorMutableRawData()), value.GetTensorSizeInBytes());
  return value;
}

void run(const std::string& model, const std::string& folder, int threads, int level) {
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR, "client");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(threads)
      .SetGraphOptimizationLevel(static_cast<GraphOptimizationLevel>(level))
      .EnableProfiling((folder + "/profile").c_str())
      .SetOptimizedModelFilePath((folder + "/optimized.onnx").c_str());
  Ort::Session session(environment, model.c_str(), options);

  for (size_t i = 0; i < session.GetInputCount(); ++i) {
    const Ort::TypeInfo type = session.GetInputTypeInfo(i);
    const auto tensor = type.GetTensorTypeAndShapeInfo();
    std::cout << "input " << session.GetInputNames()[i] << " " << tensor.GetElementType();
    for (const int64_t size : tensor.GetShape()) std::cout << " " << size;
    for (const char* name : tensor.GetSymbolicDimensions()) std::cout << " '" << name << "'";
    std::cout << "\n";
  }

  std::vector<std::string> input_names;
  std::vector<Ort::Value> inputs;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    words >> input_names.emplace_back();
    inputs.push_back(read_input(words, folder + "/" + input_names.back() + ".in"));
  }
  const std::vector<std::string> output_names = session.GetOutputNames();
  const auto pointers_to = [](const std::vector<std::string>& names) {
    std::vector<const char*> pointers;
    for (const std::string& name : names) pointers.push_back(name.c_str());
    return pointers;
  };
  const std::vector<Ort::Value> outputs =
      session.Run(Ort::RunOptions(), pointers_to(input_names).data(), inputs.data(), inputs.size(),
                  pointers_to(output_names).data(), output_names.size());

  for (size_t i = 0; i < outputs.size(); ++i) {
    std::cout << "output " << output_names[i];
    for (const int64_t size : outputs[i].GetTensorTypeAndShapeInfo().GetShape())
      std::cout << " " << size;
    std::cout << "\n";
    std::ofstream(folder + "/" + output_names[i] + ".out", std::ios::binary)
        .write(static_cast<const char*>(outputs[i].GetTensorRawData()),
               outputs[i].GetTensorSizeInBytes());
  }
  session.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions());
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3 && count != 5) throw std::runtime_error("give MODEL FOLDER [THREADS LEVEL]");
  run(arguments[1], arguments[2], count == 5 ? std::stoi(arguments[3]) : 2,
      count == 5 ? std::stoi(arguments[4]) : ORT_ENABLE_ALL);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
