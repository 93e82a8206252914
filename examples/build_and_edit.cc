// Builds a small model, and then an edited copy of it while a session runs the first.
#include <iostream>

#include "kerf/kerf.h"

int main() try {
  kerf::ModelEditor editor;
  editor.add_input({"x", kerf::ElementType::Float32, {{{{}, "batch"}, {2, ""}}}});
  editor.set_initializer("weight", kerf::Tensor::of<float>({2, 2}, {1, 0, 0, -1}));
  editor.add_node({.op_type = "MatMul", .inputs = {"x", "weight"}, .outputs = {"product"}});
  editor.add_node({.op_type = "Relu", .inputs = {"product"}, .outputs = {"y"}, .name = "activate"});
  editor.add_output("y");
  const kerf::Model model = editor.build();
  const kerf::Session first(model);

  kerf::ModelEditor copy(model);
  copy.replace_node("activate", {.op_type = "LeakyRelu", .attributes = {{"alpha", 0.5F}}});
  copy.set_metadata("activation", "leaky");
  const kerf::Session second(copy.build());

  const kerf::TensorMap inputs = {{"x", kerf::Tensor::of<float>({1, 2}, {3, 4})}};
  for (const kerf::Session* session : {&first, &second}) {
    const kerf::Tensor y = session->run(inputs, {"y"})[0];
    std::cout << y.values<float>()[0] << ' ' << y.values<float>()[1] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
