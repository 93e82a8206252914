#include <fmt/core.h>

#include "kerf/integrity.h"
#include "kerf/text.h"
#include "report/json_values.h"
#include "report/text_parts.h"

namespace kerf {
namespace {

using json::Json;

Json files_json(const std::vector<FileDigest>& files) {
  return json::list(files, [](const FileDigest& file) {
    return Json{{"file", file.name}, {"digest", file.digest}};
  });
}

}  // namespace

std::string to_text(const SealReport& report) {
  const std::string signature = report.signature_file.string();
  return fmt::format("Sealed {} in {}{}\nDigest: {}\n", counted(report.files.size(), "file"),
                     printable(report.seal_file.string()),
                     signature.empty() ? "" : ", and signed that in " + printable(signature),
                     report.digest);
}

std::string to_json(const SealReport& report) {
  const std::string signature = report.signature_file.string();
  return json::dump({{"digest", report.digest},
                     {"files", files_json(report.files)},
                     {"seal_file", report.seal_file.string()},
                     {"signature_file", signature.empty() ? Json() : Json(signature)}});
}

std::string to_text(const IntegrityReport& report) {
  std::string text;
  for (const FileDigest& file : report.files) text += printable(file.name) + ": OK\n";
  return text + (report.is_signed ? "The signature is valid.\n" : "");
}

std::string to_json(const IntegrityReport& report) {
  return json::dump({{"files", files_json(report.files)},
                     {"signed", report.is_signed},
                     {"warnings", report.warnings}});
}

}  // namespace kerf
