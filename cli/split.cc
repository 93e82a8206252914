#include <algorithm>
#include <charconv>
#include <iostream>

#include "cut_arguments.h"
#include "progress_bar.h"

namespace kerf::cli {
namespace {

/// Reads "1", "stage1" or "stage1.onnx".
int parse_stage(std::string_view text) {
  std::string_view digits = text;
  if (digits.starts_with("stage")) digits.remove_prefix(5);
  if (digits.ends_with(".onnx")) digits.remove_suffix(5);
  int number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || stop != digits.data() + digits.size())
    fail_on_usage("--fp16 has '" + std::string(text) + "'; give stages from 1 up, or all");
  return number;
}

/// The items of the lists, which people also write with spaces after the commas.
std::vector<std::string> words_in(const std::vector<std::string>& lists) {
  std::vector<std::string> words = split_lists(lists);
  for (std::string& word : words) std::erase(word, ' ');
  return words;
}

class SplitCommand final : public Command {
 public:
  std::string name() const override { return "split"; }
  std::string summary() const override { return "Cut a model into stages, and verify them"; }

  void declare(Arguments& arguments) override {
    arguments.text("MODEL", "PATH", path_, "An ONNX model");
    arguments.text("-o,--output", "DIR", folder_, "The folder for the stages and pipeline.json");
    arguments.integer("--parts", parts_, 1, "Cut into this many even stages");
    arguments.text("--balance,--by", "compute|weights|depth", balance_,
                   "What those have equally much of (default compute)");
    arguments.texts("--at", "NAME,...", names_, "Cut after these tensors, nodes or patterns");
    arguments.texts("--by-op", "OP,...", by_op_, "Start a stage at each run of one of these");
    arguments.texts("--supported-ops", "OP,...", supported_,
                    "Alternate between an accelerator with these operators and the host");
    arguments.texts("--memory", "SIZE,...", memory_,
                    "The fewest stages that each run within SIZE, or one for each size");
    arguments.texts("--fp16", "STAGE,...", fp16_, "Make these stages float16: 1, 2... or all");
    arguments.flag("--optimize", optimizes_, "Simplify each stage");
    output_shapes_.declare(arguments);
    arguments.flag("--dry-run", is_dry_run_,
                   "Show the stages, their memory and the best cut points, and write nothing");
    verify_.declare(arguments);
    secret_.declare(arguments);
    arguments.flag("--json", json_, "Print JSON");
    arguments.example("kerf split model.onnx --parts 3 -o stages");
    arguments.example("kerf split model.onnx --at '/backbone/*' --fp16 1 -o stages");
    arguments.example("kerf split model.onnx --memory 64MB --dry-run");
  }

  void run() override {
    const int strategies = parts_.has_value() + !names_.empty() + !by_op_.empty() +
                           !supported_.empty() + !memory_.empty();
    if (strategies > 1 || (strategies == 0 && !is_dry_run_)) {
      fail_on_usage(
          "say where to cut, with one of --parts, --at, --by-op, --supported-ops and --memory");
    }
    if (folder_.empty() && !is_dry_run_) fail_on_usage("say where the stages go, with -o DIR");
    const Model model = Model::load(path_, secret_.resolve());
    const Split result = with_progress("Cutting", [&](const Progress& progress) {
      SplitOptions options = resolve(model, progress);
      // A model of one node can still be surveyed.
      if (strategies == 0) options.parts = 1;
      return split(model, options);
    });
    const std::string written = is_dry_run_ ? "" : save(result.pipeline);
    std::cout << (json_ ? to_json(result.report) : to_text(result.report));
    if (!json_ && !is_dry_run_) std::cout << "Wrote " << printable(written) << '\n';
  }

 private:
  std::string save(const Pipeline& pipeline) const {
    const ProgressBar bar("Writing");
    return pipeline.save(folder_).string();
  }

  SplitOptions resolve(const Model& model, const Progress& progress) const {
    const VerifyOptions verify = verify_.resolve(model, progress);
    SplitOptions options{.parts = parts_,
                         .at = names_in(names_, model),
                         .verify = verify.enabled && !is_dry_run_,
                         .tolerance = verify.tolerance,
                         .samples = verify.samples,
                         .threads = verify.threads,
                         .balance = parse_balance(balance_),
                         .by_op = words_in(by_op_),
                         .supported_ops = words_in(supported_),
                         .optimize = optimizes_,
                         .surveys = is_dry_run_,
                         .progress = verify.progress};
    for (const std::string& size : words_in(memory_)) options.memory.push_back(parse_size(size));
    for (const std::string& stage : words_in(fp16_)) {
      if (stage == "all") {
        options.fp16_all = true;
      } else {
        options.fp16.push_back(parse_stage(stage));
      }
    }
    options.output_shapes = output_shapes_.resolve(model, options.samples);
    return options;
  }

  std::string path_;
  std::string folder_;
  std::optional<int> parts_;
  std::string balance_ = "compute";
  std::vector<std::string> names_;
  std::vector<std::string> by_op_;
  std::vector<std::string> supported_;
  std::vector<std::string> memory_;
  std::vector<std::string> fp16_;
  OutputShapeArguments output_shapes_;
  VerifyArguments verify_;
  SecretArgument secret_;
  bool optimizes_ = false;
  bool is_dry_run_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> split_command() { return std::make_unique<SplitCommand>(); }

}  // namespace kerf::cli
