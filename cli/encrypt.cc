#include <iostream>

#include "progress_bar.h"
#include "shared_arguments.h"

namespace kerf::cli {
namespace {

/// The two directions take the same arguments.
class CipherCommand final : public Command {
 public:
  explicit CipherCommand(bool encrypts) : encrypts_(encrypts) {}

  std::string name() const override { return encrypts_ ? "encrypt" : "decrypt"; }
  std::string summary() const override {
    return encrypts_ ? "Put a model or a pipeline into one encrypted file"
                     : "Restore the files of an encrypted model or pipeline";
  }

  void declare(Arguments& arguments) override {
    arguments.text("MODEL", "PATH", path_,
                   encrypts_ ? "An ONNX model or a split's folder" : "An encrypted file");
    arguments.text("-o,--output", "OUT", output_,
                   encrypts_ ? "The file to write" : "The model's file, or the pipeline's folder");
    key_.declare(arguments, "--key", "A key or a passphrase (default: the variable KERF_KEY)");
    arguments.example(encrypts_ ? "kerf encrypt model.onnx --key model.key -o model.enc"
                                : "kerf decrypt model.enc --key model.key -o model.onnx");
  }

  void run() override {
    if (output_.empty()) fail_on_usage("say where the result goes, with -o OUT");
    const std::optional<std::string> key = key_.resolve();
    with_progress(encrypts_ ? "Encrypting" : "Decrypting", [&](const Progress& progress) {
      if (encrypts_) {
        encrypt(path_, output_, key, progress);
      } else {
        decrypt(path_, output_, key, progress);
      }
    });
    std::cout << "Wrote " << printable(output_) << '\n';
  }

 private:
  bool encrypts_;
  std::string path_;
  std::string output_;
  KeyArgument key_;
};

}  // namespace

std::unique_ptr<Command> encrypt_command() { return std::make_unique<CipherCommand>(true); }
std::unique_ptr<Command> decrypt_command() { return std::make_unique<CipherCommand>(false); }

}  // namespace kerf::cli
