#include "ops/movement/relayout.h"

#include <algorithm>
#include <array>

#include "ops/movement/copy.h"
#include "ops/movement/transpose.h"

namespace kerf::ops {
namespace {

using Permutation = PermutingOperator::Permutation;

/// An order in which the elements of a tensor in memory are walked.
class Traversal {
 public:
  Traversal(const Shape& shape, const Shape& strides) {
    for (size_t axis = 0; axis < shape.size(); ++axis) append({shape[axis], strides[axis]});
  }

  bool is_sequential() const {
    return loops_.empty() || (loops_.size() == 1 && loops_[0].stride == 1);
  }

  /// Fails, and changes nothing, if an axis begins in the middle of a loop that it does not divide.
  bool permute(const Permutation& permutation) {
    std::vector<Loop> rest(loops_.rbegin(), loops_.rend());
    std::vector<std::vector<Loop>> axes;
    for (int64_t size : permutation.shape) {
      std::vector<Loop>& axis = axes.emplace_back();
      while (size > 1) {
        Loop& outer = rest.back();
        const int64_t taken = std::min(size, outer.size);
        if (size % taken != 0 || outer.size % taken != 0) return false;
        size /= taken;
        outer.size /= taken;
        axis.push_back({taken, outer.stride * outer.size});
        if (outer.size == 1) rest.pop_back();
      }
    }
    loops_.clear();
    for (const int64_t axis : permutation.order) {
      for (const Loop& loop : axes[axis]) append(loop);
    }
    return true;
  }

  /// The copy that lays the elements out in this order.
  kernels::StridedCopy copy(size_t element_size) const {
    Shape sizes;
    Shape strides;
    for (const Loop& loop : loops_) {
      sizes.push_back(loop.size);
      strides.push_back(loop.stride);
    }
    return {sizes, strides, dense_strides(sizes), element_size};
  }

 private:
  struct Loop {
    int64_t size;
    int64_t stride;
  };

  void append(const Loop& inner) {
    if (inner.size == 1) return;
    if (!loops_.empty() && loops_.back().stride == inner.size * inner.stride) {
      loops_.back() = {loops_.back().size * inner.size, inner.stride};
    } else {
      loops_.push_back(inner);
    }
  }

  /// The outermost first.
  std::vector<Loop> loops_;
};

/// The passes over memory that apply the permutations. The first reads with these strides, and each
/// later one reads the dense result of the one before.
std::vector<Traversal> plan_passes(const Shape& shape, const Shape& strides,
                                   std::span<const Permutation> permutations) {
  std::vector<Traversal> passes = {{shape, strides}};
  if (element_count(shape) == 0) return passes;
  for (const Permutation& permutation : permutations) {
    if (passes.back().permute(permutation)) continue;
    passes.emplace_back(permuted(permutation.shape, permutation.order),
                        permuted(dense_strides(permutation.shape), permutation.order));
  }
  return passes;
}

bool keeps_order(const Shape& shape, std::span<const Permutation> permutations) {
  return std::ranges::all_of(plan_passes(shape, dense_strides(shape), permutations),
                             &Traversal::is_sequential);
}

Kernel permuting_kernel(Preparation& preparation, std::span<const Permutation> permutations) {
  const size_t size = element_size(preparation.type(0));
  std::vector<kernels::StridedCopy> copies;
  for (const Traversal& pass :
       plan_passes(preparation.shape(0), input_strides(preparation, 0), permutations))
    copies.push_back(pass.copy(size));
  std::vector<size_t> scratch(copies.size() - 1);
  for (size_t& offset : scratch) offset = preparation.reserve_scratch(preparation.count(0) * size);
  return [copies = std::move(copies), scratch](const Buffers& buffers) {
    const std::byte* in = buffers.in(0);
    for (size_t i = 0; i < copies.size(); ++i) {
      std::byte* out = i < scratch.size() ? buffers.scratch(scratch[i]) : buffers.out();
      copies[i].run(buffers.team(), in, out);
      in = out;
    }
  };
}

class Relayout final : public Operator {
 public:
  explicit Relayout(std::vector<OperatorPtr> moves)
      : Operator({.shaping = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
                  .unaligned = {0},
                  .strided = {0}}),
        moves_(std::move(moves)) {}

  void infer(Inference& inference) const override {
    inference.output().type = inference.type(0);
    Facts data = inference[0];
    for (size_t i = 0; i < moves_.size(); ++i) data = moved(inference, i, data);
    inference.output().dims = data.dims;
  }

  bool is_view(const Operands& inputs) const override {
    return keeps_order(inputs.shape(0), permutations(inputs));
  }

  Kernel prepare(Preparation& preparation) const override {
    return permuting_kernel(preparation, permutations(preparation));
  }

 private:
  Facts moved(const Operands& inputs, size_t move, const Facts& data) const {
    const std::array<const Facts*, 2> operands = {&data, inputs.all()[move + 1]};
    const SubgraphInference no_subgraphs;
    Facts result{.type = data.type};
    Inference inference(operands, {&result, 1}, no_subgraphs);
    try {
      moves_[move]->infer(inference);
    } catch (const Undecided&) {  // NOLINT(bugprone-empty-catch): a later Reshape may know more.
    }
    return result;
  }

  std::vector<Permutation> permutations(const Operands& inputs) const {
    std::vector<Permutation> found;
    Facts data = inputs[0];
    for (size_t i = 0; i < moves_.size(); ++i) {
      if (const auto* move = dynamic_cast<const PermutingOperator*>(moves_[i].get()))
        found.push_back(move->permutation(data.shape().value()));
      data = moved(inputs, i, data);
    }
    return found;
  }

  std::vector<OperatorPtr> moves_;
};

}  // namespace

bool PermutingOperator::is_view(const Operands& inputs) const {
  auto [shape, order] = permutation(inputs.shape(0));
  const Shape& sizes = shape;
  std::erase_if(order, [&](int64_t axis) { return sizes[axis] == 1; });
  return std::ranges::is_sorted(order);
}

Kernel PermutingOperator::prepare(Preparation& preparation) const {
  return permuting_kernel(preparation, std::array{permutation(preparation.shape(0))});
}

OperatorPtr relayout_operator(std::vector<OperatorPtr> moves) {
  return std::make_shared<Relayout>(std::move(moves));
}

}  // namespace kerf::ops
