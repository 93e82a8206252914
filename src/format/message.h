#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "base/function_ref.h"
#include "graph/weight.h"

namespace kerf {

using ByteSink = FunctionRef<void(std::string_view)>;

/// The number of a protobuf field, from one of the enumerations of onnx_fields.h.
struct FieldNumber {
  template <typename Field>
  FieldNumber(Field field) : value(static_cast<uint32_t>(field)) {}

  uint32_t value;
};

/// A protobuf message being put together. Large payloads are only referred to, and are streamed
/// from their sources on writing, so a message of any size takes little memory.
class Message {
 public:
  /// Starts with fields that are already encoded. Fields added later override them.
  explicit Message(std::string_view encoded = {}) { append_encoded(encoded); }

  size_t size() const { return size_; }

  void add_integer(FieldNumber field, int64_t value);
  void add_real(FieldNumber field, float value);
  void add_bytes(FieldNumber field, std::string_view value);
  void add_message(FieldNumber field, const Message& message);
  /// A field that holds the weight's elements.
  void add_elements(FieldNumber field, const WeightPtr& weight);

  /// Like add_bytes() and add_integer(), but they omit "" and 0.
  void add_unless_default(FieldNumber field, std::string_view value);
  void add_unless_default(FieldNumber field, int64_t value);

  void append_encoded(std::string_view encoded);
  void append_encoded(const Bytes& encoded);
  /// Appends the weight's elements, with no tag or length.
  void append_elements(const WeightPtr& weight);

  void write_to(ByteSink sink) const;
  std::string to_string() const;

 private:
  void append_varint(uint64_t value);
  void start_payload(FieldNumber field, size_t length);

  std::vector<std::variant<std::string, Bytes, WeightPtr>> chunks_;
  size_t size_ = 0;
};

}  // namespace kerf
