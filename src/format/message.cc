#include "format/message.h"
#include "tensor/packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>
#include "base/mapped_file.h"

namespace kerf {
namespace {

using protozero::pbf_wire_type;

uint64_t tag(FieldNumber field, pbf_wire_type type) {
  return uint64_t{field.value} << 3 | static_cast<uint64_t>(type);
}

/// Passes bytes on to a sink, and keeps only a few megabytes of their mapped files in memory.
/// Releasing the pages after each small weight would map the same ones again for the next.
class PageWindow {
 public:
  explicit PageWindow(ByteSink sink) : sink_(sink) {}
  ~PageWindow() { release(); }
  PageWindow(const PageWindow&) = delete;
  PageWindow& operator=(const PageWindow&) = delete;

  void write(const Bytes& bytes) {
    if (!bytes.file()) return sink_(bytes.view());
    for (size_t done = 0; done < bytes.size();) {
      const size_t offset = bytes.file_offset() + done;
      const std::string_view piece =
          bytes.view().substr(done, kMappingGranule - offset % kMappingGranule);
      admit({bytes.file(), offset / kMappingGranule});
      sink_(piece);
      done += piece.size();
    }
  }

 private:
  static constexpr size_t kMostGranules = 2;

  /// A file, and the number of a granule in it.
  using Granule = std::pair<const MappedFile*, size_t>;

  void admit(const Granule& granule) {
    if (std::ranges::count(granules_, granule) > 0) return;
    if (granules_.size() == kMostGranules) release();
    granule.first->require_unchanged();
    granules_.push_back(granule);
  }

  void release() {
    for (const auto& [file, number] : granules_)
      file->release_pages(file->view().substr(number * kMappingGranule, 1));
    granules_.clear();
  }

  ByteSink sink_;
  std::vector<Granule> granules_;
};

void write_elements(const Weight& weight, PageWindow& window) {
  if (const Bytes* elements = weight.raw_elements()) return window.write(*elements);
  Tensor values = weight.unaligned_values();
  if (is_sub_byte(values.type())) values = pack_bits(values);
  window.write(Bytes({static_cast<const char*>(values.data()), values.byte_size()}, nullptr));
  weight.release_pages();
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
  PageWindow window(sink);
  for (const auto& chunk : chunks_) {
    if (const auto* weight = std::get_if<WeightPtr>(&chunk)) {
      write_elements(**weight, window);
    } else if (const auto* bytes = std::get_if<Bytes>(&chunk)) {
      window.write(*bytes);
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
