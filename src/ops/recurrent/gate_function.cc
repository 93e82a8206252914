#include "ops/recurrent/gate_function.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "kernels/activation.h"
#include "kernels/arithmetic.h"

namespace kerf::ops {
namespace {

using Kind = kernels::Activation::Kind;

template <Kind Function>
void by_vectors(const float* in, float* out, size_t count, float alpha, float beta) {
  kernels::activate({Function, alpha, beta}, in, out, count);
}

template <float (*Function)(float x, float alpha)>
void by_elements(const float* in, float* out, size_t count, float alpha, float /*beta*/) {
  for (size_t i = 0; i < count; ++i) out[i] = Function(in[i], alpha);
}

void relu(const float* in, float* out, size_t count, float /*alpha*/, float /*beta*/) {
  by_vectors<Kind::Clamp>(in, out, count, 0, std::numeric_limits<float>::infinity());
}

void affine(const float* in, float* out, size_t count, float alpha, float beta) {
  kernels::scale_and_shift(in, {&alpha, true}, {&beta, true}, out, count);
}

void scaled_tanh(const float* in, float* out, size_t count, float alpha, float beta) {
  affine(in, out, count, beta, 0);
  by_vectors<Kind::Tanh>(out, out, count, 0, 0);
  affine(out, out, count, alpha, 0);
}

float thresholded_relu(float x, float alpha) { return x < alpha ? 0 : x; }
float elu(float x, float alpha) { return x < 0 ? alpha * std::expm1(x) : x; }
float softsign(float x, float /*alpha*/) { return x / (1 + std::abs(x)); }
float softplus(float x, float /*alpha*/) {
  return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
}

struct Definition {
  std::string_view name;
  void (*apply)(const float* in, float* out, size_t count, float alpha, float beta);
  /// The defaults of the parameters that it takes.
  std::optional<float> alpha = {};
  std::optional<float> beta = {};
};

constexpr Definition kDefinitions[] = {
    {"Sigmoid", by_vectors<Kind::Sigmoid>},
    {"Tanh", by_vectors<Kind::Tanh>},
    {"Relu", relu},
    {"Affine", affine, 1.0F, 0.0F},
    {"LeakyRelu", by_vectors<Kind::LeakyRelu>, 0.01F},
    {"ThresholdedRelu", by_elements<thresholded_relu>, 1.0F},
    {"ScaledTanh", scaled_tanh, 1.0F, 1.0F},
    {"HardSigmoid", by_vectors<Kind::HardSigmoid>, 0.2F, 0.5F},
    {"Elu", by_elements<elu>, 1.0F},
    {"Softsign", by_elements<softsign>},
    {"Softplus", by_elements<softplus>},
};

/// Exporters differ in their use of capitals.
const Definition& definition_of(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const Definition& definition : kDefinitions) {
    if (std::ranges::equal(definition.name, name, {}, lower, lower)) return definition;
  }
  fail(ErrorCode::InvalidModel, "ONNX has no recurrent activation {}", quote(name));
}

/// A list of parameters, which only the functions that take one consume.
class Parameters {
 public:
  Parameters(const Attributes& attributes, std::string_view name)
      : values_(attributes.find<std::vector<float>>(name).value_or(std::vector<float>())) {}

  float take(std::optional<float> fallback) {
    return fallback && next_ < values_.size() ? values_[next_++] : fallback.value_or(0);
  }

 private:
  std::vector<float> values_;
  size_t next_ = 0;
};

}  // namespace

std::vector<GateFunction> GateFunction::read(const Attributes& attributes,
                                             std::span<const std::string_view> defaults,
                                             size_t directions) {
  const size_t count = defaults.size() * directions;
  const auto names = attributes.find<std::vector<std::string>>("activations");
  // A list for two directions is accepted for one, since RNN's default in the standard is such.
  if (names && names->size() != count && names->size() != 2 * defaults.size()) {
    fail(ErrorCode::InvalidModel, "it names {} activations, but needs {}", names->size(), count);
  }
  Parameters alphas(attributes, "activation_alpha");
  Parameters betas(attributes, "activation_beta");
  std::vector<GateFunction> functions;
  for (size_t i = 0; i < count; ++i) {
    const Definition& definition =
        definition_of(names ? std::string_view((*names)[i]) : defaults[i % defaults.size()]);
    functions.push_back(
        {definition.apply, alphas.take(definition.alpha), betas.take(definition.beta)});
  }
  return functions;
}

}  // namespace kerf::ops
