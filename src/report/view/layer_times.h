#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kerf::viewing {

struct LayerTime {
  /// The labels of the model's nodes that it stands for.
  std::vector<std::string> nodes;
  /// Its median time, times how often a run calls it.
  double seconds = 0;
};

/// Reads a trace by Kerf or by ONNX Runtime.
std::vector<LayerTime> read_layer_times(const std::filesystem::path& trace);

}  // namespace kerf::viewing
