#include <iostream>

#include "shared_arguments.h"

namespace kerf::cli {
namespace {

class KeygenCommand final : public Command {
 public:
  std::string name() const override { return "keygen"; }
  std::string summary() const override { return "Make a key to sign or to encrypt with"; }

  void declare(Arguments& arguments) override {
    arguments.optional_text("FILE,-o,--output", "PATH", path_, "The private key's new file");
    arguments.flag("--secret", is_secret_, "Make a key to encrypt with, and no pair to sign with");
    arguments.example("kerf keygen -o key.pem");
    arguments.example("kerf keygen --secret -o model.key");
  }

  void run() override {
    if (path_.empty()) fail_on_usage("say where the key goes, with -o PATH");
    if (is_secret_) {
      generate_secret_key(path_);
      std::cout << "Wrote the secret key " << printable(path_) << '\n';
      return;
    }
    const std::string public_path = generate_signing_key(path_).string();
    std::cout << "Wrote the private key " << printable(path_) << " and the public key "
              << printable(public_path) << '\n';
  }

 private:
  std::string path_;
  bool is_secret_ = false;
};

}  // namespace

std::unique_ptr<Command> keygen_command() { return std::make_unique<KeygenCommand>(); }

}  // namespace kerf::cli
