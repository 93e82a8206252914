#include <iostream>

#include "progress_bar.h"
#include "shared_arguments.h"

namespace kerf::cli {
namespace {

/// For each list, so that the whole report fits a few screens.
constexpr size_t kMostRowsOnTerminal = 20;

class Diff final : public Command {
 public:
  std::string name() const override { return "diff"; }
  std::string summary() const override {
    return "Show the nodes, attributes, shapes and weights in which two models differ";
  }

  void declare(Arguments& arguments) override {
    arguments.text("A", "PATH", first_,
                   "The old one: a model, a split's folder or its pipeline.json");
    arguments.text("B", "PATH", second_, "The new one, likewise");
    arguments.text("-o,--output", "OUT.html", output_, "Also draw the differences, as one page");
    arguments.flag("--all", shows_all_, "Do not shorten long lists on a terminal");
    arguments.flag("--exit-code", fails_on_difference_,
                   "Exit with 1 if the structure or the weights differ");
    first_secret_.declare(arguments);
    second_secret_.declare_second(arguments);
    arguments.flag("--json", json_, "Print JSON");
    arguments.example("kerf diff model.onnx optimized.onnx");
    arguments.example("kerf diff model.onnx stages --exit-code");
  }

  void run() override {
    const Pipeline first = Pipeline::open(first_, {.trust = first_secret_.resolve()});
    const Pipeline second = Pipeline::open(second_, {.trust = second_secret_.resolve()});
    const DiffReport report = find_differences(first, second);
    const bool is_shortened = !shows_all_ && TextWidth::current() > 0;
    std::cout << (json_ ? to_json(report)
                        : to_text(report, is_shortened ? kMostRowsOnTerminal : SIZE_MAX))
              << std::flush;
    if (fails_on_difference_ && !(report.same_structure && report.same_weights))
      throw Error(ErrorCode::Mismatch, "the models differ");
  }

 private:
  /// Also saves the page, if one is asked for.
  DiffReport find_differences(const Pipeline& first, const Pipeline& second) const {
    const ProgressBar bar("Comparing");
    if (output_.empty()) return diff(first, second);
    DiffView drawn = view_diff(first, second);
    drawn.page.save(output_);
    return std::move(drawn.report);
  }

  std::string first_;
  std::string second_;
  std::string output_;
  SecretArgument first_secret_;
  SecretArgument second_secret_;
  bool shows_all_ = false;
  bool fails_on_difference_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<Diff>(); }

}  // namespace kerf::cli
