#include "format/external_data.h"

#include "base/fail.h"
#include "base/parse_number.h"
#include "base/paths.h"

namespace kerf {
namespace {

size_t number_entry(const std::map<std::string, std::string>& entries, const std::string& key,
                    size_t fallback) {
  const auto found = entries.find(key);
  if (found == entries.end() || found->second.empty()) return fallback;
  const std::string& text = found->second;
  size_t value = 0;
  if (!parse_number(text, value)) {
    fail(ErrorCode::InvalidModel,
         "its external {} is {}, which is no byte count; export the model again", key, quote(text));
  }
  return value;
}

}  // namespace

Bytes ExternalData::locate(const std::map<std::string, std::string>& entries, size_t size) {
  const auto location = entries.find("location");
  if (location == entries.end()) {
    fail(ErrorCode::InvalidModel,
         "its data is external, but no file is named; export the model again");
  }
  const Bytes& whole = file(location->second);
  const size_t offset = number_entry(entries, "offset", 0);
  const size_t length = number_entry(entries, "length", size);
  if (length != size && length != 0) {
    fail(ErrorCode::InvalidModel,
         "its type and shape take {} bytes, but its external length is {}; export the "
         "model again",
         size, length);
  }
  if (offset > whole.size() || size > whole.size() - offset) {
    fail(ErrorCode::InvalidModel,
         "it needs {} bytes from offset {} of {}, which has only {}; the file is truncated, so "
         "download or copy it again",
         size, offset, quote(location->second), whole.size());
  }
  return whole.slice(whole.view().substr(offset, size));
}

const Bytes& ExternalData::file(const std::string& location) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  if (!model_path_) {
    fail(ErrorCode::InvalidModel,
         "its data is in the file {}, which a model given as bytes cannot find; open the model by "
         "its path",
         quote(location));
  }
  const std::filesystem::path path = path_beside(*model_path_, location);
  std::error_code ignored;
  if (!source_.is_confidential && !std::filesystem::exists(path, ignored)) {
    fail(ErrorCode::File, "its data file {} is missing; copy it along with the model",
         quote(path.string()));
  }
  return files_[location] = source_.open(path);
}

}  // namespace kerf
