#include "cases.h"

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "kerf/tensor_files.h"
#include "test_data.h"

namespace kerf {

std::vector<Case> Case::expecting(const std::string& outcome) {
  std::vector<Case> cases;
  const char* omitted = std::getenv("KERF_OMITTED_CASE");
  for (const std::filesystem::path& folder : sorted_entries(test_data("cases"))) {
    if (!std::filesystem::is_directory(folder)) continue;
    if (omitted && folder.filename() == omitted) continue;
    const auto description = nlohmann::json::parse(std::ifstream(folder / "case.json"));
    if (description["expect"].get<std::string>() != outcome) continue;
    Case found{.name = folder.filename(),
               .model = folder / "model.onnx",
               .relative_tolerance = description.value("rtol", 0.0),
               .absolute_tolerance = description.value("atol", 0.0),
               .mentions = description.value("mentions", std::vector<std::string>())};
    for (const std::filesystem::path& set : sorted_entries(folder)) {
      if (!set.filename().string().starts_with("test_data_set_")) continue;
      DataSet& data = found.data_sets.emplace_back();
      for (const std::filesystem::path& file : sorted_entries(set)) {
        const bool is_input = file.filename().string().starts_with("input_");
        (is_input ? data.inputs : data.outputs).merge(load_tensors(file));
      }
    }
    cases.push_back(std::move(found));
  }
  return cases;
}

}  // namespace kerf
