// Runs a model that has the operator example.Scale, which multiplies by its attribute `factor`.
#include <iostream>

#include "kerf/kerf.h"

namespace {

std::vector<kerf::TensorInfo> infer(const std::vector<kerf::TensorInfo>& inputs,
                                    const kerf::AttributeMap& /*attributes*/) {
  return {inputs.at(0)};
}

std::vector<kerf::Tensor> compute(const std::vector<kerf::Tensor>& inputs,
                                  const kerf::AttributeMap& attributes) {
  const float factor = std::get<float>(attributes.at("factor"));
  kerf::Tensor result = inputs.at(0).clone();
  for (float& value : result.mutable_values<float>()) value *= factor;
  return {result};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "Usage: custom_operator MODEL.onnx\n";
    return 2;
  }
  try {
    kerf::register_operator(
        {.domain = "example", .name = "Scale", .infer = infer, .compute = compute});
    const kerf::Session session(argv[1]);
    const std::vector<kerf::Tensor> results =
        session.run({{"x", kerf::Tensor::of<float>({2}, {1, 2})}});
    for (const float value : results[0].values<float>()) std::cout << value << '\n';
  } catch (const kerf::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
