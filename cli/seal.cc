#include <iostream>

#include "progress_bar.h"
#include "shared_arguments.h"

namespace kerf::cli {
namespace {

class SealCommand final : public Command {
 public:
  std::string name() const override { return "seal"; }
  std::string summary() const override {
    return "Write the digests of a model's files, and sign them";
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    key_.declare(arguments, "--key", "Sign with this private key");
    arguments.example("kerf seal model.onnx --key key.pem");
  }

  void run() override {
    const std::optional<std::string> key = key_.resolve();
    const SealReport report = with_progress(
        "Sealing", [&](const Progress& progress) { return seal(model_.path, key, progress); });
    std::cout << (model_.json ? to_json(report) : to_text(report));
  }

 private:
  ModelArguments model_;
  KeyArgument key_;
};

}  // namespace

std::unique_ptr<Command> seal_command() { return std::make_unique<SealCommand>(); }

}  // namespace kerf::cli
