// Operators that make a tensor from attributes and shapes, not from data.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "kerf/text.h"
#include "ops/registry.h"
#include "ops/shape/constant.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

Kernel constant_kernel(const Tensor& values) {
  return [values](const Buffers& buffers) {
    std::memcpy(buffers.out(), values.data(), values.byte_size());
  };
}

template <typename T>
Tensor list_tensor(const std::vector<T>& values) {
  return Tensor::of({static_cast<int64_t>(values.size())}, values);
}

class Constant final : public Operator {
 public:
  explicit Constant(const Node& node) : value_(constant_value(node.attributes)) {}

  void infer(Inference& inference) const override { inference.output() = Facts::of(value_); }
  Kernel prepare(Preparation& /*preparation*/) const override {
    return constant_kernel(value_->values());
  }

 private:
  WeightPtr value_;
};

class ConstantOfShape final : public Operator {
 public:
  explicit ConstantOfShape(const Node& node)
      : Operator({.shaping = {0}}),
        value_(node.attributes.find<WeightPtr>("value").value_or(
            Weight::of(Tensor::of<float>({1}, {0})))) {
    if (value_->size() != 1) fail(ErrorCode::InvalidModel, "its value must have one element");
  }

  void infer(Inference& inference) const override {
    inference.output().type = value_->type();
    inference.output().dims = inference.sizes(0);
  }

  Kernel prepare(Preparation& preparation) const override {
    return visit_size(value_->type(), [&]<typename T>(T value) -> Kernel {
      std::memcpy(&value, value_->values().data(), sizeof(T));
      return [value, count = element_count(preparation.output().shape)](const Buffers& buffers) {
        std::fill_n(buffers.out<T>(), count, value);
      };
    });
  }

 private:
  WeightPtr value_;
};

class Range final : public Operator {
 public:
  explicit Range(const Node& /*node*/) : Operator({.shaping = {0, 1, 2}, .widens = true}) {}

  void infer(Inference& inference) const override {
    for (const size_t input : {0, 1, 2}) inference.require_count(input, 1);
    inference.output().dims = unknown_dims(1);
    if (inference.real(2) == 0)
      fail(ErrorCode::InvalidModel, "its step is 0, so it would never end");
    inference.output().dims =
        Dims{is_integer(inference.type(0)) ? integer_count(inference) : real_count(inference)};
  }

  Kernel prepare(Preparation& preparation) const override {
    const int64_t count = preparation.output().shape[0];
    return visit_among<float, double, int16_t, int32_t, int64_t>(
        preparation.type(0), [&]<typename T>(T) -> Kernel {
          return [count](const Buffers& buffers) {
            for (int64_t i = 0; i < count; ++i) {
              buffers.out<T>()[i] = static_cast<T>(*buffers.in<T>(0) + i * *buffers.in<T>(2));
            }
          };
        });
  }

 private:
  static Dim integer_count(const Operands& inputs) {
    const auto bound = [&](size_t input) {
      if (inputs.knows_values(input)) return Dim(inputs.integer(input));
      const std::optional<Dims>& contents = inputs[input].contents;
      if (!contents) throw Undecided();
      return contents->front();
    };
    const int64_t sign = inputs.integer(2) > 0 ? 1 : -1;
    return maximum(ceil_divide((bound(1) - bound(0)) * sign, bound(2) * sign), 0);
  }

  static Dim real_count(const Operands& inputs) {
    double span = inputs.real(1) - inputs.real(0);
    if (inputs.type(0) == ElementType::Float32) span = static_cast<float>(span);
    const double count = std::ceil(span / inputs.real(2));
    if (!(count < 0x1p62)) fail(ErrorCode::InvalidModel, "it would have {} elements", count);
    return static_cast<int64_t>(std::max(count, 0.0));
  }
};

class ShapeOf final : public Operator {
 public:
  explicit ShapeOf(const Node& node)
      : Operator({.reads_only_shape = true}),
        start_(node.attributes.integer("start", 0)),
        end_(node.attributes.integer("end", kMaxRank)) {}

  void infer(Inference& inference) const override {
    inference.output().dims = unknown_dims(1);
    const Dims sizes = selected(inference.dims(0));
    inference.output().dims = Dims{static_cast<int64_t>(sizes.size())};
    inference.output().contents = sizes;
  }

  Kernel prepare(Preparation& preparation) const override {
    return constant_kernel(list_tensor(selected(preparation.shape(0))));
  }

 private:
  template <typename Sizes>
  Sizes selected(const Sizes& sizes) const {
    const auto rank = static_cast<int64_t>(sizes.size());
    const auto clamped = [&](int64_t axis) {
      return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    return {sizes.begin() + clamped(start_),
            sizes.begin() + std::max(clamped(start_), clamped(end_))};
  }

  int64_t start_;
  int64_t end_;
};

class Size final : public Operator {
 public:
  explicit Size(const Node& /*node*/) : Operator({.reads_only_shape = true}) {}

  void infer(Inference& inference) const override {
    inference.output().dims = Dims();
    inference.output().contents = Dims{product(inference.dims(0))};
  }

  Kernel prepare(Preparation& preparation) const override {
    return constant_kernel(Tensor::of<int64_t>({}, {static_cast<int64_t>(preparation.count(0))}));
  }
};

}  // namespace

WeightPtr constant_value(const Attributes& attributes) {
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (attributes.has(name)) return attributes.required<WeightPtr>(name);
  }
  if (const auto value = attributes.find<float>("value_float")) {
    return Weight::of(Tensor::of<float>({}, {*value}));
  }
  if (const auto value = attributes.find<int64_t>("value_int")) {
    return Weight::of(Tensor::of<int64_t>({}, {*value}));
  }
  if (const auto values = attributes.find<std::vector<float>>("value_floats")) {
    return Weight::of(list_tensor(*values));
  }
  if (const auto values = attributes.find<Shape>("value_ints"))
    return Weight::of(list_tensor(*values));
  if (const auto value = attributes.find<std::string>("value_string")) {
    return Weight::of(Tensor::of_strings({}, {*value}));
  }
  if (const auto values = attributes.find<std::vector<std::string>>("value_strings")) {
    return Weight::of(Tensor::of_strings({std::ssize(*values)}, *values));
  }
  fail(ErrorCode::InvalidModel, "it has no attribute that gives its value");
}

void register_generate(Registry& registry) {
  registry.add<Constant>("Constant");
  registry.add<ConstantOfShape>("ConstantOfShape");
  registry.add<Range>("Range");
  registry.add<ShapeOf>("Shape");
  registry.add<Size>("Size");
}

}  // namespace kerf::ops
