#include <iostream>

#include "progress_bar.h"
#include "shared_arguments.h"

namespace kerf::cli {
namespace {

/// The tensors of arguments of the form [NAME=]FILE. Nameless ones are numbered in their order.
TensorMap load_expected(const std::vector<std::string>& arguments) {
  TensorMap expected;
  size_t nameless = 0;
  for (const std::string& argument : arguments) {
    const size_t sign = std::filesystem::exists(argument) ? std::string::npos : argument.rfind('=');
    const bool is_named = sign != std::string::npos;
    const TensorMap tensors = load_tensors(is_named ? argument.substr(sign + 1) : argument);
    if (is_named && tensors.size() != 1)
      fail_on_usage("'" + argument + "' names a file of several tensors; give the file alone");
    for (const auto& [stored_name, tensor] : tensors) {
      std::string name = is_named ? argument.substr(0, sign) : stored_name;
      if (name.empty()) name = "arr_" + std::to_string(nameless++);
      if (!expected.emplace(name, tensor).second)
        fail_on_usage("'" + name + "' is expected twice; give it once");
    }
  }
  return expected;
}

class CompareCommand final : public Command {
 public:
  std::string name() const override { return "compare"; }
  std::string summary() const override {
    return "Run two models on the same inputs, and find where they differ";
  }

  void declare(Arguments& arguments) override {
    arguments.text("A", "PATH", first_,
                   "The reference: a model, a split's folder or its pipeline.json");
    arguments.optional_text("B", "PATH", second_, "What to hold against it (default: A again)");
    arguments.texts("--expect", "[NAME=]FILE", expected_,
                    "In place of B: A's expected results, from a .npy, .npz or .pb file");
    arguments.real("--tolerance", "X", options_.tolerance,
                   "The largest relative difference (default 1e-4, and 1e-2 for float16)");
    arguments.flag("--outputs-only", skips_search_,
                   "Do not look for the first tensor that differs");
    inputs_.declare_all(arguments);
    arguments.flag("--random", is_random_,
                   "Make up the inputs that are not given, as is the default");
    session_.declare(arguments);
    arguments.texts("--b-provider", "NAME,...", second_providers_, "Other providers for B");
    arguments.text("--b-opt-level", "none|basic|all", second_level_, "Another level for B");
    arguments.integer("--b-threads", second_threads_, 0, "Other threads for B");
    arguments.text("--b-memory", "SIZE", second_memory_, "Another memory budget for B");
    arguments.text("--b-precision", "fp32|bf16", second_precision_, "Another precision for B");
    second_secret_.declare_second(arguments);
    arguments.flag("--json", json_, "Print JSON");
    arguments.example("kerf compare model.onnx half.onnx");
    arguments.example("kerf compare model.onnx -i image.npy --expect from_pytorch.npz");
    arguments.example("kerf compare model.onnx --opt-level none --b-opt-level all");
  }

  void run() override {
    const bool has_second = !second_.empty() || !second_providers_.empty() ||
                            !second_level_.empty() || second_threads_ || !second_memory_.empty() ||
                            !second_precision_.empty();
    if (has_second != expected_.empty()) {
      fail_on_usage(
          "say what to compare with: either a second model or --b- options, or --expect FILE");
    }
    options_.session = session_.resolve();
    options_.second_session = second_session();
    options_.searches_inside = !skips_search_;
    const Pipeline first = Pipeline::open(first_, {.trust = options_.session.trust});
    options_.samples = inputs_.resolve(first);
    const Pipeline second =
        second_.empty() ? first : Pipeline::open(second_, {.trust = second_secret_.resolve()});

    const CompareReport report = with_progress("Comparing", [&](const Progress& /*progress*/) {
      return has_second ? compare(first, second, options_)
                        : compare(first, load_expected(expected_), options_);
    });
    print_warnings(report.warnings);
    std::cout << (json_ ? to_json(report) : to_text(report)) << std::flush;
    if (!report.agree) throw Error(ErrorCode::Mismatch, "the results differ");
  }

 private:
  SessionOptions second_session() const {
    SessionOptions options = options_.session;
    if (!second_providers_.empty()) options.providers = split_lists(second_providers_);
    if (!second_level_.empty()) options.optimization = parse_level(second_level_);
    if (second_threads_) options.threads = *second_threads_;
    if (!second_memory_.empty()) options.memory_budget = parse_size(second_memory_);
    if (!second_precision_.empty()) options.precision = parse_precision(second_precision_);
    return options;
  }

  std::string first_;
  std::string second_;
  std::vector<std::string> expected_;
  CompareOptions options_;
  InputArguments inputs_;
  SessionArguments session_;
  std::vector<std::string> second_providers_;
  std::string second_level_;
  std::optional<int> second_threads_;
  std::string second_memory_;
  std::string second_precision_;
  SecretArgument second_secret_;
  bool is_random_ = true;
  bool skips_search_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace kerf::cli
