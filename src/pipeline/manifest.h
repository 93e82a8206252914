#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerf {

/// What a pipeline.json says.
struct Manifest {
  static constexpr std::string_view kFileName = "pipeline.json";

  struct File {
    /// Relative to the manifest's folder.
    std::string name;
    /// In lower-case hexadecimal. Empty if none is listed.
    std::string sha256 = {};
  };

  struct Stage {
    File model;
    /// Its external weights.
    std::optional<File> data = {};
    std::vector<std::string> inputs = {};
    std::vector<std::string> outputs = {};
    /// Empty unless it is marked. The mark is for other tools, and is not read back.
    std::string device = {};
  };

  /// Takes UTF-8, or UTF-16 with a byte order mark. Throws if it is no manifest that Kerf can read.
  static Manifest parse(std::string_view bytes);
  std::string to_json() const;

  /// Those of all the stages.
  std::vector<File> files() const;

  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Stage> stages = {};
};

}  // namespace kerf
