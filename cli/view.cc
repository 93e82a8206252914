#include <iostream>

#include "progress_bar.h"
#include "shared_arguments.h"

namespace kerf::cli {
namespace {

class View final : public Command {
 public:
  std::string name() const override { return "view"; }
  std::string summary() const override { return "Draw a model or a pipeline, as one HTML page"; }

  void declare(Arguments& arguments) override {
    arguments.text("MODEL", "PATH", path_, "An ONNX model, a split's folder or its pipeline.json");
    arguments.text("-o,--output", "OUT.html", output_, "Save the page, and open no browser");
    arguments.text("--profile", "TRACE.json", profile_,
                   "Colour the nodes by their times in a trace");
    arguments.flag("--no-statistics", skips_statistics_, "Do not read the weights");
    inputs_.declare_sizes(arguments);
    secret_.declare(arguments);
    arguments.example("kerf view model.onnx");
    arguments.example("kerf bench model.onnx --profile trace.json");
    arguments.example("kerf view model.onnx --profile trace.json -o model.html");
  }

  void run() override {
    const Page page = draw();
    if (output_.empty()) {
      const std::filesystem::path opened = page.open();
      std::cout << "Opened " << printable(opened.string()) << '\n';
      return;
    }
    page.save(output_);
    std::cout << "Wrote " << printable(output_) << '\n';
  }

 private:
  Page draw() const {
    const ProgressBar bar("Drawing");
    ViewOptions options{
        .profile = profile_, .has_statistics = !skips_statistics_, .trust = secret_.resolve()};
    options.samples =
        inputs_.resolve([&] { return Pipeline::open(path_, {.trust = options.trust}); });
    // By its path, so that a model which is too faulty to be opened is still drawn.
    return view(std::filesystem::path(path_), options);
  }

  std::string path_;
  std::string output_;
  std::string profile_;
  bool skips_statistics_ = false;
  InputArguments inputs_;
  SecretArgument secret_;
};

}  // namespace

std::unique_ptr<Command> view_command() { return std::make_unique<View>(); }

}  // namespace kerf::cli
