#include "format/entry.h"

#include "format/onnx_fields.h"
#include "format/wire_reader.h"

namespace kerf {

MetadataEntry read_entry(std::string_view message) {
  MetadataEntry entry;
  for (WireReader reader(message); reader.next();) {
    switch (reader.field<EntryField>()) {
      case EntryField::Key: entry.key = reader.text(entry.other_fields); break;
      case EntryField::Value: entry.value = reader.text(entry.other_fields); break;
      default: entry.other_fields += reader.skip();
    }
  }
  return entry;
}

}  // namespace kerf
