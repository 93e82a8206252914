// Operators that make the windows and the filter banks of a spectrogram.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ops/registry.h"
#include "ops/shape/type_attribute.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

/// An operator whose inputs are scalars, and whose result is computed in double precision.
class Table : public Operator {
 public:
  explicit Table(const Node& node)
      : Operator({.shaping = {0, 1, 2, 3, 4}}),
        type_(type_attribute(node.attributes, "output_datatype", ElementType::Float32)) {}

  void infer(Inference& inference) const final {
    inference.output().type = type_;
    for (size_t input = 0; input < inference.size(); ++input) inference.require_count(input, 1);
    inference.output().dims = output_dims(inference);
  }

  Kernel prepare(Preparation& preparation) const final {
    std::vector<double> values(element_count(preparation.output().shape));
    fill(preparation, values);
    return [values = std::move(values), type = type_](const Buffers& buffers) {
      convert_elements(ElementType::Float64, values.data(), type, buffers.out(), values.size());
    };
  }

 private:
  virtual Dims output_dims(const Operands& inputs) const = 0;
  /// The values start as zeros.
  virtual void fill(const Operands& inputs, std::span<double> values) const = 0;

  ElementType type_;
};

/// a - b cos(x) + c cos(2x), over one period of x.
class CosineWindow final : public Table {
 public:
  CosineWindow(const Node& node, double a, double b, double c)
      : Table(node), terms_{a, b, c}, is_periodic_(node.attributes.flag("periodic", true)) {}

 private:
  Dims output_dims(const Operands& inputs) const override { return inputs.sizes(0); }

  void fill(const Operands& /*inputs*/, std::span<double> values) const override {
    const auto period = static_cast<double>(values.size() - (is_periodic_ ? 0 : 1));
    if (period == 0) {
      values[0] = terms_[0] + terms_[1] + terms_[2];  // A lone symmetric sample is the peak.
      return;
    }
    for (size_t i = 0; i < values.size(); ++i) {
      const double x = 2 * std::numbers::pi * static_cast<double>(i) / period;
      values[i] = terms_[0] - terms_[1] * std::cos(x) + terms_[2] * std::cos(2 * x);
    }
  }

  std::array<double, 3> terms_;
  bool is_periodic_;
};

OperatorPtr hamming_window(const Node& node) {
  if (node.opset < 29) return std::make_shared<CosineWindow>(node, 25.0 / 46, 21.0 / 46, 0);
  return std::make_shared<CosineWindow>(node, node.attributes.real("alpha", 0.54F),
                                        node.attributes.real("beta", 0.46F), 0);
}

/// Triangular filters whose corners are evenly spaced in mels, and rounded down to whole bins.
class MelWeightMatrix final : public Table {
 public:
  using Table::Table;

 private:
  enum Input : size_t { Filters, Length, SampleRate, LowerEdge, UpperEdge };

  Dims output_dims(const Operands& inputs) const override {
    return {floor_divide(inputs.sizes(Length)[0], 2) + 1, inputs.sizes(Filters)[0]};
  }

  void fill(const Operands& inputs, std::span<double> values) const override {
    const int64_t filters = inputs.integer(Filters);
    const Shape corners = corners_of(inputs);
    for (int64_t filter = 0; filter < filters; ++filter) {
      const int64_t peak = corners[filter + 1];
      values[peak * filters + filter] = 1;
      for (const int64_t foot : {corners[filter], corners[filter + 2]}) {
        for (int64_t bin = std::min(foot, peak) + 1; bin < std::max(foot, peak); ++bin) {
          values[bin * filters + filter] =
              static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
        }
      }
    }
  }

  static Shape corners_of(const Operands& inputs) {
    // A mel is proportional to log(1 + hertz / 700), and the factor cancels.
    constexpr double kBreakHertz = 700;
    const double lowest = std::log1p(inputs.real(LowerEdge) / kBreakHertz);
    const double highest = std::log1p(inputs.real(UpperEdge) / kBreakHertz);
    const double length = inputs.real(Length);
    Shape corners(inputs.integer(Filters) + 2);
    const double step = (highest - lowest) / static_cast<double>(corners.size());
    for (size_t i = 0; i < corners.size(); ++i) {
      const double hertz = kBreakHertz * std::expm1(lowest + step * static_cast<double>(i));
      const double bin = std::floor((length + 1) * hertz / inputs.real(SampleRate));
      if (!(step >= 0 && bin >= 0 && bin <= length / 2)) {
        fail(ErrorCode::InvalidModel,
             "its edges must rise, and lie between 0 and half of the sample rate");
      }
      corners[i] = static_cast<int64_t>(bin);
    }
    return corners;
  }
};

}  // namespace

void register_signal_filters(Registry& registry) {
  registry.add<CosineWindow>("BlackmanWindow", 0.42, 0.5, 0.08);
  registry.add("HammingWindow", hamming_window);
  registry.add<CosineWindow>("HannWindow", 0.5, 0.5, 0.0);
  registry.add<MelWeightMatrix>("MelWeightMatrix");
}

}  // namespace kerf::ops
