#include "providers/delegate/sized_piece.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "base/stop.h"
#include "graph/edit.h"
#include "graph/extract.h"
#include "passes/cost.h"
#include "passes/infer.h"
#include "passes/recipes.h"

namespace kerf {
namespace {

/// Infers each node, and replaces it by its results if those are now the same in every run.
void infer_and_fold(Graph& graph, const Delegate& delegate) {
  for (auto position = graph.begin(); position != graph.end();) {
    infer_node(*position, Hints::Ignored);
    const Value* first = position->output();
    const bool is_kept = first && !first->is_output() && delegate.keeps(*position);
    const std::vector<WeightPtr> results = recipes::constant_results(*position);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!position->output(i)) continue;
      position->output(i)->facts = Facts::of(results[i]);
      if (!is_kept) position->output(i)->initializer = results[i];
    }
    position = results.empty() || is_kept ? std::next(position) : graph.erase(*position);
  }
}

TraceLabelPtr copy_label(std::string_view direction, std::string_view provider,
                         std::span<Value* const> values) {
  double bytes = 0;
  for (const Value* value : values) bytes += tensor_bytes(value->facts).value();
  return std::make_shared<const TraceLabel>(TraceLabel{
      .category = "Copy",
      .name = fmt::format("copy {} {}", direction, provider),
      .details = {
          {"provider", std::string(provider)}, {"tensors", names_of(values)}, {"bytes", bytes}}});
}

void record_as(const TraceLabelPtr& label, FunctionRef<void()> work) {
  Trace* trace = Trace::current();
  const auto start = trace ? Trace::Clock::now() : Trace::Clock::time_point();
  work();
  if (trace) trace->add_span(label, {start, Trace::Clock::now()});
}

void copy_elements(const Tensor& tensor, void* target) {
  if (tensor.byte_size() > 0) std::memcpy(target, tensor.data(), tensor.byte_size());
}

}  // namespace

SizedPiece::SizedPiece(std::shared_ptr<const Delegate> delegate, const Graph& piece,
                       std::span<const Facts> inputs)
    : delegate_(std::move(delegate)) {
  Graph whole = copy_of(piece);
  seed_facts(whole);
  for (size_t i = 0; i < inputs.size(); ++i) {
    whole.inputs()[i]->facts = inputs[i];
    whole.inputs()[i]->initializer = inputs[i].constant;
  }
  infer_and_fold(whole, *delegate_);

  std::vector<Value*> outputs;
  for (Value* output : whole.outputs()) {
    if (!output->facts.shape())
      fail(ErrorCode::Unsupported, "the shape of {} is not known", quote(output->name()));
    if (output->producer()) {
      outputs.push_back(output);
      output_positions_.push_back(results_.size());
    }
    results_.push_back(output->facts);
  }
  const std::vector<const Node*> nodes = nodes_between(whole, {}, outputs);
  std::unordered_set<const Value*> is_read;
  for (const Node* node : nodes) is_read.insert(node->inputs().begin(), node->inputs().end());
  std::vector<Value*> data;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].constant || !is_read.contains(whole.inputs()[i])) continue;
    data.push_back(whole.inputs()[i]);
    input_positions_.push_back(i);
  }
  graph_ = extract(nodes, data, outputs);

  for (const Node& node : graph_.nodes()) flops_ += node_flops(node);
  send_label_ = copy_label("to", delegate_->name(), data);
  receive_label_ = copy_label("from", delegate_->name(), outputs);
  inputs_.resize(data.size());
  outputs_.resize(outputs.size());
}

SizedPiece::~SizedPiece() {
  // NOLINTNEXTLINE(bugprone-unused-return-value): it would wait for the parent's threads.
  if (delegate_->is_inherited()) executable_.release();
}

void SizedPiece::run(const Buffers& buffers) const {
  for (size_t i = 0; i < results_.size(); ++i) {
    if (results_[i].constant) copy_elements(results_[i].constant->values(), buffers.out(i));
  }
  if (output_positions_.empty()) return;

  const std::scoped_lock turn(turn_);
  for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i] = buffers.in(input_positions_[i]);
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i] = buffers.out(output_positions_[i]);
  Team& team = buffers.team();
  if (is_buildable_ && (!executable_ || delegate_->is_inherited()))
    is_buildable_ = attempt([&] { build(); });
  const auto send = [&] { record_as(send_label_, [&] { executable_->send(inputs_, team); }); };
  if (!is_buildable_ || !attempt(send))
    return record_as(fallback_label_, [&] { run_fallback(team); });
  executable_->compute(team);
  record_as(receive_label_, [&] { executable_->receive(outputs_, team); });
}

void SizedPiece::build() const {
  const auto is_empty_data = [](const Value& value) {
    return !value.initializer && tensor_bytes(value.facts) == 0;
  };
  if (delegate_->is_inherited())
    fail(ErrorCode::Unsupported, "it was opened before a fork; make the session in the child");
  if (std::ranges::any_of(graph_.values(), is_empty_data))
    fail(ErrorCode::Unsupported, "a tensor has no elements");
  const TraceSpan span("build piece");
  executable_ = delegate_->build(graph_);
}

bool SizedPiece::attempt(FunctionRef<void()> work) const {
  try {
    work();
    return true;
  } catch (const Error& error) {
    Stop::rethrow();
    const bool is_beyond_it =
        error.code() == ErrorCode::Unsupported || error.code() == ErrorCode::OutOfMemory;
    if (!is_beyond_it || !delegate_->fallback()) throw error.within(quote(delegate_->name()));
    if (fallback_) return false;
    fallback_label_ = std::make_shared<const TraceLabel>(
        TraceLabel{.category = "Fallback",
                   .name = fmt::format("fall back from {}", delegate_->name()),
                   .details = {{"provider", std::string(delegate_->fallback()->name())},
                               {"reason", std::string(error.what())}}});
    const std::vector<const Node*> nodes = nodes_between(graph_, {}, graph_.outputs());
    fallback_.emplace(
        extract(nodes, graph_.inputs(), graph_.outputs()),
        EngineOptions{.providers = {delegate_->fallback()}, .threads = delegate_->threads()});
    return false;
  }
}

void SizedPiece::run_fallback(Team& team) const {
  std::vector<Tensor> inputs;
  for (const Value* input : graph_.inputs()) {
    inputs.push_back(
        Tensor::borrow(input->facts.type, input->facts.shape().value(), inputs_[inputs.size()]));
  }
  const std::vector<Tensor> results =
      fallback_->run(inputs, {.team = team, .arena = fallback_arena_});
  for (size_t i = 0; i < results.size(); ++i) copy_elements(results[i], outputs_[i]);
}

}  // namespace kerf
