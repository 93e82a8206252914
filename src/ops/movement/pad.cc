#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/fail.h"
#include "ops/integer_list.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

enum class Mode { Constant, Reflect, Edge, Wrap };

constexpr int64_t kFiller = -1;

/// For each output position on an axis, the input position that it reads, or kFiller.
/// Negative pads crop first, and what remains is then padded.
Shape map_axis(Mode mode, int64_t size, int64_t before, int64_t after) {
  const int64_t first = std::max<int64_t>(-before, 0);
  const int64_t kept = size - first - std::max<int64_t>(-after, 0);
  if (kept <= 0 && mode != Mode::Constant) {
    fail(ErrorCode::InvalidModel, "an empty axis can be padded only with a constant");
  }
  const auto wrapped = [](int64_t position, int64_t period) {
    return (position % period + period) % period;
  };
  Shape sources(static_cast<size_t>(size + before + after));
  int64_t position = -before - first;
  for (int64_t& source : sources) {
    switch (mode) {
      case Mode::Constant:
        source = position >= 0 && position < kept ? first + position : kFiller;
        break;
      case Mode::Edge: source = first + std::clamp<int64_t>(position, 0, kept - 1); break;
      case Mode::Wrap: source = first + wrapped(position, kept); break;
      case Mode::Reflect: {
        const int64_t period = std::max<int64_t>(2 * (kept - 1), 1);
        source = first + std::min(wrapped(position, period), period - wrapped(position, period));
        break;
      }
    }
    ++position;
  }
  return sources;
}

/// Fills the output's rows, that is, its runs along the last axis, from `begin` up to `end`.
template <typename T>
void pad_rows(const std::vector<Shape>& maps, const Shape& strides, const T* in, T filler, T* out,
              size_t begin, size_t end) {
  const Shape& columns = maps.back();
  for (size_t row = begin; row < end; ++row) {
    int64_t offset = 0;
    bool is_filler = false;
    for (size_t axis = maps.size() - 1, rest = row; axis-- > 0; rest /= maps[axis].size()) {
      const int64_t source = maps[axis][rest % maps[axis].size()];
      is_filler = is_filler || source == kFiller;
      offset += source * strides[axis];
    }
    std::ranges::transform(columns, out + row * columns.size(), [&](int64_t source) {
      return is_filler || source == kFiller ? filler : in[offset + source];
    });
  }
}

class Pad final : public Operator {
 public:
  explicit Pad(const Node& node)
      : Operator({.shaping = {1, 3}}),
        mode_(node.attributes.choice<Mode>("mode", {{"constant", Mode::Constant},
                                                    {"reflect", Mode::Reflect},
                                                    {"edge", Mode::Edge},
                                                    {"wrap", Mode::Wrap}})),
        pads_(node, "pads", 1),
        filler_(node.attributes.real("value", 0)) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    inference.output().dims = unknown_dims(dims.size());
    if (inference.has(2)) inference.require_count(2, 1);
    const Dims pads = all_pads(inference);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      dims[axis] = dims[axis] + pads[axis] + pads[axis + dims.size()];
    }
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    if (shape.empty()) return copy_kernel(preparation);
    const Dims pads = all_pads(preparation);
    std::vector<Shape> maps;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      maps.push_back(
          map_axis(mode_, shape[axis], pads[axis].number(), pads[axis + shape.size()].number()));
    }
    const size_t rows = element_count(preparation.output().shape, 0, shape.size() - 1);
    return visit_size(preparation.type(0), [&]<typename T>(T fallback) -> Kernel {
      if (filler_ != 0)
        convert_elements(ElementType::Float32, &filler_, preparation.type(0), &fallback, 1);
      return [=, strides = dense_strides(shape)](const Buffers& buffers) {
        const T filler = buffers.in<T>(2) ? *buffers.in<T>(2) : fallback;
        buffers.team().for_ranges(rows, 2 * maps.back().size(), [&](size_t begin, size_t end) {
          pad_rows(maps, strides, buffers.in<T>(0), filler, buffers.out<T>(), begin, end);
        });
      };
    });
  }

 private:
  /// The pads before every axis, and then those after.
  Dims all_pads(const Operands& inputs) const {
    const size_t rank = inputs.rank(0);
    const std::optional<Dims> given = pads_.traced(inputs);
    if (!given) throw Undecided();
    Shape axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    if (inputs.has(3)) axes = inputs.integers(3);
    if (given->size() != 2 * axes.size()) {
      fail(ErrorCode::InvalidModel, "it has {} pads for {} axes, but needs two for each",
           given->size(), axes.size());
    }
    Dims pads(2 * rank);
    for (size_t i = 0; i < axes.size(); ++i) {
      const size_t axis = resolve_axis(axes[i], rank);
      pads[axis] = (*given)[i];
      pads[axis + rank] = (*given)[i + axes.size()];
    }
    return pads;
  }

  Mode mode_;
  IntegerList pads_;
  float filler_;
};

}  // namespace

void register_pad(Registry& registry) { registry.add<Pad>("Pad"); }

}  // namespace kerf::ops
