#include "format/npy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/arithmetic.h"
#include "base/text.h"
#include "base/unicode.h"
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

/// The first `reversed_axes` axes are stored in column-major order.
Tensor to_native(const Tensor& stored, bool is_big_endian, size_t reversed_axes) {
  if (!is_big_endian && reversed_axes == 0) return aligned(stored);
  const Shape& shape = stored.shape();
  if (shape.size() > kMaxRank) fail_on_header();
  Shape order = shape;
  std::ranges::reverse(std::span(order).first(reversed_axes));
  Shape strides = dense_strides(order);
  std::ranges::reverse(std::span(strides).first(reversed_axes));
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

namespace {

/// NumPy's strings are UTF-32, padded with zeros to one length: the last axis of `codes`.
Tensor decode_strings(const Tensor& codes) {
  const Shape shape(codes.shape().begin(), codes.shape().end() - 1);
  const auto length = static_cast<size_t>(codes.shape().back());
  std::vector<std::string> strings(element_count(shape));
  for (size_t i = 0; i < strings.size(); ++i) {
    for (const uint32_t code : codes.values<uint32_t>().subspan(i * length, length))
      append_utf8(code, strings[i]);
    strings[i].erase(strings[i].find_last_not_of('\0') + 1);
  }
  return Tensor::of_strings(shape, std::move(strings));
}

Tensor encode_strings(const Tensor& strings) {
  std::vector<std::u32string> texts;
  size_t length = 1;
  for (const std::string_view text : strings.values<std::string_view>()) {
    const std::optional<std::u32string> codes = decode_utf8(text);
    if (!codes)
      fail(ErrorCode::Unsupported,
           "NumPy's files cannot hold {}, which is not UTF-8; fetch another tensor", quote(text));
    length = std::max(length, texts.emplace_back(*codes).size());
  }
  std::vector<uint32_t> codes;
  for (std::u32string& text : texts) {
    text.resize(length);
    codes.insert(codes.end(), text.begin(), text.end());
  }
  return Tensor::of({std::ssize(texts), static_cast<int64_t>(length)}, codes);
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
  const bool has_strings = code.starts_with('U');
  const auto* type = std::ranges::find(kTypeCodes, has_strings ? "u4" : code, &TypeCode::code);
  if (type == kTypeCodes.end()) {
    fail(ErrorCode::InvalidInput,
         "its dtype {} is not supported; save an array of numbers, or of str", quote(description));
  }
  Shape shape = parse_shape(enclosed(after_key(header, "shape"), ')'));
  const size_t rank = shape.size();
  if (has_strings) {
    const Shape characters = parse_shape(code.substr(1));
    if (characters.size() != 1) fail_on_header();
    shape.push_back(std::max<int64_t>(characters[0], 1));
  }
  if (byte_count(type->type, shape) > rest.size()) {
    fail(ErrorCode::InvalidInput,
         "it is truncated: the shape {} takes {} bytes, and it has {}; copy or save it again",
         format_shape(shape), byte_count(type->type, shape), rest.size());
  }
  const Tensor tensor = to_native(
      Tensor::borrow(type->type, shape, rest.data(), file.owner()), description.starts_with('>'),
      after_key(header, "fortran_order").starts_with("True") ? rank : 0);
  return has_strings ? decode_strings(tensor) : tensor;
}

NpyFile encode_npy(const Tensor& tensor) {
  const bool has_strings = tensor.type() == ElementType::String;
  const Tensor elements = has_strings ? encode_strings(tensor) : tensor;
  const auto* type = std::ranges::find(kTypeCodes, elements.type(), &TypeCode::type);
  if (type == kTypeCodes.end()) {
    fail(ErrorCode::Unsupported,
         "NumPy's files cannot hold a {}; fetch another tensor, or run the model from Python",
         to_string(tensor.type()));
  }
  const std::string code =
      has_strings ? fmt::format("U{}", elements.shape()[1]) : std::string(type->code);
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += fmt::format("{},", size);
  std::string text =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}", code, sizes);
  // The magic, version 1.0 and the length take 10 bytes; the elements start at a multiple of 64.
  text.resize(round_up(text.size() + 11, 64) - 11, ' ');
  text += '\n';
  const std::array<char, 4> version_and_length = {1, 0, static_cast<char>(text.size() & 0xff),
                                                  static_cast<char>(text.size() >> 8)};
  return {std::string(kMagic).append(version_and_length.data(), version_and_length.size()) + text,
          elements};
}

}  // namespace kerf
