#include <numeric>

#include "base/fail.h"
#include "ops/integer_list.h"
#include "ops/movement/copy.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"

namespace kerf::ops {
namespace {

/// One of the tensors that a larger one is joined from or split into.
struct Part {
  kernels::StridedCopy copy;
  /// Where it starts in the larger one, in bytes.
  size_t offset;
};

class Concat final : public Operator {
 public:
  explicit Concat(const Node& node)
      : Operator({.strided = InputSet::all(), .strided_output = true}),
        axis_(node.attributes.required<int64_t>("axis")) {}

  void infer(Inference& inference) const override {
    Dims result = inference.dims(0);
    const size_t axis = resolve_axis(axis_, result.size());
    for (size_t input = 1; input < inference.size(); ++input) {
      const Dims& dims = inference.dims(input);
      bool fits = dims.size() == result.size();
      for (size_t i = 0; fits && i < dims.size(); ++i) {
        fits = i == axis || !differ(result[i], dims[i]);
        if (i == axis) {
          result[i] = result[i] + dims[i];
        } else if (is_simpler(dims[i], result[i])) {
          result[i] = dims[i];
        }
      }
      if (!fits) {
        fail(ErrorCode::InvalidModel, "the shapes {} and {} must be equal but for axis {}",
             format_dims(inference.dims(0)), format_dims(dims), axis);
      }
    }
    inference.output().dims = result;
    if (axis == 0) trace_contents(inference);
  }

  std::optional<size_t> joined_axis(const Operands& inputs) const override {
    return resolve_axis(axis_, inputs.rank(0));
  }

  Kernel prepare(Preparation& preparation) const override {
    const Result& output = preparation.output();
    const size_t axis = resolve_axis(axis_, output.shape.size());
    const Shape strides = strides_of(output);
    const size_t size = element_size(output.type);
    std::vector<Part> parts;
    for (size_t i = 0, offset = 0; i < preparation.size(); ++i) {
      const Shape shape = preparation.shape(i);
      parts.push_back({{shape, input_strides(preparation, i), strides, size}, offset});
      offset += shape[axis] * strides[axis] * size;
    }
    return [parts = std::move(parts)](const Buffers& buffers) {
      for (size_t i = 0; i < parts.size(); ++i) {
        std::byte* destination = buffers.out() + parts[i].offset;
        if (buffers.in(i) != destination)
          parts[i].copy.run(buffers.team(), buffers.in(i), destination);
      }
    };
  }

 private:
  /// Of two sizes that must be equal, a number says more than an expression, and that more than
  /// "?".
  static bool is_simpler(const Dim& a, const Dim& b) {
    if (a == b || b.is_number()) return false;
    if (a.is_number()) return true;
    const std::string first = a.to_string();
    const std::string second = b.to_string();
    return first != "?" && (second == "?" || first.size() < second.size());
  }

  static void trace_contents(Inference& inference) {
    Dims contents;
    for (const Facts* input : inference.all()) {
      if (!input->contents) return;
      contents.insert(contents.end(), input->contents->begin(), input->contents->end());
    }
    inference.output().contents = std::move(contents);
  }

  int64_t axis_;
};

class Split final : public Operator {
 public:
  explicit Split(const Node& node)
      : Operator({.shaping = {1}, .strided = {0}, .strided_output = true}),
        axis_(node.attributes.integer("axis", 0)),
        sizes_(node, "split", 1),
        last_may_be_shorter_(node.opset >= 18) {
    const auto outputs = static_cast<int64_t>(node.outputs().size());
    if (node.attributes.integer("num_outputs", outputs) != outputs) {
      fail(ErrorCode::InvalidModel, "num_outputs differs from its {} outputs", outputs);
    }
  }

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    const size_t axis = resolve_axis(axis_, dims.size());
    const Dims sizes = part_sizes(inference, dims[axis]);
    if (sizes.size() != inference.output_count() || std::ranges::any_of(sizes, is_negative) ||
        differ(std::accumulate(sizes.begin(), sizes.end(), Dim(0)), dims[axis])) {
      fail(ErrorCode::InvalidModel, "axis {} cannot be split into {} parts of the sizes {}", axis,
           inference.output_count(), format_dims(sizes));
    }
    for (size_t i = 0; i < sizes.size(); ++i) {
      dims[axis] = sizes[i];
      inference.output(i).dims = dims;
    }
  }

  std::optional<Cut> as_cut(const Operands& inputs) const override {
    return Cut{.axis = resolve_axis(axis_, inputs.rank(0))};
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t axis = resolve_axis(axis_, preparation.rank(0));
    const Shape strides = input_strides(preparation, 0);
    const size_t size = element_size(preparation.type(0));
    std::vector<Part> parts;
    for (size_t offset = 0; const Result& output : preparation.outputs()) {
      parts.push_back({{output.shape, strides, strides_of(output), size}, offset});
      offset += output.shape[axis] * strides[axis] * size;
    }
    return [parts = std::move(parts)](const Buffers& buffers) {
      for (size_t i = 0; i < parts.size(); ++i) {
        const std::byte* source = buffers.in(0) + parts[i].offset;
        if (buffers.out(i) != source) parts[i].copy.run(buffers.team(), source, buffers.out(i));
      }
    };
  }

 private:
  Dims part_sizes(const Inference& inference, const Dim& total) const {
    const auto count = static_cast<int64_t>(inference.output_count());
    const std::optional<Dims> given = sizes_.traced(inference);
    if (!given) return unknown_dims(inference.output_count());
    if (!given->empty()) return *given;
    if (!last_may_be_shorter_) return Dims(inference.output_count(), floor_divide(total, count));
    Dims sizes(inference.output_count(), ceil_divide(total, count));
    sizes.back() = total - sizes.back() * (count - 1);
    return sizes;
  }

  int64_t axis_;
  IntegerList sizes_;
  bool last_may_be_shorter_;
};

}  // namespace

void register_concat(Registry& registry) {
  registry.add<Concat>("Concat");
  registry.add<Split>("Split");
}

}  // namespace kerf::ops
