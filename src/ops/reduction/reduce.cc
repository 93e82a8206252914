#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "ops/integer_list.h"
#include "ops/reduction/vector_reduction.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/strided_walk.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// The elements that reduce to one result: those that `walk` visits from `in`.
template <typename T>
class Terms {
 public:
  Terms(const T* in, const StridedWalk<1>& walk) : in_(in), walk_(walk) {}

  /// `order` is that of a norm.
  T reduce(Reduction reduction, double order) const {
    using enum Reduction;
    switch (reduction) {
      case Sum: return static_cast<T>(sum());
      case Mean: return mean();
      case Product:
        return static_cast<T>(fold(Wide{1}, [](Wide total, T x) { return total * wide(x); }));
      case Minimum: return minimum();
      case Maximum: return maximum();
      case SumOfMagnitudes:
        return static_cast<T>(fold(Wide{0}, [](Wide total, T x) { return total + magnitude(x); }));
      case SumOfSquares:
        return static_cast<T>(
            fold(Wide{0}, [](Wide total, T x) { return total + wide(x) * wide(x); }));
      case Norm: return convert_number<T>(norm(order));
      case LogOfSum: return convert_number<T>(std::log(real_sum([](double x) { return x; })));
      case LogOfSumOfExponentials: return convert_number<T>(log_of_sum_of_exponentials());
    }
    return {};
  }

 private:
  using Limits = std::numeric_limits<T>;
  /// Integers are summed without a sign, where overflow wraps around.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  static constexpr T kMost = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T kLeast = Limits::has_infinity ? static_cast<T>(-kMost) : Limits::lowest();

  static Wide wide(T x) { return static_cast<Wide>(x); }
  static Wide magnitude(T x) { return std::signbit(x) ? 0 - wide(x) : wide(x); }

  template <typename Total, typename Step>
  Total fold(Total total, Step step) const {
    const int64_t stride = walk_.steps()[0];
    const auto run = [&](size_t /*index*/, const StridedWalk<1>::Offsets& offsets, size_t count) {
      const T* in = in_ + offsets[0];
      Total running = total;
      for (size_t i = 0; i < count; ++i) running = step(running, in[i * stride]);
      total = running;
    };
    if (walk_.axes().size() == 1) {
      run(0, {}, walk_.size());
    } else {
      walk_.for_runs(0, walk_.size(),
                     FunctionRef<void(size_t, const StridedWalk<1>::Offsets&, size_t)>(run));
    }
    return total;
  }

  template <typename Term>
  double real_sum(Term term) const {
    return fold(0.0, [=](double total, T x) { return total + term(static_cast<double>(x)); });
  }

  Wide sum() const {
    return fold(Wide{0}, [](Wide total, T x) { return total + wide(x); });
  }

  T mean() const {
    using Signed = std::conditional_t<std::is_integral_v<T> && std::is_signed_v<T>, int64_t, Wide>;
    const size_t count = std::is_integral_v<T> ? std::max<size_t>(walk_.size(), 1) : walk_.size();
    return static_cast<T>(static_cast<Signed>(sum()) / static_cast<Signed>(count));
  }

  T minimum() const {
    return fold(kMost, [](T least, T x) { return std::isnan(x) ? x : std::min(least, x); });
  }

  T maximum() const {
    return fold(kLeast, [](T most, T x) { return std::isnan(x) ? x : std::max(most, x); });
  }

  double norm(double order) const {
    if (order == 2) return std::sqrt(real_sum([](double x) { return x * x; }));
    return std::pow(real_sum([=](double x) { return std::pow(std::fabs(x), order); }), 1 / order);
  }

  double log_of_sum_of_exponentials() const {
    const auto most = static_cast<double>(maximum());
    if (!std::isfinite(most)) return most;
    return most + std::log(real_sum([=](double x) { return std::exp(x - most); }));
  }

  const T* in_;
  const StridedWalk<1>& walk_;
};

template <typename T>
Kernel general_kernel(Reduction reduction, double order, const Shape& shape,
                      const std::vector<bool>& reduced) {
  Shape kept_shape = shape;
  Shape reduced_shape = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    (reduced[axis] ? kept_shape : reduced_shape)[axis] = 1;
  const StridedWalk<1> kept(kept_shape, {dense_strides(shape)});
  const StridedWalk<1> walk(reduced_shape, {dense_strides(shape)});
  return [=](const Buffers& buffers) {
    buffers.team().for_ranges(kept.size(), 4 * walk.size(), [&](size_t begin, size_t end) {
      kept.for_runs(begin, end, [&](size_t index, const auto& offsets, size_t count) {
        for (size_t i = 0; i < count; ++i) {
          buffers.out<T>()[index + i] =
              Terms(buffers.in<T>(0) + offsets[0] + i * kept.steps()[0], walk)
                  .reduce(reduction, order);
        }
      });
    });
  };
}

/// Which axes are reduced.
enum class Scope { Named, Spatial };

class Reduce final : public Operator {
 public:
  Reduce(const Node& node, Reduction reduction, Scope scope = Scope::Named)
      : Operator({.shaping = {1}, .widens = true}),
        reduction_(reduction),
        scope_(scope),
        axes_(node, "axes", 1),
        order_(node.attributes.integer("p", 2)),
        keeps_dims_(node.attributes.flag("keepdims", true)),
        no_axes_mean_none_(node.attributes.flag("noop_with_empty_axes")) {
    if (order_ < 1) fail(ErrorCode::InvalidModel, "its p is {}, and must be positive", order_);
  }

  void infer(Inference& inference) const override {
    const Dims& dims = inference.dims(0);
    if (keeps_dims_ && !axes_.is_known(inference))
      inference.output().dims = unknown_dims(dims.size());
    const std::vector<bool> reduced = reduced_axes(inference);
    Dims& result = inference.output().dims.emplace();
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (keeps_dims_ || !reduced[axis]) result.push_back(reduced[axis] ? Dim(1) : dims[axis]);
    }
    const std::optional<Dims>& contents = inference[0].contents;
    if (reduction_ == Reduction::Product && contents && !inference.knows_values(0)) {
      inference.output().contents = Dims{product(*contents)};
    }
  }

  double flops_per_output(const Operands& inputs) const override {
    const std::vector<bool> reduced = reduced_axes(inputs);
    const Shape shape = inputs.shape(0);
    double count = 1;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      count *= reduced[axis] ? static_cast<double>(shape[axis]) : 1;
    return count;
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const std::vector<bool> reduced = reduced_axes(preparation);
    const ElementType type = preparation.type(0);
    if (type == ElementType::Float32) {
      if (Kernel kernel = vector_reduction(preparation, reduction_, order_, reduced)) return kernel;
    }
    return visit_among<float, double, int64_t, int32_t, int8_t, uint64_t, uint32_t, uint8_t, bool>(
        type, [&]<typename T>(T) {
          return general_kernel<T>(reduction_, static_cast<double>(order_), shape, reduced);
        });
  }

 private:
  std::vector<bool> reduced_axes(const Operands& inputs) const {
    const size_t rank = inputs.rank(0);
    if (scope_ == Scope::Spatial) {
      std::vector<bool> reduced = mark_axes({0, 1}, rank);
      reduced.flip();
      return reduced;
    }
    const Shape axes = axes_.numbers(inputs);
    return axes.empty() ? std::vector<bool>(rank, !no_axes_mean_none_) : mark_axes(axes, rank);
  }

  Reduction reduction_;
  Scope scope_;
  IntegerList axes_;
  int64_t order_;
  bool keeps_dims_;
  bool no_axes_mean_none_;
};

}  // namespace

void register_reduce(Registry& registry) {
  registry.add<Reduce>("ReduceSum", Reduction::Sum);
  registry.add<Reduce>("ReduceMean", Reduction::Mean);
  registry.add<Reduce>("ReduceProd", Reduction::Product);
  registry.add<Reduce>("ReduceMin", Reduction::Minimum);
  registry.add<Reduce>("ReduceMax", Reduction::Maximum);
  registry.add<Reduce>("ReduceL1", Reduction::SumOfMagnitudes);
  registry.add<Reduce>("ReduceL2", Reduction::Norm);
  registry.add<Reduce>("ReduceSumSquare", Reduction::SumOfSquares);
  registry.add<Reduce>("ReduceLogSum", Reduction::LogOfSum);
  registry.add<Reduce>("ReduceLogSumExp", Reduction::LogOfSumOfExponentials);
  registry.add<Reduce>("GlobalLpPool", Reduction::Norm, Scope::Spatial);
  registry.add<Reduce>("GlobalAveragePool", Reduction::Mean, Scope::Spatial);
  registry.add<Reduce>("GlobalMaxPool", Reduction::Maximum, Scope::Spatial);
}

}  // namespace kerf::ops
