#include <utility>

#include "change_arguments.h"

namespace kerf::cli {
namespace {

class ConvertCommand final : public Command {
 public:
  std::string name() const override { return "convert"; }
  std::string summary() const override {
    return "Change a model's opset, precision, sizes or storage, and verify the result";
  }

  void declare(Arguments& arguments) override {
    change_.declare(arguments);
    arguments.integer("--opset", opset_, 1, "Move to this opset, up or down");
    arguments.flag("--fp16", options_.fp16, "Compute in float16 wherever that is safe");
    arguments.flag("--fp16-io", options_.fp16_io, "The same, with float16 inputs and outputs");
    arguments.texts("--keep-fp32", "NAME,...", kept_,
                    "Nodes, patterns with * and ?, or operators that stay float32");
    arguments.texts("--dynamic", "[NAME:]AXIS=LABEL,...", dynamic_,
                    "Let an axis of an input, or of all, take any size, as in images:0=batch");
    arguments.flag("--replace-resize", options_.replace_resize,
                   "Use ConvTranspose or DepthToSpace for Resize, where that is exact");
    arguments.flag("--infer-shapes", options_.infer_shapes, "Declare every inner tensor's shape");
    arguments.flag("--external-data", moves_weights_out_, "Put the weights into OUT.data");
    arguments.flag("--embed-data,--no-external-data", moves_weights_in_,
                   "Put all the weights inside the model");
    arguments.texts("--meta", "KEY=VALUE", metadata_, "Set an entry of the metadata");
    verify_.declare(arguments);
    arguments.example("kerf convert model.onnx --opset 11 --fp16 -o small.onnx");
    arguments.example("kerf convert model.onnx -o small.onnx --shape images=1x3x320x320");
    arguments.example("kerf convert model.onnx -o any.onnx --dynamic images:0=batch --meta by=me");
  }

  void run() override {
    if (moves_weights_out_ && moves_weights_in_)
      fail_on_usage("give either --external-data or --embed-data");
    if (moves_weights_out_ || moves_weights_in_) options_.external_data = moves_weights_out_;
    options_.opset = opset_;
    options_.keep_fp32 = split_lists(kept_);
    for (const std::string& axis : split_lists(dynamic_))
      options_.dynamic.push_back(parse_dynamic_axis(axis));
    for (const std::string& entry : metadata_) {
      const size_t sign = entry.find('=');
      if (sign == std::string::npos)
        fail_on_usage("--meta is '" + entry + "'; write it as KEY=VALUE");
      options_.metadata[entry.substr(0, sign)] = entry.substr(sign + 1);
    }
    const Model model = change_.load();
    change_.deliver(with_progress("Converting", [&](const Progress& progress) {
      options_.verify = verify_.resolve(model, progress);
      // Here --shape changes the model, and not only what it is tried with.
      options_.shapes = std::exchange(options_.verify.samples.shapes, {});
      return convert(model, options_);
    }));
  }

 private:
  ChangeArguments change_;
  ConvertOptions options_;
  std::optional<int> opset_;
  std::vector<std::string> kept_;
  std::vector<std::string> dynamic_;
  std::vector<std::string> metadata_;
  VerifyArguments verify_;
  bool moves_weights_out_ = false;
  bool moves_weights_in_ = false;
};

}  // namespace

std::unique_ptr<Command> convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace kerf::cli
