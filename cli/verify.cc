#include <iostream>

#include "progress_bar.h"
#include "shared_arguments.h"

namespace kerf::cli {
namespace {

class VerifyCommand final : public Command {
 public:
  std::string name() const override { return "verify"; }
  std::string summary() const override {
    return "Check a model's files against a seal or a digest";
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    key_.declare(arguments, "--public-key", "The key that must have signed the seal", "--key");
    arguments.text("--sha256", "HEX", check_.sha256, "The expected digest");
    arguments.text("--md5", "HEX", check_.md5, "The expected MD5 digest");
    arguments.example("kerf verify model.onnx --public-key key.pub.pem");
  }

  void run() override {
    check_.public_key = key_.resolve();
    const IntegrityReport report = with_progress("Verifying", [&](const Progress& progress) {
      return verify(model_.path, check_, progress);
    });
    print_warnings(report.warnings);
    std::cout << (model_.json ? to_json(report) : to_text(report));
  }

 private:
  ModelArguments model_;
  KeyArgument key_;
  SealCheck check_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace kerf::cli
