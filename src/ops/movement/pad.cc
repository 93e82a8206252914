#include "ops/movement/pad.h"

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "ops/integer_list.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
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

/// A padding whose *lines* run along the last axis that changes. Their *cells* are all that lies at
/// one position of that axis, such as the channels of a pixel.
class Padder {
 public:
  Padder(Mode mode, const Shape& shape, const Shape& pads) : strides_(dense_strides(shape)) {
    size_t axes = shape.size();
    while (axes > 1 && pads[axes - 1] == 0 && pads[axes - 1 + shape.size()] == 0) --axes;
    for (size_t axis = 0; axis < axes; ++axis) {
      maps_.push_back(map_axis(mode, shape[axis], pads[axis], pads[axis + shape.size()]));
      if (axis + 1 < axes) lines_ *= maps_.back().size();
    }
    cell_ = element_count(shape, axes, shape.size());
    const auto length = std::ssize(maps_.back());
    kept_begin_ = std::clamp<int64_t>(pads[axes - 1], 0, length);
    kept_end_ = std::clamp<int64_t>(pads[axes - 1] + shape[axes - 1], kept_begin_, length);
  }

  template <typename T>
  void run(Team& team, const T* in, T filler, T* out) const {
    const size_t length = maps_.back().size() * cell_;
    team.for_ranges(lines_, length, [&](size_t begin, size_t end) {
      for (size_t line = begin; line < end; ++line) {
        if (const std::optional<int64_t> start = source_of(line)) {
          pad_line(in + *start, filler, out + line * length);
        } else {
          std::fill_n(out + line * length, length, filler);
        }
      }
    });
  }

 private:
  /// Where the line that this one reads starts, unless it is all filler.
  std::optional<int64_t> source_of(size_t line) const {
    int64_t offset = 0;
    for (size_t axis = maps_.size() - 1; axis-- > 0; line /= maps_[axis].size()) {
      const int64_t source = maps_[axis][line % maps_[axis].size()];
      if (source == kFiller) return std::nullopt;
      offset += source * strides_[axis];
    }
    return offset;
  }

  template <typename T>
  void pad_line(const T* in, T filler, T* out) const {
    const Shape& sources = maps_.back();
    for (int64_t position = 0; position < std::ssize(sources);) {
      const int64_t cells =
          position == kept_begin_ ? std::max<int64_t>(kept_end_ - position, 1) : 1;
      if (sources[position] == kFiller) {
        std::fill_n(out + position * cell_, cells * cell_, filler);
      } else {
        std::copy_n(in + sources[position] * cell_, cells * cell_, out + position * cell_);
      }
      position += cells;
    }
  }

  Shape strides_;
  std::vector<Shape> maps_;
  size_t lines_ = 1;
  size_t cell_;
  /// The cells of a line that are the input's, in their order.
  int64_t kept_begin_;
  int64_t kept_end_;
};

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
    const Padder padder(mode_, shape, to_shape(all_pads(preparation)).value());
    return visit_size(preparation.type(0), [&]<typename T>(T fallback) -> Kernel {
      if (filler_ != 0)
        convert_elements(ElementType::Float32, &filler_, preparation.type(0), &fallback, 1);
      return [padder, fallback](const Buffers& buffers) {
        const T filler = buffers.in<T>(2) ? *buffers.in<T>(2) : fallback;
        padder.run(buffers.team(), buffers.in<T>(0), filler, buffers.out<T>());
      };
    });
  }

  Shape sources(const Operands& inputs, size_t axis) const {
    const Shape pads = to_shape(all_pads(inputs)).value();
    return map_axis(mode_, inputs.shape(0)[axis], pads[axis], pads[axis + inputs.rank(0)]);
  }

 private:
  /// The pads before every axis, and then those after.
  Dims all_pads(const Operands& inputs) const {
    const size_t rank = inputs.rank(0);
    const std::optional<Dims> given = pads_.traced(inputs);
    if (!given) throw Undecided();
    const Shape axes = inputs.has(3) ? inputs.integers(3) : all_axes(rank);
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

Shape pad_sources(const Node& node, const Operands& inputs, size_t axis) {
  return Pad(node).sources(inputs, axis);
}

void register_pad(Registry& registry) { registry.add<Pad>("Pad"); }

}  // namespace kerf::ops
