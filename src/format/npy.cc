#include "format/npy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/arithmetic.h"
#include "base/text.h"
#include "tensor/convert.h"
#include "tensor/strided_walk.h"
#include "tensor/types.h"

namespace kerf {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct TypeCode {
  std::string_view code;
  ElementType type;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"b1", ElementType::Bool},
    {"i1", ElementType::Int8},
    {"i2", ElementType::Int16},
    {"i4", ElementType::Int32},
    {"i8", ElementType::Int64},
    {"u1", ElementType::UInt8},
    {"u2", ElementType::UInt16},
    {"u4", ElementType::UInt32},
    {"u8", ElementType::UInt64},
    {"f2", ElementType::Float16},
    {"f4", ElementType::Float32},
    {"f8", ElementType::Float64},
});

[[noreturn]] void fail_on_header() {
  fail(ErrorCode::InvalidInput,
       "it is no .npy file, or its header is damaged; write it with numpy.save");
}

/// The header is a Python dictionary. Returns what follows a key and its colon.
std::string_view after_key(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) fail_on_header();
  return header.substr(start);
}

/// What lies between the first character and the next `closer`.
std::string_view enclosed(std::string_view text, char closer) {
  const size_t end = text.find(closer, 1);
  if (end == std::string_view::npos) fail_on_header();
  return text.substr(1, end - 1);
}

Tensor to_native(const Tensor& stored, bool is_big_endian, bool is_column_major) {
  if (!is_big_endian && !is_column_major) return aligned(stored);
  const Shape& shape = stored.shape();
  if (shape.size() > kMaxRank) fail_on_header();
  Shape strides = dense_strides(shape);
  if (is_column_major) {
    strides = dense_strides({shape.rbegin(), shape.rend()});
    std::ranges::reverse(strides);
  }
  Tensor result(stored.type(), shape);
  const size_t size = element_size(stored.type());
  const StridedWalk<1> walk(shape, {strides});
  walk.for_runs(0, walk.size(), [&](size_t index, const auto& offsets, size_t count) {
    const char* in = static_cast<const char*>(stored.data()) + offsets[0] * size;
    char* out = static_cast<char*>(result.mutable_data()) + index * size;
    for (size_t i = 0; i < count; ++i, in += walk.steps()[0] * size, out += size) {
      std::memcpy(out, in, size);
      if (is_big_endian) std::reverse(out, out + size);
    }
  });
  return result;
}

}  // namespace

Tensor read_npy(const Bytes& file) {
  std::string_view rest = file.view();
  if (!rest.starts_with(kMagic) || rest.size() < kMagic.size() + 6) fail_on_header();
  const size_t length_bytes = rest[kMagic.size()] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, rest.data() + kMagic.size() + 2, length_bytes);
  rest.remove_prefix(kMagic.size() + 2 + length_bytes);
  if (length > rest.size()) fail_on_header();
  const std::string_view header = rest.substr(0, length);
  rest.remove_prefix(length);

  const std::string_view description = enclosed(after_key(header, "descr"), '\'');
  const std::string_view code = description.substr(std::min<size_t>(description.size(), 1));
  const auto* type = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (type == kTypeCodes.end()) {
    fail(ErrorCode::InvalidInput, "its dtype {} is not supported; save a plain numeric array",
         quote(description));
  }
  const Shape shape = parse_shape(enclosed(after_key(header, "shape"), ')'));
  if (byte_count(type->type, shape) > rest.size()) {
    fail(ErrorCode::InvalidInput, "it is truncated: the shape {} takes {} bytes, and it has {}",
         format_shape(shape), byte_count(type->type, shape), rest.size());
  }
  return to_native(Tensor::borrow(type->type, shape, rest.data(), file.owner()),
                   description.starts_with('>'),
                   after_key(header, "fortran_order").starts_with("True"));
}

std::string npy_header(const Tensor& tensor) {
  const auto* type = std::ranges::find(kTypeCodes, tensor.type(), &TypeCode::type);
  if (type == kTypeCodes.end()) {
    fail(ErrorCode::Unsupported, "NumPy's files cannot hold {}", to_string(tensor.type()));
  }
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += fmt::format("{},", size);
  std::string text =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}", type->code, sizes);
  // The magic, version 1.0 and the length take 10 bytes; the elements start at a multiple of 64.
  text.resize(round_up(text.size() + 11, 64) - 11, ' ');
  text += '\n';
  const std::array<char, 4> version_and_length = {1, 0, static_cast<char>(text.size() & 0xff),
                                                  static_cast<char>(text.size() >> 8)};
  return std::string(kMagic).append(version_and_length.data(), version_and_length.size()) + text;
}

}  // namespace kerf
