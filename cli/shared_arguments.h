#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "command_line.h"
#include "kerf/kerf.h"
#include "key_argument.h"

namespace kerf::cli {

/// The model, and whether to print JSON.
struct ModelArguments {
  void declare(Arguments& arguments);

  std::string path;
  bool json = false;
};

/// The arguments that say what goes into a model.
class InputArguments {
 public:
  void declare_sizes(Arguments& arguments);
  /// The sizes, and also files and the seed.
  void declare_all(Arguments& arguments);

  /// Reads the files. A value without `NAME=` is for the model's only input.
  SampleOptions resolve(const Pipeline& model) const;
  /// The same for a model that is not open. It calls `open` only if it needs the inputs' names.
  SampleOptions resolve(const std::function<Pipeline()>& open) const;

 private:
  std::vector<std::string> files_;
  std::vector<std::string> shapes_;
  std::vector<std::string> dims_;
  std::optional<int> seed_;
};

/// The arguments that say how a model runs.
class SessionArguments {
 public:
  /// Those that decide how the model is compiled.
  void declare_engine(Arguments& arguments);
  /// Those, and the budget, the cache and the trace.
  void declare(Arguments& arguments);
  /// Those that only a pipeline has use for.
  void declare_stages(Arguments& arguments);
  SessionOptions resolve() const;

 private:
  std::optional<int> threads_;
  std::string level_ = "all";
  std::vector<std::string> providers_;
  std::vector<std::string> provider_options_;
  bool strict_providers_ = false;
  std::string precision_ = "fp32";
  std::string memory_ = "0";
  std::string cache_;
  std::string profile_;
  std::optional<std::string> sha256_;
  KeyArgument public_key_;
  SecretArgument secret_;
  bool one_stage_at_a_time_ = false;
  bool checks_digests_ = false;
};

/// Adds the tensors of "[NAME=]FILE" to `given`.
void add_input_file(const std::string& argument, const std::vector<TensorInfo>& inputs,
                    TensorMap& given);

OptimizationLevel parse_level(const std::string& name);

/// The items of lists that are separated by commas. `\,` stands for a comma within an item.
std::vector<std::string> split_lists(const std::vector<std::string>& lists);

void print_warnings(const std::vector<std::string>& warnings);

[[noreturn]] void fail_on_usage(const std::string& message);

}  // namespace kerf::cli
