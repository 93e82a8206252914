#include "change_arguments.h"

namespace kerf::cli {
namespace {

class QuantizeCommand final : public Command {
 public:
  std::string name() const override { return "quantize"; }
  std::string summary() const override {
    return "Quantize a model to 8 bits, and report its error";
  }

  void declare(Arguments& arguments) override {
    change_.declare(arguments);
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
    verify_.declare(arguments);
    arguments.example("kerf quantize resnet.onnx --calibrate samples -o int8.onnx");
    arguments.example("kerf quantize bert.onnx --dynamic -i text.npz --keep-worst 2 -o int8.onnx");
  }

  void run() override {
    options_.calibration_folder = folder_;
    options_.keep_fp32 = split_lists(kept_);
    options_.keep_worst = static_cast<size_t>(worst_.value_or(0));
    const Model model = change_.load();
    const Quantized result = with_progress("Quantizing", [&](const Progress& progress) {
      options_.verify = verify_.resolve(model, progress);
      return quantize(model, options_);
    });
    print_warnings(result.report.warnings);
    change_.deliver(result);
  }

 private:
  ChangeArguments change_;
  std::string folder_;
  QuantizeOptions options_;
  std::vector<std::string> kept_;
  std::optional<int> worst_;
  VerifyArguments verify_{"Warn if an output's relative error is larger"};
};

}  // namespace

std::unique_ptr<Command> quantize_command() { return std::make_unique<QuantizeCommand>(); }

}  // namespace kerf::cli
