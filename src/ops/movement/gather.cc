#include <cstring>
#include <utility>

#include "ops/movement/indices.h"
#include "ops/registry.h"
#include "tensor/strided_walk.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

class Gather final : public Operator {
 public:
  explicit Gather(const Node& node)
      : Operator({.unaligned = {0}}), axis_(node.attributes.integer("axis", 0)) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    const auto axis = static_cast<ptrdiff_t>(resolve_axis(axis_, dims.size()));
    dims.insert(dims.erase(dims.begin() + axis), inference.dims(1).begin(),
                inference.dims(1).end());
    inference.output().dims = dims;

    const std::optional<Dims>& contents = inference[0].contents;
    if (!contents || inference.rank(0) != 1 || !inference[1].contents) return;
    const Shape indices = inference.integers(1);
    Dims& taken = inference.output().contents.emplace();
    for (const int64_t index : indices) {
      taken.push_back((*contents)[resolve_index(index, static_cast<int64_t>(contents->size()))]);
    }
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const size_t axis = resolve_axis(axis_, shape.size());
    const size_t outer = element_count(shape, 0, axis);
    const int64_t size = shape[axis];
    const size_t row_bytes =
        element_count(shape, axis + 1, shape.size()) * element_size(preparation.type(0));
    const size_t count = preparation.count(1);
    const ElementType index_type = preparation.type(1);
    return [=](const Buffers& buffers) {
      buffers.team().for_ranges(outer * count, row_bytes / 4 + 8, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          const int64_t index =
              resolve_index(read_index(buffers.in(1), index_type, row % count), size);
          std::memcpy(buffers.out() + row * row_bytes,
                      buffers.in(0) + (row / count * size + index) * row_bytes, row_bytes);
        }
      });
    };
  }

 private:
  int64_t axis_;
};

class GatherElements final : public Operator {
 public:
  explicit GatherElements(const Node& node) : axis_(node.attributes.integer("axis", 0)) {}

  void infer(Inference& inference) const override {
    const Dims& indices = inference.dims(1);
    inference.output().dims = indices;
    const Dims& data = inference.dims(0);
    const size_t axis = resolve_axis(axis_, data.size());
    bool fits = indices.size() == data.size();
    for (size_t i = 0; fits && i < data.size(); ++i) {
      const Dim room = data[i] - indices[i];
      fits = i == axis || !room.is_number() || room.number() >= 0;
    }
    if (!fits)
      fail(ErrorCode::InvalidModel, "the indices must have the data's rank, and fit inside it");
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const size_t axis = resolve_axis(axis_, shape.size());
    Shape strides = dense_strides(shape);
    const int64_t axis_stride = std::exchange(strides[axis], 0);
    const StridedWalk<1> walk(preparation.output().shape, {strides});
    return visit_size(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=, size = shape[axis], index_type = preparation.type(1)](const Buffers& buffers) {
        walk.for_runs(0, walk.size(), [&](size_t first, const auto& offsets, size_t count) {
          for (size_t i = 0; i < count; ++i) {
            const int64_t index =
                resolve_index(read_index(buffers.in(1), index_type, first + i), size);
            buffers.out<T>()[first + i] =
                buffers.in<T>(0)[offsets[0] + i * walk.steps()[0] + index * axis_stride];
          }
        });
      };
    });
  }

 private:
  int64_t axis_;
};

}  // namespace

void register_gather(Registry& registry) {
  registry.add<Gather>("Gather");
  registry.add<GatherElements>("GatherElements");
}

}  // namespace kerf::ops
