#include "report/view/layer_times.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/mapped_file.h"

namespace kerf::viewing {
namespace {

/// ONNX Runtime puts it after a node's name.
constexpr std::string_view kKernelSuffix = "_kernel_time";

/// Empty if the event is no layer's.
std::vector<std::string> nodes_of(const nlohmann::json& event) {
  if (event.value("cat", "") != "Node") return {};
  if (event.contains("args") && event["args"].contains("nodes"))
    return event["args"]["nodes"].get<std::vector<std::string>>();
  const std::string name = event.value("name", "");
  if (!name.ends_with(kKernelSuffix)) return {};
  return {name.substr(0, name.size() - kKernelSuffix.size())};
}

bool is_run(const nlohmann::json& event) {
  const std::string name = event.value("name", "");
  return event.value("cat", "") == "Session" && (name == "run" || name == "model_run");
}

std::vector<LayerTime> layer_times(const nlohmann::json& events) {
  // One node can become several layers, such as a change of layout and a convolution.
  using Layer = std::pair<std::vector<std::string>, std::string>;
  std::map<Layer, std::vector<double>> microseconds;
  size_t runs = 0;
  for (const nlohmann::json& event : events) {
    runs += size_t{is_run(event)};
    std::vector<std::string> nodes = nodes_of(event);
    if (nodes.empty()) continue;
    const std::string op_type = event.contains("args") ? event["args"].value("op_name", "") : "";
    microseconds[{std::move(nodes), op_type}].push_back(
        std::max(event.at("dur").get<double>(), 0.0));
  }
  std::vector<LayerTime> layers;
  for (auto& [layer, times] : microseconds) {
    std::ranges::sort(times);
    const double calls =
        static_cast<double>(times.size()) / static_cast<double>(std::max<size_t>(runs, 1));
    layers.push_back({layer.first, times[(times.size() - 1) / 2] * calls * 1e-6});
  }
  return layers;
}

}  // namespace

std::vector<LayerTime> read_layer_times(const std::filesystem::path& trace) {
  const MappedFile file(trace);
  try {
    const auto document = nlohmann::json::parse(file.view());
    return layer_times(document.is_array() ? document : document.at("traceEvents"));
  } catch (const nlohmann::json::exception&) {
    fail(ErrorCode::InvalidInput, "{} is no trace; make one with `kerf bench MODEL --profile FILE`",
         quote(trace.string()));
  }
}

}  // namespace kerf::viewing
