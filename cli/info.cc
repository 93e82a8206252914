#include <iostream>

#include "shared_arguments.h"

namespace kerf::cli {
namespace {

class Info final : public Command {
 public:
  std::string name() const override { return "info"; }
  std::string summary() const override {
    return "Show versions, inputs, outputs, operators, weights, compute and memory";
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    arguments.flag("--nodes", lists_nodes_, "List every node with its attributes, shapes and cost");
    arguments.flag_or_text(
        "--weights", "PATTERN", weights_,
        "Statistics of all weights, or of those whose names contain PATTERN or fit its * and ?");
    inputs_.declare_sizes(arguments);
    session_.declare_engine(arguments);
    secret_.declare(arguments);
    arguments.example("kerf info model.onnx --dim batch=8 --nodes");
    arguments.example("kerf info model.onnx --weights '*attention*.bias'");
    arguments.example("kerf info model.onnx --provider vulkan,xnnpack");
  }

  void run() override {
    const Pipeline model = Pipeline::open(model_.path, {.trust = secret_.resolve()});
    const ModelSummary summary = summarize(model, {.samples = inputs_.resolve(model),
                                                   .lists_nodes = lists_nodes_,
                                                   .session = session_.resolve(),
                                                   .weights = weights_});
    print_warnings(summary.warnings);
    std::cout << (model_.json ? to_json(summary) : to_text(summary));
  }

 private:
  ModelArguments model_;
  InputArguments inputs_;
  SessionArguments session_;
  SecretArgument secret_;
  bool lists_nodes_ = false;
  std::optional<std::string> weights_;
};

}  // namespace

std::unique_ptr<Command> info_command() { return std::make_unique<Info>(); }

}  // namespace kerf::cli
