#include "pipeline/manifest.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/text.h"
#include "base/unicode.h"
#include "format/digest.h"

namespace kerf {
namespace {

using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;
using Names = std::vector<std::string>;

constexpr int kFormat = 1;

/// The library's message without its "[json.exception...]" tag.
std::string reason(const Json::exception& error) {
  const std::string_view text = error.what();
  return printable(text.substr(text.find(' ') + 1));
}

/// A member that must be there, with its key in any error.
template <typename T>
T required(const Json& object, const char* key) {
  try {
    return object.at(key).get<T>();
  } catch (const Json::type_error& error) {
    fail(ErrorCode::InvalidModel,
         "it is no pipeline file (for {}, {}); write it again with `kerf split`", quote(key),
         reason(error));
  }
}

Manifest::File read_file(const Json& entry) {
  Manifest::File file{.name = required<std::string>(entry, "file")};
  if (const auto digest = entry.find("sha256"); digest != entry.end() && digest->is_string())
    file.sha256 = plain_digest(digest->get<std::string>());
  return file;
}

Manifest::Stage read_stage_entry(const Json& entry) {
  Manifest::Stage stage{.model = read_file(entry),
                        .inputs = required<Names>(entry, "inputs"),
                        .outputs = required<Names>(entry, "outputs")};
  if (const auto data = entry.find("data"); data != entry.end() && data->contains("file"))
    stage.data = read_file(*data);
  return stage;
}

OrderedJson write_file(const Manifest::File& file) {
  return {{"file", file.name}, {"sha256", file.sha256}};
}

OrderedJson write_stage(const Manifest::Stage& stage) {
  OrderedJson entry = write_file(stage.model);
  if (stage.data) entry["data"] = write_file(*stage.data);
  if (!stage.device.empty()) entry["device"] = stage.device;
  entry["inputs"] = stage.inputs;
  entry["outputs"] = stage.outputs;
  return entry;
}

}  // namespace

Manifest Manifest::parse(std::string_view bytes) {
  try {
    const Json root = Json::parse(saved_text_as_utf8(bytes), nullptr, /*allow_exceptions=*/true,
                                  /*ignore_comments=*/true);
    if (const auto format = required<double>(root, "format"); format != kFormat) {
      fail(ErrorCode::Unsupported,
           "its format is {}, and this version of Kerf reads format {}; upgrade Kerf", format,
           kFormat);
    }
    Manifest manifest{.inputs = required<Names>(root, "inputs"),
                      .outputs = required<Names>(root, "outputs")};
    for (const Json& entry : root.at("stages")) manifest.stages.push_back(read_stage_entry(entry));
    return manifest;
  } catch (const Json::exception& error) {
    fail(ErrorCode::InvalidModel, "it is no pipeline file ({}); write it again with `kerf split`",
         reason(error));
  }
}

std::string Manifest::to_json() const {
  OrderedJson entries = OrderedJson::array();
  for (const Stage& stage : stages) entries.push_back(write_stage(stage));
  const OrderedJson root = {
      {"format", kFormat}, {"inputs", inputs}, {"outputs", outputs}, {"stages", entries}};
  try {
    return root.dump(2) + "\n";
  } catch (const Json::exception& error) {
    fail(ErrorCode::InvalidModel, "a tensor's or a file's name is not UTF-8 ({}); rename it",
         reason(error));
  }
}

std::vector<Manifest::File> Manifest::files() const {
  std::vector<File> all;
  for (const Stage& stage : stages) {
    all.push_back(stage.model);
    if (stage.data) all.push_back(*stage.data);
  }
  return all;
}

}  // namespace kerf
