#pragma once

#include <cstddef>
#include <exception>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "graph/facts.h"
#include "kerf/precision.h"
#include "weights/weight_store.h"

namespace kerf {

/// Thrown when a shape rule asks for something that is not known before the run. The rule ends
/// there, and its outputs keep what it had set.
struct Undecided : std::exception {};

/// What is known about a node's inputs. Methods that need more than is known throw Undecided.
class Operands {
 public:
  /// An omitted input is null.
  explicit Operands(std::span<const Facts* const> inputs) : inputs_(inputs) {}

  size_t size() const { return inputs_.size(); }
  bool has(size_t input) const { return input < inputs_.size() && inputs_[input]; }
  const Facts& operator[](size_t input) const { return *inputs_[input]; }
  std::span<const Facts* const> all() const { return inputs_; }

  ElementType type(size_t input) const { return inputs_[input]->type; }
  const Dims& dims(size_t input) const;
  size_t rank(size_t input) const { return dims(input).size(); }
  Shape shape(size_t input) const;

  /// Whether integers() and reals() have an answer.
  bool knows_values(size_t input) const { return inputs_[input]->constant != nullptr; }
  Shape integers(size_t input) const;
  std::vector<double> reals(size_t input) const;
  /// The value of an input that must have one element.
  int64_t integer(size_t input) const;
  double real(size_t input) const;

  /// The elements of an integer input as expressions, with unknown sizes if only their number is
  /// known.
  Dims sizes(size_t input) const;

  /// Throws an Error if the input is certain not to have this many elements.
  void require_count(size_t input, const Dim& count) const;

 private:
  std::span<const Facts* const> inputs_;
};

/// Gives the facts of the outputs of a node's subgraph, which an attribute names, from those of its
/// inputs. It throws Undecided if the subgraph cannot run on those.
using SubgraphInference =
    std::function<std::vector<Facts>(std::string_view attribute, std::vector<Facts> inputs)>;

/// What a shape rule reads and writes. The outputs' types are set if the schema implies them.
class Inference : public Operands {
 public:
  Inference(std::span<const Facts* const> inputs, std::span<Facts> outputs,
            const SubgraphInference& subgraphs)
      : Operands(inputs), outputs_(outputs), subgraphs_(subgraphs) {}

  size_t output_count() const { return outputs_.size(); }
  Facts& output(size_t index = 0) const { return outputs_[index]; }

  std::vector<Facts> subgraph(std::string_view attribute, std::vector<Facts> inputs) const {
    if (!subgraphs_) throw Undecided();
    return subgraphs_(attribute, std::move(inputs));
  }

 private:
  std::span<Facts> outputs_;
  const SubgraphInference& subgraphs_;
};

/// A tensor that a kernel will write.
struct Result {
  ElementType type = ElementType::Undefined;
  Shape shape = {};
  /// The elements between the starts of two rows, that is, runs along the last axis.
  size_t row_stride = 0;
};

/// What a kernel is prepared with: every shape, and the values of its shaping inputs.
class Preparation : public Operands {
 public:
  /// An omitted output has the type Undefined. `row_strides` is empty if all inputs are dense.
  Preparation(std::span<const Facts* const> inputs, std::span<const size_t> row_strides,
              std::span<const Result> outputs, WeightStore& weights, size_t threads,
              Precision precision = Precision::Float32)
      : Operands(inputs),
        row_strides_(row_strides),
        outputs_(outputs),
        weights_(weights),
        threads_(threads),
        precision_(precision),
        taken_(inputs.size()) {}

  size_t count(size_t input) const;
  /// Differs from the size of the last axis only where the operator's traits allow.
  size_t row_stride(size_t input) const;

  std::span<const Result> outputs() const { return outputs_; }
  const Result& output(size_t index = 0) const { return outputs_[index]; }
  bool has_output(size_t index) const;

  /// The most members that the team of a run will have.
  size_t threads() const { return threads_; }
  /// What the products with a layer's weights may be computed in.
  Precision precision() const { return precision_; }

  /// Reserves memory for the duration of each run, and returns its offset for Buffers::scratch().
  size_t reserve_scratch(size_t bytes);
  size_t scratch_bytes() const { return scratch_bytes_; }

  /// Whether the input is a weight, the same for every run and every shape.
  bool is_weight(size_t input) const { return has(input) && knows_values(input); }
  /// Takes a weight in a layout of the kernel's own. Buffers::in() is then null for it.
  WeightHandle take_packed(size_t input, const Layout& layout);
  /// The same from another weight, which stands for the input.
  WeightHandle take_packed(size_t input, const WeightPtr& weight, const Layout& layout);
  bool is_taken(size_t input) const { return taken_[input]; }

  /// A preparation with the same resources for other tensors, on behalf of this one.
  Preparation nested(std::span<const Facts* const> inputs, std::span<const Result> outputs) const {
    return {inputs, {}, outputs, weights_, threads_, precision_};
  }
  void mark_taken(size_t input) { taken_[input] = true; }

 private:
  std::span<const size_t> row_strides_;
  std::span<const Result> outputs_;
  WeightStore& weights_;
  size_t threads_;
  Precision precision_;
  size_t scratch_bytes_ = 0;
  std::vector<bool> taken_;
};

/// The memory and the threads of one run of a kernel.
class Buffers {
 public:
  Buffers(std::span<const void* const> inputs, std::span<void* const> outputs, std::byte* scratch,
          Team& team)
      : inputs_(inputs), outputs_(outputs), scratch_(scratch), team_(team) {}

  /// Null if omitted.
  template <typename T = std::byte>
  const T* in(size_t index) const {
    return index < inputs_.size() ? static_cast<const T*>(inputs_[index]) : nullptr;
  }

  template <typename T = std::byte>
  T* out(size_t index = 0) const {
    return index < outputs_.size() ? static_cast<T*>(outputs_[index]) : nullptr;
  }

  template <typename T = std::byte>
  T* scratch(size_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }

  Team& team() const { return team_; }

 private:
  std::span<const void* const> inputs_;
  std::span<void* const> outputs_;
  std::byte* scratch_;
  Team& team_;
};

/// An axis that may count from the end, as one from the start. Throws if the rank lacks it.
size_t resolve_axis(int64_t axis, size_t rank);

/// For each axis of a tensor, whether `axes` names it. Throws if they name one twice.
std::vector<bool> mark_axes(const Shape& axes, size_t rank);

}  // namespace kerf
