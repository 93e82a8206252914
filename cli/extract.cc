#include <iostream>

#include "cut_arguments.h"

namespace kerf::cli {
namespace {

class ExtractCommand final : public Command {
 public:
  std::string name() const override { return "extract"; }
  std::string summary() const override { return "Take out the network between some tensors"; }

  void declare(Arguments& arguments) override {
    arguments.text("MODEL", "PATH", path_, "An ONNX model");
    arguments.text("-o,--output", "OUT", output_, "The file to write");
    arguments.texts("--from", "NAME,...", from_, "The new inputs (default: the model's)");
    arguments.texts("--to", "NAME,...", to_, "The new outputs (default: the model's)");
    output_shapes_.declare(arguments);
    verify_.declare_all(arguments);
    arguments.flag("--json", json_, "Print JSON");
    arguments.example("kerf extract model.onnx --to c3,c4,c5 -o backbone.onnx");
  }

  void run() override {
    if (output_.empty()) fail_on_usage("say where the result goes, with -o OUT");
    if (std::error_code absent; std::filesystem::equivalent(path_, output_, absent))
      fail_on_usage("the part would replace the whole model; choose another name");
    const Model model = Model::load(path_);
    ExtractOptions options{.from = names_in(from_, model),
                           .to = names_in(to_, model),
                           .verify = verify_.resolve(model)};
    options.output_shapes = output_shapes_.resolve(model, options.verify.samples);
    const ModelResult result = extract(model, options);
    result.model.save(output_);
    std::cout << (json_ ? to_json(result.report)
                        : to_text(result.report) + "Wrote " + printable(output_) + "\n");
  }

 private:
  std::string path_;
  std::string output_;
  std::vector<std::string> from_;
  std::vector<std::string> to_;
  OutputShapeArguments output_shapes_;
  VerifyArguments verify_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> extract_command() { return std::make_unique<ExtractCommand>(); }

}  // namespace kerf::cli
