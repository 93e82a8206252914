#include <iostream>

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
    arguments.example("kerf view model.onnx");
    arguments.example("kerf bench model.onnx --profile trace.json");
    arguments.example("kerf view model.onnx --profile trace.json -o model.html");
  }

  void run() override {
    // A model that is too faulty to be opened can still be drawn, though not at chosen sizes.
    const SampleOptions samples =
        inputs_.is_empty() ? SampleOptions() : inputs_.resolve(Pipeline::open(path_));
    const Page page =
        view(std::filesystem::path(path_),
             {.samples = samples, .profile = profile_, .has_statistics = !skips_statistics_});
    if (output_.empty()) {
      const std::filesystem::path opened = page.open();
      std::cout << "Opened " << printable(opened.string()) << '\n';
      return;
    }
    page.save(output_);
    std::cout << "Wrote " << printable(output_) << '\n';
  }

 private:
  std::string path_;
  std::string output_;
  std::string profile_;
  bool skips_statistics_ = false;
  InputArguments inputs_;
};

}  // namespace

std::unique_ptr<Command> view_command() { return std::make_unique<View>(); }

}  // namespace kerf::cli
