#include <iostream>

#include "verify_arguments.h"

namespace kerf::cli {
namespace {

class QuantizeCommand final : public Command {
 public:
  std::string name() const override { return "quantize"; }
  std::string summary() const override {
    return "Quantize a model to 8 bits, and report its error";
  }

  void declare(Arguments& arguments) override {
    arguments.text("MODEL", "PATH", path_, "An ONNX model");
    arguments.text("-o,--output", "OUT", output_, "The file to write");
    arguments.text("--calibrate", "DIR", folder_,
                   "Fix the ranges by the sample inputs in these .npy, .npz or .pb files");
    arguments.flag("--dynamic", options_.dynamic, "Find the ranges in each run, without samples");
    arguments.texts("--keep-fp32", "NAME,...", kept_,
                    "Nodes, patterns with * and ?, or operators that stay float32");
    arguments.integer("--keep-worst", worst_, 0, "So many of the layers that lose most stay too");
    arguments.flag("--per-tensor", options_.per_tensor,
                   "One scale for a layer's weights, not one for each channel");
    arguments.flag("--full-range", options_.full_range,
                   "Finer weights, which saturate in ONNX Runtime on x86 without VNNI");
    arguments.flag("--dry-run", is_dry_run_, "Report, but write nothing");
    verify_.declare_all(arguments);
    arguments.flag("--json", json_, "Print JSON");
    arguments.example("kerf quantize resnet.onnx --calibrate samples -o int8.onnx");
    arguments.example("kerf quantize bert.onnx --dynamic -i text.npz --keep-worst 2 -o int8.onnx");
  }

  void run() override {
    if (output_.empty() && !is_dry_run_) fail_on_usage("say where the result goes, with -o OUT");
    options_.calibration_folder = folder_;
    options_.keep_fp32 = split_lists(kept_);
    options_.keep_worst = static_cast<size_t>(worst_.value_or(0));
    const Model model = Model::load(path_);
    options_.verify = verify_.resolve(model);

    const Quantized result = quantize(model, options_);
    if (!is_dry_run_) result.model.save(output_);
    print_warnings(result.report.warnings);
    std::cout << (json_ ? to_json(result.report) : to_text(result.report));
    if (!json_ && !is_dry_run_) std::cout << "Wrote " << printable(output_) << '\n';
  }

 private:
  std::string path_;
  std::string output_;
  std::string folder_;
  QuantizeOptions options_;
  std::vector<std::string> kept_;
  std::optional<int> worst_;
  VerifyArguments verify_{"Warn if an output's relative error is larger"};
  bool is_dry_run_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> quantize_command() { return std::make_unique<QuantizeCommand>(); }

}  // namespace kerf::cli
