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
    arguments.flag("--nodes", lists_nodes_, "List every node with its inferred shapes");
    inputs_.declare_sizes(arguments);
    session_.declare_engine(arguments);
    arguments.example("kerf info model.onnx --dim batch=8 --nodes");
  }

  void run() override {
    const Pipeline model = Pipeline::open(model_.path);
    const ModelSummary summary = summarize(model, {.samples = inputs_.resolve(model),
                                                   .lists_nodes = lists_nodes_,
                                                   .session = session_.resolve()});
    std::cout << (model_.json ? to_json(summary) : to_text(summary));
  }

 private:
  ModelArguments model_;
  InputArguments inputs_;
  SessionArguments session_;
  bool lists_nodes_ = false;
};

}  // namespace

std::unique_ptr<Command> info_command() { return std::make_unique<Info>(); }

}  // namespace kerf::cli
