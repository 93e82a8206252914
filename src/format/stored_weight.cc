#include "format/stored_weight.h"

#include <algorithm>

#include "base/mapped_file.h"
#include "format/entry.h"
#include "format/onnx_fields.h"
#include "format/wire_reader.h"
#include "kerf/text.h"
#include "tensor/convert.h"
#include "tensor/packing.h"
#include "tensor/rank.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {
namespace {

constexpr size_t kMostKeptBytes = 1024;

/// The field that holds a type's elements when raw_data does not.
TensorField typed_field(ElementType type) {
  switch (type) {
    case ElementType::Float32:
    case ElementType::Complex64: return TensorField::FloatData;
    case ElementType::Float64:
    case ElementType::Complex128: return TensorField::DoubleData;
    case ElementType::Int64: return TensorField::Int64Data;
    case ElementType::UInt32:
    case ElementType::UInt64: return TensorField::UInt64Data;
    case ElementType::String: return TensorField::StringData;
    default: return TensorField::Int32Data;
  }
}

/// The bits that one entry of an integer field gives. 2- and 4-bit elements come a byte at a time.
size_t entry_bits(ElementType type) {
  const auto bits = static_cast<size_t>(bit_width(type));
  return bits == 2 || bits == 4 ? 8 : bits;
}

/// Passes each piece of the typed field to `on_bytes` if it is floating, else to `on_integers`.
template <typename OnBytes, typename OnIntegers>
void for_typed_pieces(const Bytes& message, ElementType type, const OnBytes& on_bytes,
                      const OnIntegers& on_integers) {
  const TensorField wanted = typed_field(type);
  std::vector<int64_t> integers;
  for (WireReader reader(message.view()); reader.next();) {
    if (reader.field<TensorField>() != wanted) {
      reader.skip();
    } else if (wanted == TensorField::FloatData || wanted == TensorField::DoubleData) {
      on_bytes(reader.fixed_width_piece(wanted == TensorField::FloatData ? 4 : 8));
    } else {
      integers.clear();
      reader.append_integers(integers);
      on_integers(integers);
    }
  }
}

size_t typed_byte_count(const Bytes& message, ElementType type) {
  size_t bits = 0;
  for_typed_pieces(
      message, type, [&](std::string_view bytes) { bits += bytes.size() * 8; },
      [&](const std::vector<int64_t>& entries) { bits += entries.size() * entry_bits(type); });
  return (bits + 7) / 8;
}

/// Empty if the typed field has integers, or several pieces.
Bytes floats_in_one_piece(const Bytes& message, ElementType type) {
  const TensorField field = typed_field(type);
  if (field != TensorField::FloatData && field != TensorField::DoubleData) return {};
  size_t pieces = 0;
  std::string_view last;
  for_typed_pieces(
      message, type,
      [&](std::string_view bytes) {
        ++pieces;
        last = bytes;
      },
      [](const std::vector<int64_t>&) {});
  return pieces == 1 ? message.slice(last) : Bytes();
}

std::vector<std::string> read_strings(const Bytes& message) {
  std::vector<std::string> strings;
  for (WireReader reader(message.view()); reader.next();) {
    if (reader.field<TensorField>() == TensorField::StringData) {
      strings.emplace_back(reader.bytes());
    } else {
      reader.skip();
    }
  }
  return strings;
}

void check_size(ElementType type, const Shape& shape, const StoredWeight::Record& record) {
  if (type == ElementType::String) {
    const size_t present = read_strings(record.message).size();
    if (present == element_count(shape) && record.encoding == StoredWeight::Encoding::Typed) return;
    fail(ErrorCode::InvalidModel, "its shape is {}, but it has {} strings; export the model again",
         format_shape(shape), present);
  }
  if (bit_width(type) == 0) {
    fail(ErrorCode::Unsupported,
         "its element type is number {}, which Kerf does not know; upgrade Kerf, or export "
         "the model with another type",
         static_cast<int>(type));
  }
  const size_t needed = stored_byte_count(type, shape);
  const size_t present = record.encoding == StoredWeight::Encoding::Typed
                             ? typed_byte_count(record.message, type)
                             : record.elements.size();
  if (present != needed) {
    fail(
        ErrorCode::InvalidModel,
        "{}{} takes {} bytes, but it has {}; its type or shape is wrong, so export the model again",
        to_string(type), format_shape(shape), needed, present);
  }
}

}  // namespace

std::shared_ptr<const StoredWeight> StoredWeight::read(const Bytes& message,
                                                       ExternalData& external) {
  Record record;
  record.message = message;
  ElementType type = ElementType::Undefined;
  Shape shape;
  std::map<std::string, std::string> entries;
  bool is_external = false;
  for (WireReader reader(message.view()); reader.next();) {
    switch (reader.field<TensorField>()) {
      case TensorField::Dims:
        reader.append_integers(shape);
        require_low_rank(shape.size());
        break;
      case TensorField::DataType: type = static_cast<ElementType>(reader.integer()); break;
      case TensorField::Name: record.name = reader.bytes(); break;
      case TensorField::RawData: record.elements = message.slice(reader.bytes()); break;
      case TensorField::ExternalData: {
        const MetadataEntry entry = read_entry(reader.bytes());
        entries[entry.key] = entry.value;
        break;
      }
      case TensorField::DataLocation: is_external = reader.integer() == kExternalLocation; break;
      case TensorField::FloatData:
      case TensorField::Int32Data:
      case TensorField::StringData:
      case TensorField::Int64Data:
      case TensorField::DoubleData:
      case TensorField::UInt64Data: reader.skip(); break;
      default: record.other_fields += reader.skip();
    }
  }
  try {
    if (is_external) {
      record.encoding = Encoding::External;
      record.elements = external.locate(entries, stored_byte_count(type, shape));
    } else if (record.elements.size() > 0) {
      record.encoding = Encoding::Raw;
    }
    check_size(type, shape, record);
    if (record.encoding == Encoding::Typed) record.elements = floats_in_one_piece(message, type);
    // Passes read shapes and scalars again and again, and these pages are at hand now.
    if (!is_external && record.elements.size() <= kMostKeptBytes)
      record.elements = Bytes(std::string(record.elements.view()));
  } catch (const Error& error) {
    ReadingFaults* faults = external.faults();
    const std::string place = "tensor " + quote(record.name);
    if (!faults) throw error.within(place);
    if (error.code() != ErrorCode::File || faults->file_faults.insert(error.what()).second) {
      faults->errors.emplace_back(error.within(place).what());
    }
    record.encoding = Encoding::Damaged;
  }
  // Reading maps the pages around each weight's header, which would add up to the whole file.
  if (message.file() && message.file_offset() / kMappingGranule !=
                            (message.file_offset() + message.size()) / kMappingGranule)
    message.release_pages();
  return std::make_shared<StoredWeight>(type, shape, std::move(record));
}

std::shared_ptr<const StoredWeight> StoredWeight::read_sparse(const Bytes& message,
                                                              ExternalData& external) {
  Record record;
  record.message = message;
  record.encoding = Encoding::Sparse;
  Shape shape;
  for (WireReader reader(message.view()); reader.next();) {
    switch (reader.field<SparseTensorField>()) {
      case SparseTensorField::Values:
        record.values = read(message.slice(reader.bytes()), external);
        break;
      case SparseTensorField::Indices:
        record.indices = read(message.slice(reader.bytes()), external);
        break;
      case SparseTensorField::Dims:
        reader.append_integers(shape);
        require_low_rank(shape.size());
        break;
      default: reader.skip();
    }
  }
  if (!record.values || !record.indices) {
    fail(ErrorCode::InvalidModel,
         "a sparse tensor lacks its values or its indices; export the model again");
  }
  record.name = record.values->record().name;
  const ElementType type = record.values->type();
  return std::make_shared<StoredWeight>(type, shape, std::move(record));
}

Tensor StoredWeight::unaligned_values() const {
  return with_context(
      [&] { return "tensor " + quote(record_.name); },
      [&] {
        if (record_.encoding == Encoding::Damaged)
          fail(ErrorCode::InvalidModel, "its data is damaged; export the model again");
        if (raw_elements()) return values_of(record_.elements);
        if (const MappedFile* file = record_.message.file()) file->require_unchanged();
        if (record_.encoding == Encoding::Typed) return decode_typed();
        if (record_.encoding == Encoding::Sparse) return decode_sparse();
        if (is_sub_byte(type())) return unpack_bits(type(), shape(), record_.elements.data());
        return Tensor::borrow(type(), shape(), record_.elements.data(), record_.elements.owner());
      });
}

const Bytes* StoredWeight::raw_elements() const {
  const bool is_raw =
      record_.encoding != Encoding::Damaged && record_.elements.size() > 0 && !is_sub_byte(type());
  return is_raw ? &record_.elements : nullptr;
}

void StoredWeight::release_pages() const {
  if (raw_elements() && (!record_.elements.file() || is_copied_from_file(record_.elements))) return;
  (record_.encoding == Encoding::External ? record_.elements : record_.message).release_pages();
}

Tensor StoredWeight::decode_typed() const {
  if (type() == ElementType::String)
    return Tensor::of_strings(shape(), read_strings(record_.message));
  Tensor tensor(type(), shape());
  auto* const start = static_cast<unsigned char*>(tensor.mutable_data());
  std::fill_n(start, tensor.byte_size(), 0);
  const size_t bits = entry_bits(type());
  size_t position = 0;  // In bits.
  const auto put_bytes = [&](std::string_view bytes) {
    std::ranges::copy(bytes, start + position / 8);
    position += bytes.size() * 8;
  };
  const auto put_integers = [&](const std::vector<int64_t>& entries) {
    for (const int64_t entry : entries) {
      if (bits % 8 == 0) {
        put_bytes({reinterpret_cast<const char*>(&entry), bits / 8});
        continue;
      }
      for (size_t bit = 0; bit < bits; ++bit, ++position) {
        start[position / 8] |= static_cast<unsigned char>((entry >> bit & 1) << position % 8);
      }
    }
  };
  for_typed_pieces(record_.message, type(), put_bytes, put_integers);
  return is_sub_byte(type()) ? unpack_bits(type(), shape(), start) : tensor;
}

std::vector<size_t> StoredWeight::sparse_offsets() const {
  const std::vector<int64_t> indices = to_vector<int64_t>(record_.indices->values());
  std::vector<size_t> offsets(record_.values->size());
  // An index is one number into the flattened tensor, or one number for each axis.
  const bool is_flat = record_.indices->shape().size() == 1;
  const Shape extents = is_flat ? Shape{static_cast<int64_t>(size())} : shape();
  if (indices.size() != offsets.size() * extents.size()) {
    fail(ErrorCode::InvalidModel,
         "it has {} values, but its indices have the shape {}; export the model again",
         offsets.size(), format_shape(record_.indices->shape()));
  }
  for (size_t i = 0; i < offsets.size(); ++i) {
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      const int64_t index = indices[i * extents.size() + axis];
      if (index < 0 || index >= extents[axis]) {
        fail(ErrorCode::InvalidModel,
             "its index {} is outside its shape {}; export the model again", index,
             format_shape(shape()));
      }
      offsets[i] = offsets[i] * static_cast<size_t>(extents[axis]) + static_cast<size_t>(index);
    }
  }
  return offsets;
}

Tensor StoredWeight::decode_sparse() const {
  const Tensor values = record_.values->unaligned_values();
  const std::vector<size_t> offsets = sparse_offsets();
  Tensor dense(type(), shape());
  const size_t size = element_size(type());
  auto* const start = static_cast<char*>(dense.mutable_data());
  std::fill_n(start, dense.byte_size(), 0);
  for (size_t i = 0; i < offsets.size(); ++i)
    std::copy_n(static_cast<const char*>(values.data()) + i * size, size,
                start + offsets[i] * size);
  return type() == ElementType::String ? dense.clone() : dense;
}

}  // namespace kerf
