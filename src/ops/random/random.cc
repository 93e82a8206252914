// Operators that draw random numbers.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "ops/registry.h"
#include "ops/shape/type_attribute.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// The SplitMix64 sequence, which can be read at any position. So threads need no generators of
/// their own, and results do not depend on how many there are.
class Stream {
 public:
  explicit Stream(uint64_t key) : key_(key) {}

  uint64_t bits(uint64_t position) const {
    uint64_t x = key_ + (position + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  /// At least 0 and below 1, with this many binary digits.
  double uniform(uint64_t position, int digits = 53) const {
    return static_cast<double>(bits(position) >> (64 - digits)) /
           static_cast<double>(uint64_t{1} << digits);
  }

  /// By the Box-Muller transform.
  double normal(uint64_t position) const {
    return std::sqrt(-2 * std::log(1 - uniform(2 * position))) *
           std::cos(2 * std::numbers::pi * uniform(2 * position + 1));
  }

 private:
  uint64_t key_;
};

/// Gives each run of a node a new stream. Copies share the count of runs, which thus outlives
/// plans.
class Streams {
 public:
  explicit Streams(std::optional<uint64_t> seed) : keys_(seed ? *seed : entropy()) {}

  static Streams of(const Node& node) {
    const std::optional<float> seed = node.attributes.find<float>("seed");
    return Streams(seed ? std::optional<uint64_t>(std::bit_cast<uint32_t>(*seed)) : std::nullopt);
  }

  Stream next() const { return Stream(keys_.bits(runs_->fetch_add(1))); }

 private:
  static uint64_t entropy() {
    std::random_device device;
    return uint64_t{device()} << 32 | device();
  }

  Stream keys_;
  std::shared_ptr<std::atomic<uint64_t>> runs_ = std::make_shared<std::atomic<uint64_t>>();
};

/// Sets element i of a tensor of any numeric type to `compute(i, x)`, where x is element i of
/// `in`, or 0 if that is null.
void generate(Team& team, size_t count, ElementType in_type, const std::byte* in,
              ElementType out_type, std::byte* out, FunctionRef<double(size_t, double)> compute) {
  team.for_ranges(count, 16, [&](size_t begin, size_t end) {
    std::array<double, 256> values;
    for (size_t first = begin; first < end; first += values.size()) {
      const size_t length = std::min(values.size(), end - first);
      if (in) {
        convert_elements(in_type, in + first * element_size(in_type), ElementType::Float64,
                         values.data(), length);
      }
      for (size_t i = 0; i < length; ++i) values[i] = compute(first + i, in ? values[i] : 0);
      convert_elements(ElementType::Float64, values.data(), out_type,
                       out + first * element_size(out_type), length);
    }
  });
}

/// The binary digits of a type's significand, or 0 if numbers cannot be drawn in it.
int digits_of(ElementType type) {
  switch (type) {
    case ElementType::BFloat16: return 8;
    case ElementType::Float16: return 11;
    case ElementType::Float32: return 24;
    case ElementType::Float64: return 53;
    default: return 0;
  }
}

/// RandomNormal and RandomUniform, and their twins that take the shape of an input.
class Draw final : public Operator {
 public:
  explicit Draw(const Node& node)
      : Operator({.unaligned = {0}, .random = true}),
        is_normal_(node.op_type.starts_with("RandomNormal")),
        shape_(node.attributes.find<Shape>("shape")),
        type_(type_attribute(node.attributes, "dtype",
                             shape_ ? ElementType::Float32 : ElementType::Undefined)),
        shift_(node.attributes.real(is_normal_ ? "mean" : "low", 0)),
        scale_(is_normal_ ? node.attributes.real("scale", 1)
                          : node.attributes.real("high", 1) - shift_),
        streams_(Streams::of(node)) {}

  void infer(Inference& inference) const override {
    const ElementType type = type_ == ElementType::Undefined ? inference.type(0) : type_;
    if (type != ElementType::Undefined && digits_of(type) == 0) {
      fail(ErrorCode::InvalidModel, "it cannot draw {}; set its dtype to a floating-point type",
           to_string(type));
    }
    inference.output().type = type;
    inference.output().dims = shape_ ? to_dims(*shape_) : inference.dims(0);
  }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType type = preparation.output().type;
    const size_t count = element_count(preparation.output().shape);
    return [=, *this, digits = digits_of(type)](const Buffers& buffers) {
      const Stream stream = streams_.next();
      generate(buffers.team(), count, type, nullptr, type, buffers.out(), [&](size_t i, double) {
        return shift_ + scale_ * (is_normal_ ? stream.normal(i) : stream.uniform(i, digits));
      });
    };
  }

 private:
  bool is_normal_;
  std::optional<Shape> shape_;
  ElementType type_;
  double shift_;
  double scale_;
  Streams streams_;
};

class Bernoulli final : public Operator {
 public:
  explicit Bernoulli(const Node& node)
      : Operator({.random = true}),
        type_(type_attribute(node.attributes, "dtype")),
        streams_(Streams::of(node)) {}

  void infer(Inference& inference) const override {
    inference.output().type = type_ == ElementType::Undefined ? inference.type(0) : type_;
    inference.output().dims = inference.dims(0);
  }

  Kernel prepare(Preparation& preparation) const override {
    return [streams = streams_, count = preparation.count(0), from = preparation.type(0),
            to = preparation.output().type](const Buffers& buffers) {
      const Stream stream = streams.next();
      generate(buffers.team(), count, from, buffers.in(0), to, buffers.out(),
               [&](size_t i, double chance) { return stream.uniform(i) < chance ? 1.0 : 0.0; });
    };
  }

 private:
  ElementType type_;
  Streams streams_;
};

class Multinomial final : public Operator {
 public:
  explicit Multinomial(const Node& node)
      : Operator({.random = true}),
        type_(type_attribute(node.attributes, "dtype", ElementType::Int32)),
        samples_(node.attributes.integer("sample_size", 1)),
        streams_(Streams::of(node)) {
    if (type_ != ElementType::Int32 && type_ != ElementType::Int64) {
      fail(ErrorCode::InvalidModel, "its dtype must be int32 or int64, not {}", to_string(type_));
    }
  }

  void infer(Inference& inference) const override {
    inference.output().type = type_;
    const Dims& dims = inference.dims(0);
    if (dims.size() != 2 || dims[1] == 0) {
      fail(ErrorCode::InvalidModel, "its input must be [batch, classes], with at least one class");
    }
    inference.output().dims = Dims{dims[0], samples_};
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t rows = preparation.shape(0)[0];
    const size_t classes = preparation.shape(0)[1];
    const ElementType from = preparation.type(0);
    const size_t scratch = preparation.reserve_scratch(classes * sizeof(double));
    return [=, *this](const Buffers& buffers) {
      const Stream stream = streams_.next();
      const std::span sums(buffers.scratch<double>(scratch), classes);
      for (size_t row = 0; row < rows; ++row) {
        convert_elements(from, buffers.in(0) + row * classes * element_size(from),
                         ElementType::Float64, sums.data(), classes);
        const double total = accumulate_odds(sums);
        const size_t first = row * samples_;
        generate(buffers.team(), samples_, type_, nullptr, type_,
                 buffers.out() + first * element_size(type_), [&](size_t i, double) {
                   const double point = (1 - stream.uniform(first + i)) * total;
                   return static_cast<double>(std::ranges::lower_bound(sums, point) - sums.begin());
                 });
      }
    };
  }

 private:
  /// Replaces log-probabilities with the running sums of the odds, and returns the last.
  static double accumulate_odds(std::span<double> values) {
    const double largest = std::ranges::max(values);
    double total = 0;
    for (double& value : values) value = total += std::exp(value - largest);
    if (std::isnan(total)) {
      fail(ErrorCode::InvalidInput,
           "a row of log-probabilities has a NaN, an infinity, or no possible class");
    }
    return total;
  }

  ElementType type_;
  int64_t samples_;
  Streams streams_;
};

class Dropout final : public Operator {
 public:
  explicit Dropout(const Node& node)
      : Operator({.random = may_train(node)}),
        has_mask_(node.output(1) != nullptr),
        streams_(may_train(node) ? std::optional<uint64_t>(node.attributes.find<int64_t>("seed"))
                                 : 0) {}

  void infer(Inference& inference) const override {
    for (const size_t input : {1, 2}) {
      if (inference.has(input)) inference.require_count(input, 1);
    }
    for (size_t i = 0; i < inference.output_count(); ++i) {
      inference.output(i).dims = inference.dims(0);
    }
  }

  bool is_view(const Operands& /*inputs*/) const override { return !traits().random && !has_mask_; }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType type = preparation.type(0);
    const ElementType ratio_type = preparation.has(1) ? preparation.type(1) : type;
    const ElementType mask_type = has_mask_ ? preparation.output(1).type : type;
    return [=, streams = streams_, count = preparation.count(0)](const Buffers& buffers) {
      const double ratio = ratio_of(buffers, ratio_type);
      const Stream stream = streams.next();
      const auto keeps = [&](size_t i) { return ratio == 0 || stream.uniform(i) >= ratio; };
      if (ratio == 0) {
        std::memcpy(buffers.out(), buffers.in(0), count * element_size(type));
      } else {
        generate(buffers.team(), count, type, buffers.in(0), type, buffers.out(),
                 [&](size_t i, double x) { return keeps(i) ? x / (1 - ratio) : 0; });
      }
      if (!buffers.out(1)) return;
      generate(buffers.team(), count, mask_type, nullptr, mask_type, buffers.out(1),
               [&](size_t i, double) { return keeps(i) ? 1.0 : 0.0; });
    };
  }

 private:
  static bool may_train(const Node& node) {
    if (!node.input(2)) return false;
    const WeightPtr& mode = node.input(2)->facts.constant;
    return !mode || mode->type() != ElementType::Bool ||
           to_vector<int64_t>(mode->values()) != Shape{0};
  }

  /// The share of the elements that this run drops.
  static double ratio_of(const Buffers& buffers, ElementType type) {
    if (!buffers.in(2) || *buffers.in<uint8_t>(2) == 0) return 0;
    double ratio = 0.5;
    if (buffers.in(1)) convert_elements(type, buffers.in(1), ElementType::Float64, &ratio, 1);
    if (!(ratio >= 0 && ratio < 1)) {
      fail(ErrorCode::InvalidInput, "its ratio is {}, but must be at least 0 and below 1", ratio);
    }
    return ratio;
  }

  bool has_mask_;
  Streams streams_;
};

}  // namespace

void register_random(Registry& registry) {
  registry.add<Bernoulli>("Bernoulli");
  registry.add<Dropout>("Dropout");
  registry.add<Multinomial>("Multinomial");
  for (const char* name :
       {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}) {
    registry.add<Draw>(name);
  }
}

}  // namespace kerf::ops
