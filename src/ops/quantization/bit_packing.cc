#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "ops/lines.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// Words that lie a stride apart, as a stream of bits that starts with the lowest.
template <typename Word>
class BitStream {
 public:
  BitStream(Word* words, size_t stride) : word_(words), stride_(stride) {}

  uint64_t read(int bits) {
    uint64_t value = 0;
    for (int done = 0; done < bits;) {
      const int count = next_piece(bits - done);
      value |= (uint64_t{*word_} >> used_ & ((uint64_t{1} << count) - 1)) << done;
      used_ += count;
      done += count;
    }
    return value;
  }

  /// `value` must fit in `bits`. The rest of the last word is left zero.
  void write(uint64_t value, int bits) {
    for (int done = 0; done < bits;) {
      const int count = next_piece(bits - done);
      *word_ = static_cast<Word>((used_ == 0 ? 0 : *word_) | value >> done << used_);
      used_ += count;
      done += count;
    }
  }

 private:
  /// Moves on if the word is used up, and returns how many of the wanted bits the word has.
  int next_piece(int wanted) {
    constexpr int kWordBits = 8 * sizeof(Word);
    if (used_ == kWordBits) {
      word_ += stride_;
      used_ = 0;
    }
    return std::min(wanted, kWordBits - used_);
  }

  Word* word_;
  size_t stride_;
  int used_ = 0;
};

/// Codes are the digits of groups, and each group is stored as a number of a fixed width.
struct Grouping {
  uint64_t radix = 0;
  int64_t size = 1;
  /// How many values a group can have.
  uint64_t range = 1;
  int bits = 0;

  explicit Grouping(const Attributes& attributes) {
    const int64_t code_bits = attributes.integer("bits", 0);
    const bool is_plain = attributes.has("bits");
    radix = code_bits >= 1 && code_bits <= 8 ? 1 << code_bits : attributes.integer("radix", 0);
    size = attributes.integer("group_size", 1);
    if (attributes.has("radix") == is_plain || attributes.has("group_size") == is_plain ||
        radix < 2 || radix > 256 || size < 1) {
      fail(ErrorCode::InvalidModel,
           "it needs either bits from 1 to 8, or a radix from 2 to 256 and a positive group_size");
    }
    for (int64_t digit = 0; digit < size; ++digit, range *= radix) {
      if (range > INT64_MAX / radix)
        fail(ErrorCode::InvalidModel, "{}^{} exceeds int64; lower its group_size", radix, size);
    }
    bits = static_cast<int>(std::bit_width(range - 1));
  }

  Dim words_for(const Dim& codes, ElementType word) const {
    if (word == ElementType::Undefined) return Dim::unknown();
    return ceil_divide(ceil_divide(codes, size) * bits, bit_width(word));
  }

  template <typename Word>
  void pack(const uint8_t* codes, int64_t count, size_t stride, Word* words) const {
    BitStream<Word> stream(words, stride);
    for (int64_t first = 0; first < count; first += size) {
      uint64_t group = 0;
      for (int64_t i = std::min(first + size, count); i-- > first;) {
        const uint8_t code = codes[i * stride];
        if (code >= radix)
          fail(ErrorCode::InvalidInput, "a code is {}, but all must be below {}", code, radix);
        group = group * radix + code;
      }
      stream.write(group, bits);
    }
  }

  template <typename Word>
  void unpack(const Word* words, int64_t count, size_t stride, uint8_t* codes) const {
    BitStream<const Word> stream(words, stride);
    for (int64_t first = 0; first < count; first += size) {
      uint64_t group = stream.read(bits);
      if (group >= range)
        fail(ErrorCode::InvalidInput, "a group is {}, but all must be below {}", group, range);
      int64_t i = first;
      for (; i + 1 < first + size && i < count; ++i, group /= radix)
        codes[i * stride] = static_cast<uint8_t>(group % radix);
      if (i < count) codes[i * stride] = static_cast<uint8_t>(group);
    }
  }
};

/// The kernel that calls `convert(in, stride, out)` for each line along an axis.
template <typename In, typename Out, typename Convert>
Kernel line_kernel(const Preparation& preparation, size_t axis, Convert convert) {
  return [=, in = Lines(preparation.shape(0), axis),
          out = Lines(preparation.output().shape, axis)](const Buffers& buffers) {
    buffers.team().for_ranges(in.count(), 8 * in.length, [&](size_t begin, size_t end) {
      for (size_t line = begin; line < end; ++line)
        convert(buffers.in<In>(0) + in.start(line), in.stride,
                buffers.out<Out>() + out.start(line));
    });
  };
}

class Pack final : public Operator {
 public:
  explicit Pack(const Node& node)
      : grouping_(node.attributes),
        axis_(node.attributes.integer("axis", -1)),
        word_(static_cast<ElementType>(
            node.attributes.integer("output_type", static_cast<int64_t>(ElementType::UInt8)))) {
    if (word_ != ElementType::UInt8 && word_ != ElementType::UInt32)
      fail(ErrorCode::InvalidModel, "its output_type must be uint8 or uint32");
  }

  void infer(Inference& inference) const override {
    inference.output().type = word_;
    Dims dims = inference.dims(0);
    Dim& length = dims[resolve_axis(axis_, dims.size())];
    length = grouping_.words_for(length, word_);
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t axis = resolve_axis(axis_, preparation.rank(0));
    return visit_among<uint8_t, uint32_t>(word_, [&]<typename Word>(Word) {
      return line_kernel<uint8_t, Word>(preparation, axis,
                                        [grouping = grouping_, count = preparation.shape(0)[axis]](
                                            const uint8_t* in, size_t stride, Word* out) {
                                          grouping.pack(in, count, stride, out);
                                        });
    });
  }

 private:
  Grouping grouping_;
  int64_t axis_;
  ElementType word_;
};

class Unpack final : public Operator {
 public:
  explicit Unpack(const Node& node)
      : Operator({.shaping = {1}}),
        grouping_(node.attributes),
        axis_(node.attributes.integer("axis", -1)) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    Dim& length = dims[resolve_axis(axis_, dims.size())];
    inference.require_count(1, 1);
    const Dim count = inference.sizes(1).at(0);
    if (is_negative(count))
      fail(ErrorCode::InvalidModel, "its count {} is negative", count.number());
    const Dim words = grouping_.words_for(count, inference.type(0));
    if (differ(length, words)) {
      fail(ErrorCode::InvalidModel, "{} codes take {} words, but its input has {} along the axis",
           count.to_string(), words.number(), length.number());
    }
    length = count;
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t axis = resolve_axis(axis_, preparation.rank(0));
    return visit_among<uint8_t, uint32_t>(preparation.type(0), [&]<typename Word>(Word) {
      return line_kernel<Word, uint8_t>(
          preparation, axis,
          [grouping = grouping_, count = preparation.output().shape[axis]](
              const Word* in, size_t stride, uint8_t* out) {
            grouping.unpack(in, count, stride, out);
          });
    });
  }

 private:
  Grouping grouping_;
  int64_t axis_;
};

}  // namespace

void register_bit_packing(Registry& registry) {
  registry.add<Pack>("Pack");
  registry.add<Unpack>("Unpack");
}

}  // namespace kerf::ops
