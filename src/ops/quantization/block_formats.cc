#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "base/text.h"
#include "kerf/text.h"
#include "ops/registry.h"
#include "tensor/narrow_floats.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// The bytes of one block of a GGUF format. Each format has a function below that gives the value
/// of the element `i`.
class Block {
 public:
  /// `scale_at` is the place of two float16 numbers, of which most formats have only the first.
  Block(const uint8_t* bytes, size_t size, size_t scale_at) : bytes_(bytes) {
    std::array<uint16_t, 2> halves{};
    std::memcpy(halves.data(), bytes + scale_at, std::min(sizeof(halves), size - scale_at));
    decode_floats(ElementType::Float16, halves.data(), factors_.data(), halves.size());
  }

  float scale() const { return factors_[0]; }
  float offset() const { return factors_[1]; }
  int byte(int at) const { return bytes_[at]; }
  int signed_byte(int at) const { return static_cast<int8_t>(bytes_[at]); }

  float real(int at) const {
    float value = 0;
    std::memcpy(&value, bytes_ + at, sizeof(value));
    return value;
  }

  /// The field number `i` of an array at `start`. Successive fields lie in the lowest bits of
  /// `span` successive bytes, then in the next bits of those, and so on.
  int field(int start, int bits, int span, int i) const {
    const int planes = 8 / bits;
    const int holder = byte(start + i / (span * planes) * span + i % span);
    return holder >> (i / span % planes * bits) & ((1 << bits) - 1);
  }

 private:
  const uint8_t* bytes_;
  std::array<float, 2> factors_{};
};

/// The unevenly spaced levels of the IQ4 formats.
constexpr std::array<float, 16> kLevels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                           1,    13,   25,  38,  53,  69,  89,  113};
/// Twice the values of float4e2m1.
constexpr std::array<float, 16> kDoubledFloat4 = {0, 1,  2,  3,  4,  6,  8,  12,
                                                  0, -1, -2, -3, -4, -6, -8, -12};

int five_bits(const Block& b, int start, int i) {
  return b.field(start + 4, 4, 16, i) | b.field(start, 1, 1, i) << 4;
}

float q1_0(const Block& b, int i) { return b.field(2, 1, 1, i) != 0 ? b.scale() : -b.scale(); }
float q2_0(const Block& b, int i) { return b.scale() * (b.field(2, 2, 1, i) - 1); }
float q4_0(const Block& b, int i) { return b.scale() * (b.field(2, 4, 16, i) - 8); }
float q4_1(const Block& b, int i) { return b.scale() * b.field(4, 4, 16, i) + b.offset(); }
float q5_0(const Block& b, int i) { return b.scale() * (five_bits(b, 2, i) - 16); }
float q5_1(const Block& b, int i) { return b.scale() * five_bits(b, 4, i) + b.offset(); }
float q8_0(const Block& b, int i) { return b.scale() * b.signed_byte(2 + i); }
float q8_1(const Block& b, int i) { return b.scale() * b.signed_byte(4 + i); }
float q8_k(const Block& b, int i) { return b.real(0) * b.signed_byte(4 + i); }

float q2_k(const Block& b, int i) {
  const int factors = b.byte(i / 16);
  return b.scale() * (factors & 15) * b.field(16, 2, 32, i) - b.offset() * (factors >> 4);
}

float q3_k(const Block& b, int i) {
  const int factor = b.field(96, 4, 8, i / 16) | b.field(104, 2, 4, i / 16) << 4;
  return b.scale() * (factor - 32) * ((b.field(32, 2, 32, i) | b.field(0, 1, 32, i) << 2) - 4);
}

/// In Q4_K and Q5_K, each 32 elements have a 6-bit factor for the scale, and one for the offset.
float scale_in_eighths(const Block& b, int i, int code) {
  const int part = i / 32;
  const auto factor = [&](int which) {
    const int own = b.byte(4 + 4 * which + part % 4);
    return part < 4 ? own & 63 : b.field(8 + part, 4, 1, which) | own >> 6 << 4;
  };
  return b.scale() * factor(0) * code - b.offset() * factor(1);
}

float q4_k(const Block& b, int i) { return scale_in_eighths(b, i, b.field(16, 4, 32, i)); }

float q5_k(const Block& b, int i) {
  return scale_in_eighths(b, i, b.field(48, 4, 32, i) | b.field(16, 1, 32, i) << 4);
}

float q6_k(const Block& b, int i) {
  const int code = b.field(0, 4, 64, i) | b.field(128, 2, 32, i) << 4;
  return b.scale() * b.signed_byte(192 + i / 16) * (code - 32);
}

float iq4_nl(const Block& b, int i) { return b.scale() * kLevels[b.field(2, 4, 16, i)]; }

float iq4_xs(const Block& b, int i) {
  const int factor = b.field(4, 4, 1, i / 32) | b.field(2, 2, 1, i / 32) << 4;
  return b.scale() * (factor - 32) * kLevels[b.field(8, 4, 16, i)];
}

/// A byte is a fraction, whose first five digits in base 3 are codes. They lie as fields do, in
/// spans of 32, 16 and 4 bytes.
float tq1_0(const Block& b, int i) {
  constexpr std::array kPowers = {1, 3, 9, 27, 81};
  const int start = i < 160 ? 0 : i < 240 ? 32 : 48;
  const int span = i < 160 ? 32 : i < 240 ? 16 : 4;
  const int place = i - 5 * start;
  const int fraction = b.byte(start + place % span) * kPowers[place / span] & 255;
  return b.scale() * ((fraction * 3 >> 8) - 1);
}

float tq2_0(const Block& b, int i) { return b.scale() * (b.field(0, 2, 32, i) - 1); }

float mxfp4(const Block& b, int i) {
  return std::ldexp(kDoubledFloat4[b.field(1, 4, 16, i)], b.byte(0) - 128);
}

/// The scale of each 16 elements is a float8e4m3fn without its sign, where NaN stands for 0.
float nvfp4(const Block& b, int i) {
  const int scale = b.byte(i / 16) == 0x7f ? 0 : b.byte(i / 16) & 0x7f;
  const int significand = scale < 8 ? 2 * scale : 8 + scale % 8;
  return std::ldexp(significand * kDoubledFloat4[b.field(4, 4, 8, i)], scale / 8 - 11);
}

constexpr size_t kMostElements = 256;

struct Format {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
  size_t scale_at;
  void (*decode)(const Block& block, int count, float* values);
};

template <float (*Element)(const Block&, int)>
[[gnu::flatten]] void decode(const Block& block, int count, float* values) {
  for (int i = 0; i < count; ++i) values[i] = Element(block, i);
}

constexpr auto kFormats = std::to_array<Format>({
    {"gguf:q1_0", 128, 18, 0, decode<q1_0>},    {"gguf:q2_0", 64, 18, 0, decode<q2_0>},
    {"gguf:q4_0", 32, 18, 0, decode<q4_0>},     {"gguf:q4_1", 32, 20, 0, decode<q4_1>},
    {"gguf:q5_0", 32, 22, 0, decode<q5_0>},     {"gguf:q5_1", 32, 24, 0, decode<q5_1>},
    {"gguf:q8_0", 32, 34, 0, decode<q8_0>},     {"gguf:q8_1", 32, 36, 0, decode<q8_1>},
    {"gguf:q2_k", 256, 84, 80, decode<q2_k>},   {"gguf:q3_k", 256, 110, 108, decode<q3_k>},
    {"gguf:q4_k", 256, 144, 0, decode<q4_k>},   {"gguf:q5_k", 256, 176, 0, decode<q5_k>},
    {"gguf:q6_k", 256, 210, 208, decode<q6_k>}, {"gguf:q8_k", 256, 292, 0, decode<q8_k>},
    {"gguf:iq4_nl", 32, 18, 0, decode<iq4_nl>}, {"gguf:iq4_xs", 256, 136, 0, decode<iq4_xs>},
    {"gguf:tq1_0", 256, 54, 52, decode<tq1_0>}, {"gguf:tq2_0", 256, 66, 64, decode<tq2_0>},
    {"gguf:mxfp4", 32, 17, 0, decode<mxfp4>},   {"gguf:nvfp4", 64, 36, 0, decode<nvfp4>},
});

/// The IQ1, IQ2 and IQ3 formats are missing, since they index GGML's large codebooks.
const Format& format_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Format& format : kFormats) {
    if (format.name == name) return format;
    names.emplace_back(format.name);
  }
  fail(ErrorCode::Unsupported, "Kerf cannot decode the format {}; quantize to one of {}",
       quote(name), join(names, ", "));
}

class DequantizePacked final : public Operator {
 public:
  explicit DequantizePacked(const Node& node)
      : format_(format_named(node.attributes.required<std::string>("format"))),
        shape_(node.attributes.required<Shape>("shape")),
        type_(static_cast<ElementType>(
            node.attributes.integer("output_dtype", static_cast<int64_t>(ElementType::Float32)))) {
    if (!is_floating(type_) || bit_width(type_) < 16)
      fail(ErrorCode::InvalidModel, "its output_dtype must be a float type of 16 bits or more");
    if (shape_.empty() || shape_.back() % format_.elements != 0) {
      fail(ErrorCode::InvalidModel, "its shape {} must end in a multiple of {}",
           format_shape(shape_), format_.elements);
    }
  }

  void infer(Inference& inference) const override {
    inference.output().type = type_;
    inference.output().dims = to_dims(shape_);
    if (inference.rank(0) != 1) fail(ErrorCode::InvalidModel, "its input must have one axis");
    inference.require_count(0, Dim(block_count()) * format_.bytes);
  }

  Kernel prepare(Preparation& /*preparation*/) const override {
    return [format = format_, type = type_, blocks = block_count()](const Buffers& buffers) {
      buffers.team().for_ranges(blocks, 8 * format.elements, [&](size_t begin, size_t end) {
        std::array<float, kMostElements> values;
        for (size_t index = begin; index < end; ++index) {
          const Block block(buffers.in<uint8_t>(0) + index * format.bytes, format.bytes,
                            format.scale_at);
          format.decode(block, format.elements, values.data());
          convert_elements(ElementType::Float32, values.data(), type,
                           buffers.out() + index * format.elements * element_size(type),
                           format.elements, {});
        }
      });
    };
  }

 private:
  int64_t block_count() const { return element_count(shape_) / format_.elements; }

  Format format_;
  Shape shape_;
  ElementType type_;
};

}  // namespace

void register_block_formats(Registry& registry) {
  registry.add<DequantizePacked>("DequantizePacked");
}

}  // namespace kerf::ops
