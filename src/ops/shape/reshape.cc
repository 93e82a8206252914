#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "ops/integer_list.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// An operator that gives its first input's elements, in their order, another shape.
class View : public Operator {
 public:
  View() : Operator({.shaping = {1}, .unaligned = {0}}) {}

  void infer(Inference& inference) const final {
    inference.output().contents = inference[0].contents;
    inference.output().dims = output_dims(inference);
  }

  bool is_view(const Operands& /*inputs*/) const final { return true; }
  Kernel prepare(Preparation& preparation) const final { return copy_kernel(preparation); }

 private:
  virtual Dims output_dims(const Operands& inputs) const = 0;
};

class Identity final : public View {
 public:
  explicit Identity(const Node& /*node*/) {}

 private:
  Dims output_dims(const Operands& inputs) const override { return inputs.dims(0); }
};

/// Identity for what may be no tensor.
class PassOn final : public Operator {
 public:
  PassOn() : Operator({.data_dependent = true}) {}

  void infer(Inference& inference) const override { inference.output() = inference[0]; }
  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    return {inputs[0]};
  }
};

class Reshape final : public View {
 public:
  explicit Reshape(const Node& node) : allows_zero_(node.attributes.flag("allowzero")) {}

 private:
  Dims output_dims(const Operands& inputs) const override {
    const Dims target = inputs.sizes(1);
    const std::optional<Dims>& source = inputs[0].dims;
    const auto refuse = [&](std::string_view reason) {
      fail(ErrorCode::InvalidModel, "cannot reshape to {}: {}", format_dims(target), reason);
    };
    Dims result = target;
    std::optional<size_t> open;
    for (size_t axis = 0; axis < result.size(); ++axis) {
      Dim& size = result[axis];
      if (size == -1) {
        if (open) refuse("only one size may be -1");
        open = axis;
        size = 1;
      } else if (size == 0 && !allows_zero_) {
        if (source && axis >= source->size()) refuse("a 0 copies an axis that the input lacks");
        size = source ? (*source)[axis] : Dim::unknown();
      } else if (is_negative(size)) {
        refuse("a size is negative");
      }
    }
    if (open) {
      if (product(result) == 0) refuse("-1 is ambiguous beside a size of 0");
      result[*open] = source ? remaining_size(*source, result) : Dim::unknown();
    }
    if (source && differ(product(*source), product(result)))
      refuse("the number of elements differs");
    return result;
  }

  /// The product of `whole` over that of `taken`. Equal sizes cancel first, whatever their form.
  static Dim remaining_size(Dims whole, const Dims& taken) {
    Dim divisor = 1;
    for (const Dim& size : taken) {
      const auto twin = std::ranges::find(whole, size);
      if (twin == whole.end()) {
        divisor = divisor * size;
      } else {
        whole.erase(twin);
      }
    }
    return floor_divide(product(whole), divisor);
  }

  bool allows_zero_;
};

class Flatten final : public View {
 public:
  explicit Flatten(const Node& node) : axis_(node.attributes.integer("axis", 1)) {}

 private:
  Dims output_dims(const Operands& inputs) const override {
    const std::span<const Dim> dims = inputs.dims(0);
    const size_t axis =
        std::cmp_equal(axis_, dims.size()) ? dims.size() : resolve_axis(axis_, dims.size());
    return {product(dims.first(axis)), product(dims.subspan(axis))};
  }

  int64_t axis_;
};

class Squeeze final : public View {
 public:
  explicit Squeeze(const Node& node) : axes_(node, "axes", 1) {}

 private:
  Dims output_dims(const Operands& inputs) const override {
    const Dims& dims = inputs.dims(0);
    const Shape axes = axes_.numbers(inputs);
    const std::vector<bool> named = mark_axes(axes, dims.size());
    Dims result;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (axes.empty() && !dims[axis].is_number()) throw Undecided();
      if (named[axis] && differ(dims[axis], 1)) {
        fail(ErrorCode::InvalidModel, "axis {} cannot be squeezed, since its size is not 1", axis);
      }
      if (axes.empty() ? dims[axis] != 1 : !named[axis]) result.push_back(dims[axis]);
    }
    return result;
  }

  IntegerList axes_;
};

class Unsqueeze final : public View {
 public:
  explicit Unsqueeze(const Node& node) : axes_(node, "axes", 1) {}

 private:
  Dims output_dims(const Operands& inputs) const override {
    const Shape axes = axes_.numbers(inputs);
    auto next = inputs.dims(0).begin();
    Dims result;
    for (const bool is_new : mark_axes(axes, inputs.rank(0) + axes.size())) {
      result.push_back(is_new ? Dim(1) : *next++);
    }
    return result;
  }

  IntegerList axes_;
};

}  // namespace

void register_reshape(Registry& registry) {
  registry.add("Identity", [](const Node& node) -> OperatorPtr {
    if (!has_elements(node.input(0)->facts.type)) return std::make_shared<PassOn>();
    return std::make_shared<Identity>(node);
  });
  registry.add<Reshape>("Reshape");
  registry.add<Flatten>("Flatten");
  registry.add<Squeeze>("Squeeze");
  registry.add<Unsqueeze>("Unsqueeze");
}

}  // namespace kerf::ops
