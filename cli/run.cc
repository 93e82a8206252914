#include <iostream>

#include "shared_arguments.h"

namespace kerf::cli {
namespace {

class Run final : public Command {
 public:
  std::string name() const override { return "run"; }
  std::string summary() const override { return "Run a model, and show or save its results"; }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    inputs_.declare_all(arguments);
    arguments.flag("--random", fills_in_, "Make up the inputs that are not given");
    arguments.texts("--fetch", "TENSOR,...", fetched_,
                    "Compute these tensors in place of the outputs");
    arguments.text("-o,--output", "OUT.npz", output_, "Save the results");
    session_.declare(arguments);
    arguments.example("kerf run model.onnx -i image.npy -o results.npz");
    arguments.example("kerf run model.onnx --random --memory 64MB --cache cache");
  }

  void run() override {
    const Session session(model_.path, session_.resolve());
    print_warnings(session.warnings());
    const SampleOptions samples = inputs_.resolve(session.model());
    if (!fills_in_ && samples.given.empty() && !session.inputs().empty()) {
      const TensorInfo first = session.inputs().front();
      throw Error(ErrorCode::InvalidInput,
                  "no input is given, and the model takes '" + first.name + "' as " +
                      describe(first) +
                      "; give each with -i NAME=FILE, or make them up with --random");
    }
    std::vector<std::string> names = split_lists(fetched_);
    if (names.empty()) {
      for (const TensorInfo& output : session.outputs()) names.push_back(output.name);
    }
    const std::vector<Tensor> results =
        session.run(fills_in_ ? sample_inputs(session.model(), samples) : samples.given, names);
    session.end_profiling();

    TensorMap named;
    std::vector<TensorSummary> summaries;
    for (size_t i = 0; i < results.size(); ++i) {
      named[names[i]] = results[i];
      summaries.push_back(summarize(names[i], results[i]));
    }
    if (!output_.empty()) save_tensors(named, output_);
    std::cout << (model_.json ? to_json(summaries) : to_text(summaries));
  }

 private:
  ModelArguments model_;
  InputArguments inputs_;
  SessionArguments session_;
  bool fills_in_ = false;
  std::vector<std::string> fetched_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace kerf::cli
