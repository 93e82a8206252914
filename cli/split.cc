#include <iostream>

#include "shared_arguments.h"

namespace kerf::cli {
namespace {

class SplitCommand final : public Command {
 public:
  std::string name() const override { return "split"; }
  std::string summary() const override { return "Cut a model into stages, and verify them"; }

  void declare(Arguments& arguments) override {
    arguments.text("MODEL", "PATH", path_, "An ONNX model");
    arguments.text("-o,--output", "DIR", folder_, "The folder for the stages and pipeline.json");
    arguments.integer("--parts", options_.parts, 1, "Cut into this many stages of equal compute");
    arguments.texts("--at", "NAME,...", names_, "Cut after these tensors or nodes");
    arguments.flag("--dry-run", is_dry_run_, "Show the stages, but neither verify nor write them");
    arguments.flag("--no-verify", skips_verifying_, "Do not run the stages against the whole");
    arguments.real("--tolerance", options_.tolerance,
                   "The largest relative difference (default 1e-4)");
    inputs_.declare_all(arguments);
    arguments.integer("--threads", threads_, 0, "Threads for verifying (default: every core)");
    arguments.flag("--json", json_, "Print JSON");
  }

  void run() override {
    if (options_.parts.has_value() != names_.empty())
      fail_on_usage("say where to cut, with either --parts N or --at NAME");
    if (folder_.empty() && !is_dry_run_) fail_on_usage("say where the stages go, with -o DIR");
    const Model model = Model::load(path_);
    options_.at = split_lists(names_);
    options_.verify = !skips_verifying_ && !is_dry_run_;
    options_.samples = inputs_.resolve(model);
    options_.threads = threads_.value_or(0);

    const Split result = split(model, options_);
    const std::string written = is_dry_run_ ? "" : result.pipeline.save(folder_).string();
    std::cout << (json_ ? to_json(result.report) : to_text(result.report));
    if (!json_ && !is_dry_run_) std::cout << "Wrote " << printable(written) << '\n';
  }

 private:
  std::string path_;
  std::string folder_;
  SplitOptions options_;
  std::vector<std::string> names_;
  InputArguments inputs_;
  std::optional<int> threads_;
  bool is_dry_run_ = false;
  bool skips_verifying_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> split_command() { return std::make_unique<SplitCommand>(); }

}  // namespace kerf::cli
