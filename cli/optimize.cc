#include "change_arguments.h"

namespace kerf::cli {
namespace {

class OptimizeCommand final : public Command {
 public:
  std::string name() const override { return "optimize"; }
  std::string summary() const override { return "Simplify a model, and verify the result"; }

  void declare(Arguments& arguments) override {
    change_.declare(arguments);
    verify_.declare(arguments);
    arguments.example("kerf optimize model.onnx -o simpler.onnx");
  }

  void run() override {
    const Model model = change_.load();
    change_.deliver(with_progress("Optimizing", [&](const Progress& progress) {
      return optimize(model, {.verify = verify_.resolve(model, progress)});
    }));
  }

 private:
  ChangeArguments change_;
  VerifyArguments verify_;
};

}  // namespace

std::unique_ptr<Command> optimize_command() { return std::make_unique<OptimizeCommand>(); }

}  // namespace kerf::cli
