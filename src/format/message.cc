#include "format/message.h"
#include "tensor/packing.h"

#include <array>
#include <bit>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

namespace kerf {
namespace {

using protozero::pbf_wire_type;

uint64_t tag(FieldNumber field, pbf_wire_type type) {
  return uint64_t{field.value} << 3 | static_cast<uint64_t>(type);
}

/// Writes a few megabytes at a time, and lets go of the source's pages after each.
void stream(std::string_view bytes, ByteSink sink, FunctionRef<void()> release_pages) {
  constexpr size_t kPieceBytes = size_t{8} << 20;
  for (size_t done = 0; done < bytes.size(); done += kPieceBytes) {
    sink(bytes.substr(done, kPieceBytes));
    release_pages();
  }
}

}  // namespace

void Message::add_integer(FieldNumber field, int64_t value) {
  append_varint(tag(field, pbf_wire_type::varint));
  append_varint(static_cast<uint64_t>(value));
}

void Message::add_real(FieldNumber field, float value) {
  append_varint(tag(field, pbf_wire_type::fixed32));
  const auto bytes = std::bit_cast<std::array<char, 4>>(value);
  append_encoded(std::string_view(bytes.data(), bytes.size()));
}

void Message::add_bytes(FieldNumber field, std::string_view value) {
  start_payload(field, value.size());
  append_encoded(value);
}

void Message::add_message(FieldNumber field, const Message& message) {
  start_payload(field, message.size());
  for (const auto& chunk : message.chunks_) {
    if (const auto* weight = std::get_if<WeightPtr>(&chunk)) {
      append_elements(*weight);
    } else if (const auto* bytes = std::get_if<Bytes>(&chunk)) {
      append_encoded(*bytes);
    } else {
      append_encoded(std::string_view(std::get<std::string>(chunk)));
    }
  }
}

void Message::add_elements(FieldNumber field, const WeightPtr& weight) {
  start_payload(field, weight->byte_size());
  append_elements(weight);
}

void Message::add_unless_default(FieldNumber field, std::string_view value) {
  if (!value.empty()) add_bytes(field, value);
}

void Message::add_unless_default(FieldNumber field, int64_t value) {
  if (value != 0) add_integer(field, value);
}

void Message::append_encoded(std::string_view encoded) {
  if (chunks_.empty() || !std::holds_alternative<std::string>(chunks_.back()))
    chunks_.emplace_back();
  std::get<std::string>(chunks_.back()) += encoded;
  size_ += encoded.size();
}

void Message::append_encoded(const Bytes& encoded) {
  chunks_.emplace_back(encoded);
  size_ += encoded.size();
}

void Message::append_elements(const WeightPtr& weight) {
  chunks_.emplace_back(weight);
  size_ += weight->byte_size();
}

void Message::write_to(ByteSink sink) const {
  for (const auto& chunk : chunks_) {
    if (const auto* weight = std::get_if<WeightPtr>(&chunk)) {
      Tensor values = (*weight)->unaligned_values();
      if (is_sub_byte(values.type())) values = pack_bits(values);
      stream({static_cast<const char*>(values.data()), values.byte_size()}, sink,
             [&] { (*weight)->release_pages(); });
    } else if (const auto* bytes = std::get_if<Bytes>(&chunk)) {
      stream(bytes->view(), sink, [&] { bytes->release_pages(); });
    } else {
      sink(std::get<std::string>(chunk));
    }
  }
}

std::string Message::to_string() const {
  std::string result;
  result.reserve(size_);
  write_to([&](std::string_view bytes) { result += bytes; });
  return result;
}

void Message::append_varint(uint64_t value) {
  std::array<char, protozero::max_varint_length> buffer{};
  const int length = protozero::add_varint_to_buffer(buffer.data(), value);
  append_encoded(std::string_view(buffer.data(), static_cast<size_t>(length)));
}

void Message::start_payload(FieldNumber field, size_t length) {
  append_varint(tag(field, pbf_wire_type::length_delimited));
  append_varint(length);
}

}  // namespace kerf
