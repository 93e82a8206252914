#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "ops/classical/scores.h"
#include "ops/classical/tables.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// The kernel that calls `map(in, out, width)` for each run along the first input's last axis. The
/// output has the type Out, or the input's if that is void.
template <typename Out, typename Map>
Kernel row_kernel(const Preparation& preparation, Map map) {
  const size_t width = preparation.rank(0) == 0 ? 1 : preparation.shape(0).back();
  const size_t rows = preparation.count(0) / width;
  return visit_among<float, double, int64_t, int32_t>(
      preparation.type(0), [&]<typename T>(T) -> Kernel {
        return [=](const Buffers& buffers) {
          auto* out = buffers.out<std::conditional_t<std::is_void_v<Out>, T, Out>>();
          buffers.team().for_ranges(rows, width, [&](size_t begin, size_t end) {
            for (size_t row = begin; row < end; ++row)
              map(buffers.in<T>(0) + row * width, out + row * width, width);
          });
        };
      });
}

class Scaler final : public Operator {
 public:
  explicit Scaler(const Node& node)
      : offsets_(node.attributes.find<std::vector<float>>("offset").value_or(std::vector{0.0F})),
        scales_(node.attributes.find<std::vector<float>>("scale").value_or(std::vector{1.0F})) {
    if (offsets_.size() == 1) offsets_ = std::vector(scales_.size(), offsets_[0]);
    if (scales_.size() == 1) scales_ = std::vector(offsets_.size(), scales_[0]);
    require_length("scale", scales_.size(), offsets_.size());
  }

  void infer(Inference& inference) const override {
    inference.output().dims = inference.dims(0);
    if (scales_.size() != 1) require_features(inference, scales_.size());
  }

  Kernel prepare(Preparation& preparation) const override {
    return row_kernel<float>(preparation, [this](const auto* in, float* out, size_t width) {
      const size_t step = scales_.size() == 1 ? 0 : 1;
      for (size_t i = 0; i < width; ++i) out[i] = (in[i] - offsets_[i * step]) * scales_[i * step];
    });
  }

 private:
  std::vector<float> offsets_;
  std::vector<float> scales_;
};

/// As in ONNX Runtime, MAX divides by the highest value, and not by the largest magnitude.
class Normalizer final : public Operator {
 public:
  explicit Normalizer(const Node& node)
      : norm_(node.attributes.choice<Norm>(
            "norm", {{"MAX", Norm::Highest}, {"L1", Norm::L1}, {"L2", Norm::L2}})) {}

  void infer(Inference& inference) const override {
    count_rows(inference);
    inference.output().dims = inference.dims(0);
  }

  Kernel prepare(Preparation& preparation) const override {
    return row_kernel<float>(preparation, [norm = norm_](const auto* in, float* out, size_t width) {
      double size = norm == Norm::Highest ? in[0] : 0;
      for (size_t i = 0; i < width; ++i) {
        const auto value = static_cast<double>(in[i]);
        size = norm == Norm::Highest ? std::max(size, value)
                                     : size + (norm == Norm::L1 ? std::abs(value) : value * value);
      }
      if (norm == Norm::L2) size = std::sqrt(size);
      if (size == 0) size = 1;
      for (size_t i = 0; i < width; ++i) out[i] = in[i] / size;
    });
  }

 private:
  enum class Norm { Highest, L1, L2 };
  Norm norm_;
};

class Imputer final : public Operator {
 public:
  explicit Imputer(const Node& node)
      : reals_(find_reals(node.attributes, {"imputed_value_floats"})),
        integers_(node.attributes.integers("imputed_value_int64s")),
        missing_real_(node.attributes.real("replaced_value_float", 0)),
        missing_integer_(node.attributes.integer("replaced_value_int64", 0)) {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference.dims(0);
    if (inference.type(0) == ElementType::Undefined) return;
    const size_t count = is_floating(inference.type(0)) ? reals_.size() : integers_.size();
    if (count == 0) {
      fail(ErrorCode::InvalidModel, "it has no values to impute for {}; add a Cast before it",
           to_string(inference.type(0)));
    }
    if (count > 1) require_features(inference, count);
  }

  Kernel prepare(Preparation& preparation) const override {
    return row_kernel<void>(preparation, [this]<typename T>(const T* in, T* out, size_t width) {
      for (size_t i = 0; i < width; ++i) {
        if constexpr (std::is_floating_point_v<T>) {
          const bool is_missing =
              std::isnan(missing_real_) ? std::isnan(in[i]) : in[i] == missing_real_;
          out[i] = is_missing ? reals_[reals_.size() == 1 ? 0 : i] : in[i];
        } else {
          out[i] = in[i] == missing_integer_ ? integers_[integers_.size() == 1 ? 0 : i] : in[i];
        }
      }
    });
  }

 private:
  std::vector<double> reals_;
  Shape integers_;
  float missing_real_;
  int64_t missing_integer_;
};

class Binarizer final : public Operator {
 public:
  explicit Binarizer(const Node& node) : threshold_(node.attributes.real("threshold", 0)) {}

  void infer(Inference& inference) const override { inference.output().dims = inference.dims(0); }

  Kernel prepare(Preparation& preparation) const override {
    return row_kernel<void>(preparation,
                            [threshold = threshold_](const auto* in, auto* out, size_t width) {
                              for (size_t i = 0; i < width; ++i) out[i] = in[i] > threshold ? 1 : 0;
                            });
  }

 private:
  float threshold_;
};

class ArrayFeatureExtractor final : public Operator {
 public:
  explicit ArrayFeatureExtractor(const Node& /*node*/) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    if (dims.empty()) fail(ErrorCode::InvalidModel, "its input needs an axis; reshape it");
    dims.back() = product(inference.dims(1));
    if (dims.size() == 1) dims.insert(dims.begin(), 1);
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    const int64_t width = preparation.shape(0).back();
    const size_t count = preparation.count(1);
    const size_t rows = element_count(preparation.output().shape) / count;
    return visit_size(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=](const Buffers& buffers) {
        const std::span indices(buffers.in<int64_t>(1), count);
        for (const int64_t index : indices) {
          if (index >= 0 && index < width) continue;
          fail(ErrorCode::InvalidInput, "the index {} is out of range for {} features", index,
               width);
        }
        T* out = buffers.out<T>();
        for (size_t row = 0; row < rows; ++row) {
          for (const int64_t index : indices) *out++ = buffers.in<T>(0)[row * width + index];
        }
      };
    });
  }
};

/// Joins its inputs' rows, each cut or padded with zeros to its declared width.
class FeatureVectorizer final : public Operator {
 public:
  explicit FeatureVectorizer(const Node& node)
      : widths_(node.attributes.integers("inputdimensions")) {
    require_length("inputdimensions", widths_.size(), node.inputs().size());
    for (const int64_t width : widths_) {
      if (width < 0)
        fail(ErrorCode::InvalidModel, "inputdimensions has the negative size {}", width);
      total_ = checked_add(total_, width);
    }
  }

  void infer(Inference& inference) const override {
    const auto rows_of = [&](size_t input) {
      return inference.rank(input) < 2 ? 1 : inference.dims(input)[0];
    };
    for (size_t i = 1; i < inference.size(); ++i) {
      if (differ(rows_of(i), rows_of(0)))
        fail(ErrorCode::InvalidModel, "its inputs must have equally many rows");
    }
    inference.output().dims = Dims{rows_of(0), total_};
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t rows = preparation.output().shape[0];
    std::vector<size_t> given(widths_.size());
    for (size_t i = 0; i < given.size(); ++i) given[i] = preparation.count(i) / rows;
    return [=, this, type = preparation.type(0)](const Buffers& buffers) {
      auto* out = buffers.out<float>();
      std::fill_n(out, rows * total_, 0);
      for (size_t row = 0; row < rows; ++row) {
        for (size_t i = 0; i < given.size(); out += widths_[i++]) {
          convert_elements(type, buffers.in(i) + row * given[i] * element_size(type),
                           ElementType::Float32, out, std::min<size_t>(given[i], widths_[i]));
        }
      }
    };
  }

 private:
  Shape widths_;
  int64_t total_ = 0;
};

}  // namespace

void register_features(Registry& registry) {
  registry.add<Scaler>({kMachineLearningDomain, "Scaler"});
  registry.add<Normalizer>({kMachineLearningDomain, "Normalizer"});
  registry.add<Imputer>({kMachineLearningDomain, "Imputer"});
  registry.add<Binarizer>({kMachineLearningDomain, "Binarizer"});
  registry.add<ArrayFeatureExtractor>({kMachineLearningDomain, "ArrayFeatureExtractor"});
  registry.add<FeatureVectorizer>({kMachineLearningDomain, "FeatureVectorizer"});
}

}  // namespace kerf::ops
