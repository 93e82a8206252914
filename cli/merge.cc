#include "change_arguments.h"

namespace kerf::cli {
namespace {

class MergeCommand final : public Command {
 public:
  std::string name() const override { return "merge"; }
  std::string summary() const override { return "Join a pipeline's stages into one model"; }

  void declare(Arguments& arguments) override {
    change_.declare(arguments, "PIPELINE", "A split's folder or its pipeline.json");
    verify_.declare(arguments);
    arguments.example("kerf merge stages -o model.onnx");
  }

  void run() override {
    const Pipeline pipeline = change_.open();
    change_.deliver(with_progress("Merging", [&](const Progress& progress) {
      return merge(pipeline, verify_.resolve(pipeline, progress));
    }));
  }

 private:
  ChangeArguments change_;
  VerifyArguments verify_;
};

}  // namespace

std::unique_ptr<Command> merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace kerf::cli
