#include <fmt/core.h>

#include "kerf/convert.h"
#include "kerf/text.h"
#include "report/json_values.h"
#include "report/report_parts.h"
#include "report/text_parts.h"

namespace kerf {
namespace {

using json::Json;

/// A transformer repeats each rewrite in every layer, and the JSON has them all.
constexpr size_t kMostRewritesShown = 12;

}  // namespace

std::string notes_text(std::string_view title, const std::vector<NodeNote>& notes, size_t most) {
  if (notes.empty()) return "";
  Table table("ll");
  for (size_t i = 0; i < std::min(notes.size(), most); ++i)
    table.add({notes[i].node, notes[i].text});
  const std::string rest =
      notes.size() > most ? fmt::format("  and {} more, which --json lists\n", notes.size() - most)
                          : "";
  return fmt::format("{}:\n{}{}", title, table.to_string(), rest);
}

Json notes_json(const std::vector<NodeNote>& notes, const char* key) {
  return json::list(
      notes, [&](const NodeNote& note) { return Json{{"node", note.node}, {key, note.text}}; });
}

std::string to_text(const ConvertReport& report) {
  Table tensors("lll");
  add_tensors(tensors, "Takes", report.inputs);
  add_tensors(tensors, "Gives", report.outputs);
  std::string text =
      fmt::format("The converted model (opset {}, IR version {}):\n", report.opset,
                  report.ir_version) +
      tensors.to_string() +
      notes_text("Constants that follow the new sizes", report.rewritten_constants,
                 kMostRewritesShown) +
      notes_text("Constants that stay, and that you should check", report.doubtful_constants) +
      notes_text("Resizes replaced", report.replaced_resizes) +
      notes_text("Resizes that stay", report.kept_resizes) +
      notes_text("Layers that stay float32", report.kept_float32);
  for (const std::string& check : report.size_checks) text += printable(check) + ".\n";
  return text + to_text(report.verification);
}

std::string to_json(const ConvertReport& report) {
  const Json fields = {{"inputs", json::list(report.inputs, json::tensor_json)},
                       {"outputs", json::list(report.outputs, json::tensor_json)},
                       {"rewritten_constants", notes_json(report.rewritten_constants, "change")},
                       {"doubtful_constants", notes_json(report.doubtful_constants, "reason")},
                       {"replaced_resizes", notes_json(report.replaced_resizes, "by")},
                       {"kept_resizes", notes_json(report.kept_resizes, "reason")},
                       {"opset", report.opset},
                       {"ir_version", report.ir_version},
                       {"kept_float32", notes_json(report.kept_float32, "reason")},
                       {"size_checks", report.size_checks}};
  return json::dump(json::with_verification(fields, report.verification));
}

}  // namespace kerf
