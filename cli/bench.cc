#include <iostream>

#include "shared_arguments.h"

namespace kerf::cli {
namespace {

class Bench final : public Command {
 public:
  std::string name() const override { return "bench"; }
  std::string summary() const override {
    return "Measure load time, latency, memory and the slowest layers";
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    inputs_.declare_all(arguments);
    arguments.flag("--random", is_random_,
                   "Make up the inputs that are not given, as is the default");
    arguments.integer("--runs", runs_, 1, "How many runs to time");
    arguments.real("--seconds", "SECONDS", seconds_,
                   "How long to run, if --runs is not given (default 2)");
    arguments.integer("--layers", layers_, 0,
                      "How many operators, layers and tensors to show (default 10)");
    session_.declare(arguments);
    session_.declare_stages(arguments);
    arguments.flag("--stream", streams_, "Also measure the throughput with the stages overlapped");
    arguments.example("kerf bench model.onnx --threads 2 --profile trace.json");
    arguments.example("kerf bench model.onnx --provider vulkan,xnnpack");
  }

  void run() override {
    BenchmarkOptions options{.session = session_.resolve(), .runs = runs_, .streams = streams_};
    const OpenOptions opening{options.session.checks_digests, options.session.trust};
    options.samples = inputs_.resolve([&] { return Pipeline::open(model_.path, opening); });
    options.seconds = seconds_.value_or(options.seconds);
    const BenchmarkReport report = benchmark(model_.path, options);
    print_warnings(report.warnings);
    std::cout << (model_.json ? to_json(report)
                              : to_text(report, static_cast<size_t>(layers_.value_or(10))));
  }

 private:
  ModelArguments model_;
  InputArguments inputs_;
  SessionArguments session_;
  bool is_random_ = true;
  bool streams_ = false;
  std::optional<int> runs_;
  std::optional<double> seconds_;
  std::optional<int> layers_;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<Bench>(); }

}  // namespace kerf::cli
