#include "base/fail.h"
#include "base/mutex.h"
#include "base/stop.h"
#include "base/text.h"
#include "format/onnx_writer.h"
#include "ops/versions.h"
#include "providers/catalog.h"
#include "providers/onnxruntime/backend.h"
#include "providers/onnxruntime/piece_model.h"
#include "providers/onnxruntime/piece_session.h"

namespace kerf::onnxruntime {
namespace {

/// About 50 microseconds for a call, and copies at the speed of a bus to a device.
constexpr Provider::Handover kHandover = {.flops_per_call = 5e6, .flops_per_byte = 10};

class Bridge final : public Delegate {
 public:
  explicit Bridge(ProviderSettings& settings)
      : Delegate(settings, kHandover), library_(settings), backend_(library_, settings) {
    while (opset_ > oldest_opset() && !refusal_of(trivial_model(opset_)).empty()) --opset_;
    // A library has its providers whether or not their devices and drivers are there.
    library_.open_session(encode_self_contained(trivial_model(opset_)).to_string(),
                          *options_for(1));
  }

  std::unique_ptr<Executable> build(const Graph& graph) const override {
    ModelDefinition model = model_of_piece(graph, opset_);
    const std::scoped_lock lock(turn_);
    // From a piece's second shape on, one session serves them all, and so one copy of the weights.
    std::vector<Tensor> constants;
    if (backend_.takes_open_sizes()) {
      Particulars& first = first_particulars_[join(names_of(graph.outputs()), " ")];
      if (first.empty()) {
        first = particulars_of(model.graph);
      } else {
        constants = generalize(model.graph, first);
      }
    }
    return piece_runner(library_, graph, model.graph, std::move(constants), session_for(model));
  }

  /// Providers find their integer layers by these nodes.
  bool keeps(const Node& node) const override {
    return node.is("DequantizeLinear") && refusal_of(node).empty();
  }

 private:
  std::string judge(const Node& node) const override {
    for (const std::span<Value* const> values : {node.inputs(), node.outputs()}) {
      for (const Value* value : values) {
        if (value && bit_width(value->facts.type) < 8 && !is_constant(*value))
          return "only weights may be narrower than a byte";
      }
    }
    return refusal_of(node);
  }

  Owned<OrtSessionOptions> options_for(size_t thread_count) const {
    Owned<OrtSessionOptions> options = library_.session_options(thread_count);
    backend_.append_to(*options);
    return options;
  }

  std::shared_ptr<OrtSession> session_for(ModelDefinition& model) const {
    const std::string message = message_of(model);
    std::string key = message;
    for (const Value& value : model.graph.values()) {
      if (value.initializer && value.initializer->byte_size() >= kSmallestExternal)
        key.append(value.initializer->identity()).append("\n");
    }
    std::erase_if(sessions_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<OrtSession> session = sessions_[key].lock();
    if (!session)
      sessions_[key] = session =
          open_with_weights(library_, model, message, *options_for(threads()));
    return session;
  }

  std::string refusal_of(const Node& node) const {
    try {
      return refusal_of(model_of_node(node, opset_));
    } catch (const Error&) {
      Stop::rethrow();
      return fmt::format("it cannot be expressed in opset {}, the library's newest", opset_);
    }
  }

  /// Why the library's CPU provider does not open a model, or nothing. That one takes whatever the
  /// backend leaves of a piece, and the C API has no other way to ask for its operators and types.
  std::string refusal_of(const ModelDefinition& model) const {
    const std::string message = encode_self_contained(model).to_string();
    const std::scoped_lock lock(turn_);
    if (const auto found = refusals_.find(message); found != refusals_.end()) return found->second;
    std::string refusal;
    try {
      const Owned<OrtSessionOptions> options = library_.session_options(1);
      library_.check(library_->SetSessionGraphOptimizationLevel(options.get(), ORT_DISABLE_ALL));
      library_.open_session(message, *options);
    } catch (const Error& error) {
      refusal = error.what();
    }
    return refusals_[message] = refusal;
  }

  Library library_;
  Backend backend_;
  /// The newest that the library knows.
  int64_t opset_ = newest_opset();
  /// Guards all that follows.
  mutable Turn turn_;
  mutable std::map<std::string, std::string> refusals_;
  /// By the names of a piece's outputs. If two pieces have the same, they only run slower.
  mutable std::map<std::string, Particulars> first_particulars_;
  /// By their models and weights.
  mutable std::map<std::string, std::weak_ptr<OrtSession>> sessions_;
};

}  // namespace
}  // namespace kerf::onnxruntime

namespace kerf {

std::unique_ptr<Provider> open_onnxruntime(ProviderSettings& settings) {
  return std::make_unique<onnxruntime::Bridge>(settings);
}

}  // namespace kerf
