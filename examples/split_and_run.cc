// Cuts a model in two, saves the stages, and runs them on random inputs.
#include <iostream>

#include "kerf/kerf.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: split_and_run MODEL.onnx FOLDER\n";
    return 2;
  }
  try {
    const kerf::Model model = kerf::Model::load(argv[1]);
    const kerf::Split split = kerf::split(model, {.parts = 2});
    std::cout << kerf::to_text(split.report);

    const kerf::Session session(split.pipeline.save(argv[2]), {.threads = 2});
    for (const kerf::Tensor& result : session.run(kerf::sample_inputs(model))) {
      std::cout << "Result: " << kerf::format_shape(result.shape()) << '\n';
    }
  } catch (const kerf::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
