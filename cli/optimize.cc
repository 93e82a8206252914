#include <iostream>

#include "verify_arguments.h"

namespace kerf::cli {
namespace {

class OptimizeCommand final : public Command {
 public:
  std::string name() const override { return "optimize"; }
  std::string summary() const override { return "Simplify a model, and verify the result"; }

  void declare(Arguments& arguments) override {
    arguments.text("MODEL", "PATH", path_, "An ONNX model");
    arguments.text("-o,--output", "OUT", output_, "The file to write, which may be MODEL");
    arguments.flag("--dry-run", is_dry_run_, "Show the changes, but write nothing");
    verify_.declare_all(arguments);
    arguments.flag("--json", json_, "Print JSON");
    arguments.example("kerf optimize model.onnx -o simpler.onnx");
  }

  void run() override {
    if (output_.empty() && !is_dry_run_) fail_on_usage("say where the result goes, with -o OUT");
    const Model model = Model::load(path_);
    const Optimized result = optimize(model, {.verify = verify_.resolve(model)});
    if (!is_dry_run_) result.model.save(output_);
    std::cout << (json_ ? to_json(result.report) : to_text(result.report));
    if (!json_ && !is_dry_run_) std::cout << "Wrote " << printable(output_) << '\n';
  }

 private:
  std::string path_;
  std::string output_;
  VerifyArguments verify_;
  bool is_dry_run_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> optimize_command() { return std::make_unique<OptimizeCommand>(); }

}  // namespace kerf::cli
