#include "format/node_metadata.h"

#include "format/entry.h"
#include "format/wire_reader.h"

namespace kerf {
namespace {

constexpr uint32_t kMetadataField = 9;

}  // namespace

std::optional<std::string> find_metadata(const Operation& node, std::string_view key) {
  for (WireReader reader(node.other_fields); reader.next();) {
    if (reader.field<uint32_t>() != kMetadataField) {
      reader.skip();
    } else if (const MetadataEntry entry = read_entry(reader.bytes()); entry.key == key) {
      return entry.value;
    }
  }
  return std::nullopt;
}

}  // namespace kerf
