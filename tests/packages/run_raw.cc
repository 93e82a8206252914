// Runs a model on the floats in input.raw, and writes its result to output.raw. It uses only what
// the run-only library has.
#include <kerf/error.h>
#include <kerf/session.h>

#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "Usage: run_raw MODEL [--budget | --profile | --save | --sha256 DIGEST]\n";
    return 2;
  }
  const std::string option = argc > 2 ? argv[2] : "";
  kerf::SessionOptions options{.enable_profiling = option == "--profile",
                               .profile_file = "profile.json"};
  if (option == "--budget") options.memory_budget = size_t{48} << 20;
  if (option == "--save") options.optimized_model_filepath = "optimized.onnx";
  if (option == "--sha256" && argc > 3) options.trust.sha256 = argv[3];
  try {
    const kerf::Session session(std::filesystem::path(argv[1]), options);
    kerf::Tensor image(kerf::ElementType::Float32, {1, 3, 640, 640});
    std::ifstream("input.raw", std::ios::binary)
        .read(static_cast<char*>(image.mutable_data()), std::streamsize(image.byte_size()));
    const kerf::Tensor result = session.run({{"images", image}}).at(0);
    std::ofstream("output.raw", std::ios::binary)
        .write(static_cast<const char*>(result.data()), std::streamsize(result.byte_size()));
  } catch (const kerf::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
