// Operators that set or keep elements by their position: diagonals, triangles and one-hot codes.
#include <algorithm>
#include <cstring>

#include "ops/lines.h"
#include "ops/registry.h"
#include "ops/shape/type_attribute.h"
#include "ops/shape_rules.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

class EyeLike final : public Operator {
 public:
  explicit EyeLike(const Node& node)
      : Operator({.reads_only_shape = true}),
        type_(type_attribute(node.attributes, "dtype")),
        diagonal_(node.attributes.integer("k", 0)) {}

  void infer(Inference& inference) const override {
    inference.output().type = type_ == ElementType::Undefined ? inference.type(0) : type_;
    if (inference.rank(0) != 2) fail(ErrorCode::InvalidModel, "its input must have 2 axes");
    inference.output().dims = inference.dims(0);
  }

  Kernel prepare(Preparation& preparation) const override {
    const int64_t rows = preparation.output().shape[0];
    const int64_t columns = preparation.output().shape[1];
    const int64_t diagonal = std::clamp(diagonal_, -rows, columns);
    const Tensor one = convert(Tensor::of<float>({}, {1}), preparation.output().type);
    return [=, size = one.byte_size()](const Buffers& buffers) {
      std::memset(buffers.out(), 0, rows * columns * size);
      const int64_t end = std::min(rows, columns - diagonal);
      for (int64_t row = std::max<int64_t>(-diagonal, 0); row < end; ++row) {
        std::memcpy(buffers.out() + (row * columns + row + diagonal) * size, one.data(), size);
      }
    };
  }

 private:
  ElementType type_;
  int64_t diagonal_;
};

class Trilu final : public Operator {
 public:
  explicit Trilu(const Node& node)
      : Operator({.overwritable = {0}, .unaligned = {0}}),
        is_upper_(node.attributes.flag("upper", true)) {}

  void infer(Inference& inference) const override {
    if (inference.has(1)) inference.require_count(1, 1);
    if (inference.rank(0) < 2) fail(ErrorCode::InvalidModel, "its input must have at least 2 axes");
    inference.output().dims = inference.dims(0);
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const int64_t rows = shape[shape.size() - 2];
    const int64_t columns = shape.back();
    const size_t all_rows = element_count(shape, 0, shape.size() - 1);
    const size_t size = element_size(preparation.type(0));
    return [=, is_upper = is_upper_](const Buffers& buffers) {
      const int64_t diagonal =
          buffers.in(1) ? std::clamp(*buffers.in<int64_t>(1), -rows, columns) : 0;
      const size_t width = columns * size;
      buffers.team().for_ranges(all_rows, columns, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          const int64_t edge = static_cast<int64_t>(row % rows) + diagonal + (is_upper ? 0 : 1);
          const size_t left = std::clamp<int64_t>(edge, 0, columns) * size;
          const size_t kept = row * width + (is_upper ? left : 0);
          const size_t kept_bytes = is_upper ? width - left : left;
          if (buffers.in(0) != buffers.out()) {
            std::memcpy(buffers.out() + kept, buffers.in(0) + kept, kept_bytes);
          }
          std::memset(buffers.out() + row * width + (is_upper ? 0 : left), 0, width - kept_bytes);
        }
      });
    };
  }

 private:
  bool is_upper_;
};

class OneHot final : public Operator {
 public:
  explicit OneHot(const Node& node)
      : Operator({.shaping = {1}}), axis_(node.attributes.integer("axis", -1)) {}

  void infer(Inference& inference) const override {
    inference.require_count(1, 1);
    inference.require_count(2, 2);
    Dims dims = inference.dims(0);
    const auto axis = static_cast<ptrdiff_t>(resolve_axis(axis_, dims.size() + 1));
    const Dim depth = inference.knows_values(1) ? inference.integer(1)
                      : inference[1].contents   ? inference[1].contents->front()
                                                : Dim::unknown();
    if (is_negative(depth)) {
      fail(ErrorCode::InvalidModel, "its depth is {}, but must not be negative", depth.number());
    }
    dims.insert(dims.begin() + axis, depth);
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape& shape = preparation.output().shape;
    const size_t axis = resolve_axis(axis_, shape.size());
    const int64_t depth = shape[axis];
    const Lines lines(shape, axis);
    const size_t count = preparation.count(0);
    const ElementType index_type = preparation.type(0);
    const size_t scratch = preparation.reserve_scratch(count * sizeof(int64_t));
    return visit_size(preparation.type(2), [&]<typename T>(T) -> Kernel {
      return [=](const Buffers& buffers) {
        auto* indices = buffers.scratch<int64_t>(scratch);
        convert_elements(index_type, buffers.in(0), ElementType::Int64, indices, count);
        const T* off_and_on = buffers.in<T>(2);
        std::fill_n(buffers.out<T>(), count * depth, off_and_on[0]);
        for (size_t i = 0; i < count; ++i) {
          const int64_t index = indices[i] < 0 ? indices[i] + depth : indices[i];
          if (index < 0 || index >= depth) continue;
          buffers.out<T>()[lines.start(i) + index * lines.stride] = off_and_on[1];
        }
      };
    });
  }

 private:
  int64_t axis_;
};

}  // namespace

void register_position_patterns(Registry& registry) {
  registry.add<EyeLike>("EyeLike");
  registry.add<OneHot>("OneHot");
  registry.add<Trilu>("Trilu");
}

}  // namespace kerf::ops
