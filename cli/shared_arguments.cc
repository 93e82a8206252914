#include "shared_arguments.h"

#include <algorithm>
#include <iostream>

namespace kerf::cli {
namespace {

/// Splits "NAME=VALUE". Both may hold an '=', so a known name decides where.
std::pair<std::string, std::string> split_assignment(const std::string& text,
                                                     const std::vector<TensorInfo>& inputs) {
  size_t sign = std::filesystem::exists(text) ? std::string::npos : text.find('=');
  for (const TensorInfo& input : inputs) {
    if (text.starts_with(input.name + "=")) sign = input.name.size();
  }
  if (sign == std::string::npos) return {"", text};
  return {text.substr(0, sign), text.substr(sign + 1)};
}

std::string only_input(const std::vector<TensorInfo>& inputs, const std::string& value) {
  if (inputs.size() == 1) return inputs[0].name;
  fail_on_usage("the model has " + std::to_string(inputs.size()) + " inputs, so say which one '" +
                value + "' is for, as NAME=" + value);
}

}  // namespace

void add_input_file(const std::string& argument, const std::vector<TensorInfo>& inputs,
                    TensorMap& given) {
  const auto [name, file] = split_assignment(argument, inputs);
  TensorMap tensors = load_tensors(file);
  if (tensors.size() == 1) {
    const auto [stored_name, tensor] = *tensors.begin();
    const bool is_known = std::ranges::count(inputs, stored_name, &TensorInfo::name) > 0;
    if (!name.empty() || !is_known)
      tensors = {{name.empty() ? only_input(inputs, file) : name, tensor}};
  } else if (!name.empty()) {
    if (!tensors.contains(name))
      throw Error(ErrorCode::InvalidInput, "'" + file + "' has no array '" + name + "'");
    tensors = {{name, tensors.at(name)}};
  }
  for (const auto& [input, tensor] : tensors) given[input] = tensor;
}

void ModelArguments::declare(Arguments& arguments) {
  arguments.text("MODEL", "PATH", path, "An ONNX model, a split's folder or its pipeline.json");
  arguments.flag("--json", json, "Print JSON");
}

void InputArguments::declare_sizes(Arguments& arguments) {
  arguments.texts("--shape", "NAME=1x3x640x640", shapes_, "An input's shape");
  arguments.texts("--dim", "NAME=N,...", dims_, "The size of a named axis, such as batch=1");
}

void InputArguments::declare_all(Arguments& arguments) {
  arguments.texts("-i,--input", "[NAME=]FILE", files_, "Inputs from a .npy, .npz or .pb file");
  declare_sizes(arguments);
  arguments.integer("--seed", seed_, 0, "The seed of random inputs (default 0)");
}

SampleOptions InputArguments::resolve(const Pipeline& model) const {
  return resolve([&] { return model; });
}

SampleOptions InputArguments::resolve(const std::function<Pipeline()>& open) const {
  const bool are_named = std::ranges::all_of(
      shapes_, [](const std::string& shape) { return shape.find('=', 1) != std::string::npos; });
  const auto inputs = files_.empty() && are_named ? std::vector<TensorInfo>() : open().inputs();
  SampleOptions options{.seed = static_cast<uint64_t>(seed_.value_or(0))};
  for (const std::string& argument : files_) add_input_file(argument, inputs, options.given);
  for (const std::string& argument : shapes_) {
    const size_t sign = argument.rfind('=');
    const std::string name = sign == std::string::npos ? "" : argument.substr(0, sign);
    const std::string shape = sign == std::string::npos ? argument : argument.substr(sign + 1);
    options.shapes[name.empty() ? only_input(inputs, shape) : name] = parse_shape(shape);
  }
  for (const std::string& argument : split_lists(dims_)) {
    const size_t sign = argument.rfind('=');
    const Shape size = sign == std::string::npos ? Shape() : parse_shape(argument.substr(sign + 1));
    if (size.size() != 1) fail_on_usage("--dim is '" + argument + "'; write it as batch=1");
    options.dims[argument.substr(0, sign)] = size[0];
  }
  return options;
}

void SessionArguments::declare_engine(Arguments& arguments) {
  arguments.integer("--threads", threads_, 0, "Threads of a run (default: every core)");
  arguments.text("--opt-level", "none|basic|all", level_,
                 "How far the graph is rewritten (default all)");
  arguments.texts("--provider", "NAME,...", providers_,
                  "In order of preference: vulkan, xnnpack, onnxruntime:NAME, cpu");
  arguments.texts("--provider-option", "PROVIDER.KEY=VALUE", provider_options_,
                  "An option of one provider");
  arguments.flag("--strict-providers", strict_providers_, "Fail if a provider is not available");
  arguments.text("--precision", "fp32|bf16", precision_,
                 "What matrix products and convolutions multiply in (default fp32)");
}

void SessionArguments::declare(Arguments& arguments) {
  declare_engine(arguments);
  arguments.text("--memory", "SIZE", memory_, "The most memory to use, such as 64MB");
  arguments.text("--cache", "DIR", cache_, "Keep packed weights here for the next start");
  arguments.text("--profile", "TRACE.json", profile_, "Save a trace, for ui.perfetto.dev");
  arguments.text("--sha256", "HEX", sha256_, "Refuse a model that has another digest");
  public_key_.declare(arguments, "--public-key", "Refuse a model whose seal this has not signed");
  secret_.declare(arguments);
}

void SessionArguments::declare_stages(Arguments& arguments) {
  arguments.flag("--one-stage-at-a-time", one_stage_at_a_time_,
                 "Hold only one of a pipeline's stages in memory");
  arguments.flag("--check-digests", checks_digests_,
                 "Check a pipeline's files against the digests that it lists");
}

SessionOptions SessionArguments::resolve() const {
  SessionOptions options{.threads = threads_.value_or(0),
                         .optimization = parse_level(level_),
                         .providers = split_lists(providers_),
                         .memory_budget = parse_size(memory_),
                         .cache_dir = cache_,
                         .enable_profiling = !profile_.empty(),
                         .profile_file = profile_,
                         .one_stage_at_a_time = one_stage_at_a_time_,
                         .checks_digests = checks_digests_,
                         .trust = {sha256_, public_key_.resolve(), secret_.resolve().secret},
                         .precision = parse_precision(precision_),
                         .strict_providers = strict_providers_};
  for (const std::string& option : provider_options_) add_provider_option(option, options);
  return options;
}

OptimizationLevel parse_level(const std::string& name) {
  const std::map<std::string, OptimizationLevel> levels = {{"none", OptimizationLevel::None},
                                                           {"basic", OptimizationLevel::Basic},
                                                           {"all", OptimizationLevel::All}};
  if (!levels.contains(name))
    fail_on_usage("the level of optimization is '" + name + "'; give none, basic or all");
  return levels.at(name);
}

std::vector<std::string> split_lists(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    items.emplace_back();
    for (const char letter : list) {
      if (letter != ',') {
        items.back() += letter;
      } else if (items.back().ends_with('\\')) {
        items.back().back() = ',';
      } else {
        items.emplace_back();
      }
    }
  }
  return items;
}

void print_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings)
    std::cerr << "kerf: warning: " << printable(warning) << '\n';
}

void fail_on_usage(const std::string& message) { throw Error(ErrorCode::InvalidArgument, message); }

}  // namespace kerf::cli
