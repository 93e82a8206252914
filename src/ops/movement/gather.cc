#include <cstring>

#include "base/bytes.h"
#include "base/mapped_file.h"
#include "ops/movement/element_indices.h"
#include "ops/movement/index_tuples.h"
#include "ops/registry.h"
#include "ops/tensor_parts.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// The table, if its rows are best read from its file one by one. Through the mapping, a few
/// scattered rows would soon bring all of it into memory.
const Bytes* table_on_disk(const Preparation& preparation, size_t rows, size_t row_bytes) {
  // A read takes about as long as copying 4 KiB.
  constexpr size_t kLongRowBytes = 1024;
  constexpr size_t kMostShortRows = 4096;
  const Bytes* table = preparation.is_weight(0) ? preparation[0].constant->raw_elements() : nullptr;
  const bool suits = table && table->file() && table->size() > kMappingGranule / 2 &&
                     (row_bytes >= kLongRowBytes || rows <= kMostShortRows);
  return suits ? table : nullptr;
}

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
    const auto for_rows = [=](const Buffers& buffers, const auto& copy) {
      buffers.team().for_ranges(outer * count, row_bytes / 4 + 8, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          const int64_t index =
              resolve_index(read_index(buffers.in(1), index_type, row % count), size);
          copy((row / count * size + index) * row_bytes, buffers.out() + row * row_bytes);
        }
      });
    };
    if (const Bytes* table = table_on_disk(preparation, outer * count, row_bytes)) {
      preparation.mark_taken(0);
      return [=, table = *table](const Buffers& buffers) {
        const MappedFile::Reader reader(*table.file());
        for_rows(buffers, [&](size_t offset, std::byte* out) {
          reader.copy(table.view().substr(offset, row_bytes), out);
        });
      };
    }
    return [=](const Buffers& buffers) {
      for_rows(buffers, [&](size_t offset, std::byte* out) {
        std::memcpy(out, buffers.in(0) + offset, row_bytes);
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
    inference.output().dims = inference.dims(1);
    ElementIndices::check(inference, axis_);
  }

  Kernel prepare(Preparation& preparation) const override {
    return visit_size(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [indices = ElementIndices::of(preparation, axis_)](const Buffers& buffers) {
        indices.for_each(buffers.in(1), [&](size_t position, size_t element) {
          buffers.out<T>()[position] = buffers.in<T>(0)[element];
        });
      };
    });
  }

 private:
  int64_t axis_;
};

class GatherND final : public Operator {
 public:
  explicit GatherND(const Node& node)
      : Operator({.unaligned = {0}}), batch_axes_(node.attributes.integer("batch_dims", 0)) {
    if (batch_axes_ < 0) fail(ErrorCode::InvalidModel, "its batch_dims must not be negative");
  }

  void infer(Inference& inference) const override {
    inference.output().dims = IndexTuples::addressed_dims(inference, batch_axes_);
  }

  Kernel prepare(Preparation& preparation) const override {
    const IndexTuples tuples(preparation, batch_axes_);
    const size_t count = element_count(preparation.output().shape) / tuples.slice_length();
    const size_t size = element_size(preparation.type(0));
    return [=, bytes = tuples.slice_length() * size](const Buffers& buffers) {
      buffers.team().for_ranges(count, bytes / 4 + 16, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
          std::memcpy(buffers.out() + i * bytes,
                      buffers.in(0) + tuples.offset(buffers.in(1), i) * size, bytes);
        }
      });
    };
  }

 private:
  int64_t batch_axes_;
};

class Compress final : public Operator {
 public:
  explicit Compress(const Node& node)
      : Operator({.data_dependent = true}), axis_(node.attributes.find<int64_t>("axis")) {}

  void infer(Inference& inference) const override {
    Dims dims = axis_ ? inference.dims(0) : Dims(1);
    dims[resolve_axis(axis_.value_or(0), dims.size())] = Dim::unknown();
    inference.output().dims = dims;
    if (inference.rank(1) != 1) fail(ErrorCode::InvalidModel, "its condition must have one axis");
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    const Tensor data =
        axis_ ? inputs[0] : inputs[0].reshaped({static_cast<int64_t>(inputs[0].size())});
    const size_t axis = resolve_axis(axis_.value_or(0), data.shape().size());
    const int64_t size = data.shape()[axis];
    const auto* flags = static_cast<const uint8_t*>(inputs[1].data());
    Shape kept;
    for (size_t i = 0; i < inputs[1].size(); ++i) {
      if (flags[i] != 0) kept.push_back(resolve_index(static_cast<int64_t>(i), size));
    }
    return {take_along(data, axis, kept)};
  }

 private:
  /// Without one, the input is flattened.
  std::optional<int64_t> axis_;
};

}  // namespace

void register_gather(Registry& registry) {
  registry.add<Compress>("Compress");
  registry.add<Gather>("Gather");
  registry.add<GatherElements>("GatherElements");
  registry.add<GatherND>("GatherND");
}

}  // namespace kerf::ops
