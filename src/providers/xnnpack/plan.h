#pragma once

#include <functional>
#include <list>

#include "providers/delegate/delegate.h"
#include "providers/xnnpack/api.h"
#include "providers/xnnpack/operand.h"
#include "runtime/arena_planner.h"

namespace kerf::xnnpack {

/// Adds one node to a subgraph whose first values are its operands.
using Definition = FunctionRef<xnn_status(xnn_subgraph_t)>;

/// The steps of a piece, and the arena between them.
///
/// Each of XNNPACK's nodes has a runtime of its own. The copies that it has no node for can so
/// stand anywhere, all steps share one arena, and each layer's weights are dropped once packed.
/// Those copies run on XNNPACK's threads too, so that only one pool is awake.
class Plan final : public Executable {
 public:
  /// Does the items from `begin` up to `end`, given where its two operands start.
  using Loop = std::function<void(const std::byte* in, std::byte* out, size_t begin, size_t end)>;

  explicit Plan(const Api& api) : api_(api) {}
  ~Plan() override;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Api& api() const { return api_; }

  /// The piece's next input and output.
  Operand add_input(ElementType type, const Shape& shape);
  void add_output(const Operand& source);
  /// Throws Unsupported if it has a NaN.
  Operand constant(const Tensor& tensor);
  /// Room for a tensor with the type and the coding of `like`.
  Operand allocate(const Operand& like, const Shape& shape, const Shape& order);
  /// Whether a step computes it.
  bool is_computed(const Operand& operand) const;

  /// The operand or a copy of it, dense in this order, and where XNNPACK may read past its end.
  Operand dense(const Operand& operand, const Shape& order);
  void copy(const Operand& source, const Operand& target);
  void add_loop(const Operand& source, const Operand& target, size_t items, Loop loop);
  /// The operands are dense, and the last is the result. False if XNNPACK refuses the node.
  bool try_node(const std::vector<Operand>& operands, Definition define);

  /// Lays the arena out, after the last step.
  void finish();

  /// Throws Unsupported if an input has a NaN, which XNNPACK's clamps would turn into a number.
  void send(std::span<const void* const> inputs, Team& team) override;
  void compute(Team& team) override;
  void receive(std::span<void* const> outputs, Team& team) override;

 private:
  enum class Place { Arena, Input, Output, Weight, PaddedWeight };

  struct Buffer {
    Place place;
    std::byte* address = nullptr;
    /// In steps of compute(), counted from 1.
    Lifetime lifetime = {.bytes = 0, .first = SIZE_MAX, .last = 0};
    Tensor weight = {};
  };

  /// Either a runtime, or a loop.
  struct Step {
    std::vector<Operand> operands;
    xnn_runtime_t runtime = nullptr;
    Loop loop = nullptr;
    size_t items = 0;
    size_t parts = 1;
  };

  Operand add_buffer(Place place, const Operand& like, const Shape& shape, const Shape& order);
  Place place_of(const Operand& operand) const { return buffers_[operand.buffer].place; }
  std::byte* address_of(const Operand& operand) const;
  size_t parts_for(const Operand& target, size_t items) const;
  void add_step(Step step);
  void run(const std::list<Step>& steps) const;

  const Api& api_;
  std::vector<Buffer> buffers_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  std::list<Step> sends_;
  std::list<Step> steps_;
  std::list<Step> receives_;
  std::shared_ptr<std::byte> arena_;
};

/// Adds an operand to a subgraph: as the external value `id`, or with `elements` as the next
/// weight.
xnn_status define_value(const Api& api, xnn_subgraph_t subgraph, const Operand& operand,
                        uint32_t id, uint32_t flags, const void* elements = nullptr);

/// Throws Unsupported if the tensor is of floats, and has a NaN.
void refuse_nan(const Tensor& weights);

}  // namespace kerf::xnnpack
