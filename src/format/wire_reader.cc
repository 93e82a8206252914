#include "format/wire_reader.h"

namespace kerf {
namespace {

using protozero::pbf_wire_type;

[[noreturn]] void fail_on_end() {
  fail(ErrorCode::InvalidModel,
       "the data ends in the middle of a field, so it is truncated; download or copy it again");
}

template <typename Read>
auto guarded(const Read& read) {
  try {
    return read();
  } catch (const protozero::end_of_buffer_exception&) {
    fail_on_end();
  } catch (const protozero::exception&) {
    fail(ErrorCode::InvalidModel,
         "the data is not ONNX, or is damaged; download or export it again");
  }
}

}  // namespace

bool WireReader::next() {
  field_start_ = reader_.data().data();
  return guarded([&] {
    if (!reader_.next()) return false;
    if (reader_.wire_type() == pbf_wire_type::length_delimited) {
      // protozero would read only the low 32 bits of a length.
      const char* position = reader_.data().data();
      const char* end = position + reader_.length();
      const uint64_t length = protozero::decode_varint(&position, end);
      if (length > static_cast<uint64_t>(end - position)) fail_on_end();
      if (length > UINT32_MAX) {
        fail(ErrorCode::Unsupported, "a field is over 4 GiB; save the model with external data");
      }
    }
    return true;
  });
}

int64_t WireReader::integer() {
  return guarded([&] { return reader_.get_int64(); });
}

float WireReader::real() {
  return guarded([&] { return reader_.get_float(); });
}

std::string_view WireReader::bytes() {
  const protozero::data_view view = guarded([&] { return reader_.get_view(); });
  return {view.data(), view.size()};
}

std::string_view WireReader::skip() {
  guarded([&] { reader_.skip(); });
  return consumed();
}

std::string WireReader::text(std::string& other_fields) {
  const std::string_view value = bytes();
  if (value.empty()) other_fields += consumed();
  return std::string(value);
}

int64_t WireReader::integer(std::string& other_fields) {
  const int64_t value = integer();
  if (value == 0) other_fields += consumed();
  return value;
}

void WireReader::append_integers(std::vector<int64_t>& values) {
  if (reader_.wire_type() != pbf_wire_type::length_delimited) {
    values.push_back(integer());
    return;
  }
  guarded([&] {
    for (const int64_t value : reader_.get_packed_int64()) values.push_back(value);
  });
}

std::string_view WireReader::fixed_width_piece(size_t width) {
  if (reader_.wire_type() == pbf_wire_type::length_delimited) {
    const std::string_view piece = bytes();
    protozero_assert(piece.size() % width == 0);
    return piece;
  }
  protozero_assert(reader_.wire_type() ==
                   (width == 4 ? pbf_wire_type::fixed32 : pbf_wire_type::fixed64));
  const std::string_view whole = skip();
  return whole.substr(whole.size() - width);
}

}  // namespace kerf
