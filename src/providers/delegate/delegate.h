#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "base/thread_pool.h"
#include "providers/provider_settings.h"

namespace kerf {

/// A piece that is ready to run on one set of shapes. Its runs take turns, and each calls these in
/// their order. Tensors are dense, in ONNX's order of axes, and listed as its graph has them.
class Executable {
 public:
  virtual ~Executable() = default;

  /// The inputs stay where they are until receive() has returned. Throws Unsupported if it cannot
  /// take these values. The CPU then does this one run.
  virtual void send(std::span<const void* const> inputs, Team& team) = 0;
  virtual void compute(Team& team) = 0;
  virtual void receive(std::span<void* const> outputs, Team& team) = 0;
};

/// A provider that runs each piece as a whole, outside Kerf's kernels. It only has to judge nodes,
/// and to build for known shapes: this class follows the shapes, does their arithmetic, keeps what
/// was built, traces the copies, and falls back. It must be owned by a shared pointer.
class Delegate : public Provider {
 public:
  /// Takes the options `operators` and `keep_small_pieces`.
  Delegate(ProviderSettings& settings, Handover handover);

  std::string_view name() const final { return name_; }
  std::string objection(const Node& node) const final;
  Handover handover() const final { return handover_; }
  Graph compile(Graph piece, size_t size_inputs) const final;

  /// Prepares a graph of nodes that it has claimed, from any thread. Every shape is known, only
  /// weights may be empty, every constant is an initializer, and every output is the result of a
  /// node. The graph outlives the result. Weights of one identity() should be held once for all
  /// that is built.
  ///
  /// Throws Unsupported if it cannot take these shapes after all. The CPU then runs them.
  virtual std::unique_ptr<Executable> build(const Graph& graph) const = 0;

  /// Whether build() wants to see a node whose inputs are all constants, in place of an
  /// initializer. Its result has `facts.constant` all the same.
  virtual bool keeps(const Node& /*node*/) const { return false; }

  size_t threads() const { return threads_; }
  /// Null in strict mode.
  const ProviderPtr& fallback() const { return fallback_; }
  /// Whether this is the child of a fork, which has none of the provider's threads or devices.
  bool is_inherited() const;

 protected:
  /// As objection(). The node reads and makes tensors of numbers, has no subgraph, and the inputs
  /// that its traits call shaping will be constants in build(). Nodes that compute only constants
  /// or sizes are never asked about.
  virtual std::string judge(const Node& node) const = 0;

 private:
  std::string name_;
  Handover handover_;
  size_t threads_;
  ProviderPtr fallback_;
  /// The only ones that it may claim.
  std::optional<std::set<std::string>> operators_;
  int64_t process_;
};

/// Whether a value follows from weights alone, as the result of their DequantizeLinear does. It may
/// lack `facts.constant` in judge(), but is an initializer in build() unless its producer is kept.
bool is_constant(const Value& value);

}  // namespace kerf
