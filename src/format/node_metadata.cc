#include "format/node_metadata.h"

#include "format/onnx_fields.h"
#include "format/wire_reader.h"

namespace kerf {
namespace {

constexpr uint32_t kMetadataField = 9;

std::optional<std::string> value_if_key_is(std::string_view entry, std::string_view key) {
  std::string_view own_key;
  std::string_view value;
  for (WireReader reader(entry); reader.next();) {
    switch (reader.field<EntryField>()) {
      case EntryField::Key: own_key = reader.bytes(); break;
      case EntryField::Value: value = reader.bytes(); break;
      default: reader.skip();
    }
  }
  return own_key == key ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace

std::optional<std::string> find_metadata(const Operation& node, std::string_view key) {
  for (WireReader reader(node.other_fields); reader.next();) {
    if (reader.field<uint32_t>() != kMetadataField) {
      reader.skip();
    } else if (auto value = value_if_key_is(reader.bytes(), key)) {
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace kerf
