#include <zlib.h>

#include "format/onnx_reader.h"
#include "graph/model.h"
#include "kerf/kerf.h"
#include "passes/cost.h"
#include "targets.h"

namespace kerf::fuzz {
namespace {

/// A model may run for as long as it likes, but must stop when told to. libFuzzer reports one that
/// does not.
constexpr std::chrono::milliseconds kTimeLimit{250};

Model read(std::string_view input) {
  return Model(std::make_shared<const ModelDefinition>(read_onnx(exact_copy(input))));
}

/// Reads all of a tensor, so that a sanitizer sees where it points.
void touch(const Tensor& tensor) {
  if (tensor.type() != ElementType::Undefined) static_cast<void>(tensor.clone());
}

/// A number that stays the same for one input, to choose among options.
unsigned choice_of(std::string_view input) {
  return static_cast<unsigned>(
      crc32_z(0, reinterpret_cast<const Bytef*>(input.data()), input.size()));
}

SessionOptions options_for(unsigned choice) {
  switch (choice % 8) {
    case 0: return {.threads = 1, .optimization = OptimizationLevel::None};
    case 1: return {.threads = 1, .optimization = OptimizationLevel::Basic};
    case 2: return {.threads = 1, .memory_budget = size_t{16} << 20};
    case 3: return {.threads = 2, .branch_threads = 2};
    default: return {.threads = 1};
  }
}

}  // namespace

void reader(std::string_view input) {
  const Model model = read(input);
  const StopScope scope({.time_limit = kTimeLimit});
  for (const WeightPtr& weight : weights_of(model.definition()->graph))
    attempt([&] { touch(weight->values()); });
  const std::string saved = model.to_bytes();
  std::string again;
  try {
    again = read(saved).to_bytes();
  } catch (const Error& error) {
    require(error.code() == ErrorCode::Cancelled,
            "what is saved can be read, but " + std::string(error.what()));
    throw;
  }
  require(again == saved, "saving again changes nothing");
}

void engine(std::string_view input) {
  const Model model = read(input);
  const unsigned choice = choice_of(input);
  const StopScope scope({.time_limit = kTimeLimit});
  attempt([&] { check(model); });
  if (choice / 8 % 4 == 0) attempt([&] { to_text(summarize(model, {.lists_nodes = true})); });
  const Session session(model, options_for(choice));
  for (const Tensor& result : session.run(sample_inputs(model, {.seed = choice}))) touch(result);
}

void tools(std::string_view input) {
  const Model model = read(input);
  const unsigned choice = choice_of(input);
  const VerifyOptions unverified{.enabled = false};
  const auto compare_with = [&](const Model& changed) {
    to_text(diff(model, read(changed.to_bytes())));
  };
  const StopScope scope({.time_limit = kTimeLimit});
  switch (choice % 6) {
    case 0: return compare_with(optimize(model, {.verify = unverified}).model);
    case 1: return compare_with(model.with_opset(7 + choice / 6 % 17));
    case 2: return compare_with(convert(model, {.verify = unverified, .fp16 = true}).model);
    case 3:
      return compare_with(
          convert(
              model,
              {.dynamic = {{}}, .replace_resize = true, .infer_shapes = true, .verify = unverified})
              .model);
    case 4: return compare_with(merge(split(model, {.verify = false}).pipeline, unverified).model);
    default: to_json(summarize(model, {.lists_nodes = true, .weights = ""}));
  }
}

}  // namespace kerf::fuzz
