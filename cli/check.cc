#include <iostream>

#include "progress_bar.h"
#include "shared_arguments.h"

namespace kerf::cli {
namespace {

class Check final : public Command {
 public:
  std::string name() const override { return "check"; }
  std::string summary() const override {
    return "List a model's faults, and predict whether it will run";
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    secret_.declare(arguments);
    arguments.example("kerf check model.onnx");
  }

  void run() override {
    const CheckReport report = with_progress("Checking", [&](const Progress& /*progress*/) {
      return check(model_.path, secret_.resolve());
    });
    std::cout << (model_.json ? to_json(report) : to_text(report)) << std::flush;
    if (!report.errors.empty())
      throw Error(ErrorCode::InvalidModel, "'" + model_.path + "' is not valid");
  }

 private:
  ModelArguments model_;
  SecretArgument secret_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace kerf::cli
