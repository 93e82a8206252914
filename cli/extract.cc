#include "change_arguments.h"
#include "cut_arguments.h"

namespace kerf::cli {
namespace {

class ExtractCommand final : public Command {
 public:
  std::string name() const override { return "extract"; }
  std::string summary() const override { return "Take out the network between some tensors"; }

  void declare(Arguments& arguments) override {
    change_.declare(arguments);
    arguments.texts("--from", "NAME,...", from_, "The new inputs (default: the model's)");
    arguments.texts("--to", "NAME,...", to_, "The new outputs (default: the model's)");
    output_shapes_.declare(arguments);
    verify_.declare(arguments);
    arguments.example("kerf extract model.onnx --to c3,c4,c5 -o backbone.onnx");
  }

  void run() override {
    if (change_.replaces_source())
      fail_on_usage("the part would replace the whole model; choose another name");
    const Model model = change_.load();
    change_.deliver(with_progress("Extracting", [&](const Progress& progress) {
      ExtractOptions options{.from = names_in(from_, model),
                             .to = names_in(to_, model),
                             .verify = verify_.resolve(model, progress)};
      options.output_shapes = output_shapes_.resolve(model, options.verify.samples);
      return extract(model, options);
    }));
  }

 private:
  ChangeArguments change_;
  std::vector<std::string> from_;
  std::vector<std::string> to_;
  OutputShapeArguments output_shapes_;
  VerifyArguments verify_;
};

}  // namespace

std::unique_ptr<Command> extract_command() { return std::make_unique<ExtractCommand>(); }

}  // namespace kerf::cli
