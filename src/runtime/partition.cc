#include "runtime/partition.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/fail.h"
#include "base/text.h"
#include "graph/edit.h"
#include "passes/cost.h"
#include "passes/match.h"
#include "runtime/node_roles.h"

namespace kerf {
namespace {

/// However small a model's pieces are, at most this share of its arithmetic is handed back. A
/// provider that the user has named keeps the bulk of what it can run.
constexpr double kMostHandedBack = 0.25;

/// Lets each reader of codes have its DequantizeLinear in its own piece, and so compute on them.
void unshare_dequantizers(Graph& graph) {
  for (auto position = graph.begin(); position != graph.end(); ++position) {
    for (size_t i = 0; i < position->inputs().size(); ++i) {
      const Value* input = position->input(i);
      const Node* source = input ? input->producer() : nullptr;
      if (!source || !source->is("DequantizeLinear") || input->uses().size() == 1) continue;
      Value* own = graph.fresh_value(input->name());
      own->facts = input->facts;
      Operation copy = *source;
      copy.origins = source->original_labels();
      graph.insert(position, std::move(copy), source->inputs(), {&own, 1});
      position = set_input(graph, position, i, own);
    }
  }
}

/// The node that reads what a DequantizeLinear gives, unless that also leaves the graph.
const Node* dequantized_for(const Node& node) {
  return node.is("DequantizeLinear") ? match::only_reader(node.output()) : nullptr;
}

class Partitioner {
 public:
  Partitioner(const Graph& graph, std::span<const ProviderPtr> providers)
      : graph_(graph), providers_(providers), cpu_(providers.size() - 1), roles_(graph) {}

  Partition finish() && {
    for (const Node& node : graph_.nodes()) {
      if (roles_.of(node) == Role::Data) owners_[&node] = choose_owner(node);
    }
    keep_codes_with_the_cpu();
    form_pieces();
    if (hand_back_small_pieces()) form_pieces();
    return std::move(result_);
  }

 private:
  void refuse(size_t provider, const Node& node, const std::string& reason) {
    result_.refusals.push_back({std::string(providers_[provider]->name()),
                                node.original_labels().front(), node.op_type, reason});
  }

  size_t choose_owner(const Node& node) {
    const std::string obstacle = roles_.obstacle(node);
    for (size_t i = 0; i < cpu_; ++i) {
      const std::string reason = obstacle.empty() ? providers_[i]->objection(node) : obstacle;
      if (reason.empty()) return i;
      refuse(i, node, reason);
    }
    return cpu_;
  }

  /// The CPU makes one integer layer of a node and the quantizers around it.
  void keep_codes_with_the_cpu() {
    for (const Node& node : graph_.nodes()) {
      const Node* partner =
          node.is("QuantizeLinear") ? node.input(0)->producer() : dequantized_for(node);
      if (!owners_.contains(&node) || !owners_.contains(partner)) continue;
      if (owners_[partner] != cpu_ || owners_[&node] == cpu_) continue;
      refuse(owners_[&node], node, "it belongs to a layer that the CPU runs");
      owners_[&node] = cpu_;
    }
  }

  /// Providers take turns at running all that is ready for them, with the CPU before and after each
  /// other one. Each node thus lies in the earliest piece that it could, so no path needs more.
  void form_pieces() {
    // By provider, and then those that any piece may take.
    std::vector<std::vector<const Node*>> ready(providers_.size() + 1);
    std::unordered_map<const Node*, size_t> waiting;
    const auto release = [&](const Node* node) {
      ready[owners_.contains(node) ? owners_.at(node) : cpu_ + 1].push_back(node);
    };
    for (const Node& node : graph_.nodes()) {
      if (roles_.of(node) == Role::Constant) continue;
      waiting[&node] =
          static_cast<size_t>(std::ranges::count_if(node.operands(), [&](const Value* operand) {
            return operand && operand->producer() && roles_.of(*operand) != Role::Constant;
          }));
      if (waiting[&node] == 0) release(&node);
    }

    Assignment assignment;
    std::vector<size_t> turns;
    const auto take_turn = [&](size_t provider) {
      while (!ready[provider].empty() || !ready.back().empty()) {
        std::vector<const Node*>& queue = ready.back().empty() ? ready[provider] : ready.back();
        const Node* node = queue.back();
        queue.pop_back();
        assignment[node] = turns.size();
        for (const Value* output : node->outputs()) {
          for (size_t i = 0; output && i < output->uses().size(); ++i) {
            if (--waiting.at(output->uses()[i].node) == 0) release(output->uses()[i].node);
          }
        }
      }
      turns.push_back(provider);
    };
    take_turn(cpu_);
    while (assignment.size() < waiting.size()) {
      take_turn(static_cast<size_t>(
          std::ranges::find_if_not(ready, &std::vector<const Node*>::empty) - ready.begin()));
      take_turn(cpu_);
    }
    for (auto& [node, turn] : assignment) {
      const Node* reader = dequantized_for(*node);
      if (reader && turns[assignment.at(reader)] == turns[turn]) turn = assignment.at(reader);
    }

    result_.parts.clear();
    for (Piece& piece : divide(graph_, assignment, turns.size())) {
      const auto data = std::ranges::stable_partition(
          piece.inputs, [&](const Value* input) { return roles_.of(*input) == Role::Size; });
      const size_t size_inputs = piece.inputs.size() - data.size();
      result_.parts.push_back(
          {providers_[turns[result_.parts.size()]].get(), std::move(piece), size_inputs});
    }
  }

  double flops_of(const Piece& piece) const {
    double flops = 0;
    for (const Node* node : piece.nodes)
      flops += owners_.contains(node) ? estimated_flops(*node) : 0;
    return flops;
  }

  /// Returns whether there were any.
  bool hand_back_small_pieces() {
    struct Candidate {
      const Piece* piece;
      double flops;
      double bytes;
    };
    std::multimap<double, Candidate> by_payoff;
    double allowance = 0;
    for (const auto& [owner, piece, size_inputs] : result_.parts) {
      const double flops = flops_of(piece);
      allowance += flops * kMostHandedBack;
      const auto has_owner = [&](const Node* node) { return owners_.contains(node); };
      if (std::cmp_equal(std::ranges::count_if(piece.nodes, has_owner), owners_.size())) continue;
      double bytes = 0;
      for (const Value* input : piece.inputs) bytes += estimated_bytes(input->facts);
      for (const Value* output : piece.outputs) bytes += estimated_bytes(output->facts);
      const Provider::Handover handover = owner->handover();
      const double cost = handover.flops_per_call + handover.flops_per_byte * bytes;
      if (flops < cost) by_payoff.emplace(flops / cost, Candidate{&piece, flops, bytes});
    }

    bool has_any = false;
    for (const auto& [payoff, candidate] : by_payoff) {
      if (candidate.flops > allowance) continue;
      allowance -= candidate.flops;
      has_any = true;
      const std::string reason =
          fmt::format("its piece has too few operations, {}, to pay for a call and {} of copies",
                      format_count(candidate.flops), format_bytes(candidate.bytes));
      for (const Node* node : candidate.piece->nodes) {
        if (owners_.contains(node)) refuse(std::exchange(owners_[node], cpu_), *node, reason);
      }
    }
    return has_any;
  }

  const Graph& graph_;
  std::span<const ProviderPtr> providers_;
  size_t cpu_;
  NodeRoles roles_;
  /// For each node that computes on data, its provider's index.
  std::unordered_map<const Node*, size_t> owners_;
  Partition result_;
};

}  // namespace

Partition partition(Graph& graph, std::span<const ProviderPtr> providers) {
  unshare_dequantizers(graph);
  return Partitioner(graph, providers).finish();
}

}  // namespace kerf
