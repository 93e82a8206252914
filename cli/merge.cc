#include <iostream>

#include "verify_arguments.h"

namespace kerf::cli {
namespace {

class MergeCommand final : public Command {
 public:
  std::string name() const override { return "merge"; }
  std::string summary() const override { return "Join a pipeline's stages into one model"; }

  void declare(Arguments& arguments) override {
    arguments.text("PIPELINE", "PATH", path_, "A split's folder or its pipeline.json");
    arguments.text("-o,--output", "OUT", output_, "The file to write");
    verify_.declare_all(arguments);
    arguments.flag("--json", json_, "Print JSON");
    arguments.example("kerf merge stages -o model.onnx");
  }

  void run() override {
    if (output_.empty()) fail_on_usage("say where the result goes, with -o OUT");
    const Pipeline pipeline = Pipeline::open(path_);
    const ModelResult result = merge(pipeline, verify_.resolve(pipeline));
    result.model.save(output_);
    std::cout << (json_ ? to_json(result.report)
                        : to_text(result.report) + "Wrote " + printable(output_) + "\n");
  }

 private:
  std::string path_;
  std::string output_;
  VerifyArguments verify_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace kerf::cli
