#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kerf/pipeline.h"

namespace kerf {

/// A node that one of a report's errors or warnings is about.
struct FaultyNode {
  /// Its name, or failing that its first output's.
  std::string label;
  /// Its first output, which tells nodes of one name apart. Empty if that is not known.
  std::string result;
  std::string message;
};

/// What check() finds.
struct CheckReport {
  /// What breaks the rules of ONNX, each with its place and its remedy.
  std::vector<std::string> errors;
  /// What is irregular but harmless, and what is valid but beyond Kerf.
  std::vector<std::string> warnings;
  /// Whether Kerf expects to run the model.
  bool will_run = true;
  /// Where those errors and warnings are that are about one node.
  std::vector<FaultyNode> faulty_nodes = {};
};

/// Finds the faults of a model's structure, types, shapes and versions, without running it or
/// reading its large weights.
KERF_API CheckReport check(const Pipeline& model);

/// The same for what Pipeline::open() takes. It also lists the faults that keep a model from being
/// opened, and throws only if there is no such file.
KERF_API CheckReport check(const std::filesystem::path& path, const Trust& trust = {});

/// As `kerf check` prints it, without and with --json.
KERF_API std::string to_text(const CheckReport& report);
KERF_API std::string to_json(const CheckReport& report);

}  // namespace kerf
