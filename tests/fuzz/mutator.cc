#include "mutator.h"

#include <array>
#include <cstring>
#include <limits>
#include <map>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <random>
#include <utility>
#include <vector>

#include "kerf/custom_operator.h"

namespace kerf::fuzz {
namespace {

enum class Kind {
  Model,
  Function,
  Opset,
  Graph,
  Node,
  Attribute,
  Tensor,
  Sparse,
  ValueInfo,
  Type,
  TensorType,
  Wrapper,
  Shape,
  Dimension,
  // These are no messages.
  Name,
  OperatorName,
  Integers,
  Data,
};

/// What a length-delimited field holds, by onnx.proto.
Kind kind_of(Kind parent, uint64_t number) {
  using enum Kind;
  static const std::map<Kind, std::map<uint64_t, Kind>> fields = {
      {Model, {{7, Graph}, {8, Opset}, {25, Function}}},
      {Function, {{4, Name}, {5, Name}, {7, Node}, {9, Opset}, {11, Attribute}}},
      {Graph,
       {{1, Node}, {5, Tensor}, {11, ValueInfo}, {12, ValueInfo}, {13, ValueInfo}, {15, Sparse}}},
      {Node, {{1, Name}, {2, Name}, {4, OperatorName}, {5, Attribute}}},
      {Attribute, {{5, Tensor}, {6, Graph}, {8, Integers}, {10, Tensor}, {22, Sparse}}},
      {Tensor, {{1, Integers}, {5, Integers}, {7, Integers}, {8, Name}}},
      {Sparse, {{1, Tensor}, {2, Tensor}, {3, Integers}}},
      {ValueInfo, {{1, Name}, {2, Type}}},
      {Type, {{1, TensorType}, {4, Wrapper}, {9, Wrapper}}},
      {TensorType, {{2, Shape}}},
      {Wrapper, {{1, Type}}},
      {Shape, {{1, Dimension}}}};
  return fields.contains(parent) && fields.at(parent).contains(number)
             ? fields.at(parent).at(number)
             : Data;
}

enum Wire : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

struct Field {
  uint64_t key = 0;
  Kind kind = Kind::Data;
  uint64_t integer = 0;
  std::string bytes = {};
  std::vector<Field> fields = {};

  uint64_t wire() const { return key % 8; }
  bool is_message() const { return kind < Kind::Name; }
};

/// Keeps what it can make sense of.
void parse(std::string_view bytes, Field& message, int depth = 0) {
  const char* next = bytes.data();
  const char* const end = next + bytes.size();
  try {
    while (next < end && depth < 40) {
      Field field{.key = protozero::decode_varint(&next, end)};
      if (field.wire() == Varint || field.wire() == Delimited)
        field.integer = protozero::decode_varint(&next, end);
      if (field.wire() != Varint) {
        const uint64_t size = field.wire() == Delimited ? field.integer
                              : field.wire() == Fixed32 ? 4
                                                        : 8;
        if (size > static_cast<uint64_t>(end - next)) return;
        field.bytes.assign(next, size);
        next += size;
      }
      if (field.wire() == Delimited) field.kind = kind_of(message.kind, field.key / 8);
      if (field.is_message()) parse(std::exchange(field.bytes, {}), field, depth + 1);
      message.fields.push_back(std::move(field));
    }
  } catch (const protozero::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

std::string encode(const Field& message) {
  std::string encoded;
  for (const Field& field : message.fields) {
    protozero::add_varint_to_buffer(&encoded, field.key);
    const std::string bytes = field.is_message() ? encode(field) : field.bytes;
    if (field.wire() == Varint) protozero::add_varint_to_buffer(&encoded, field.integer);
    if (field.wire() == Delimited) protozero::add_varint_to_buffer(&encoded, bytes.size());
    encoded += bytes;
  }
  return encoded;
}

struct Place {
  Field* parent;
  size_t index;

  Field& field() const { return parent->fields[index]; }
  auto position() const { return parent->fields.begin() + static_cast<ptrdiff_t>(index); }
};

class Tree {
 public:
  Tree(std::string_view model, unsigned seed) : random_(seed) {
    parse(model, root_);
    list(root_);
  }

  std::string encoded() const { return encode(root_); }

  void mutate(const ByteMutator& mutate_bytes) {
    if (places_.empty()) return;
    const size_t action = below(12);
    // Numbers decide the most: sizes, axes, types, versions and attributes.
    const Place place = pick([&](const Place& candidate) {
      const Field& field = candidate.field();
      return action >= 7 || field.wire() != Delimited || field.kind == Kind::Integers ||
             (field.kind == Kind::Data && candidate.parent->kind == Kind::Tensor);
    });
    std::vector<Field>& siblings = place.parent->fields;
    if (action == 0 || action == 7) {
      siblings.erase(place.position());
    } else if (action == 1 || action == 8 || place.field().is_message()) {
      siblings.insert(place.position(), Field(place.field()));
    } else {
      change(place.field(), mutate_bytes);
    }
  }

  void graft(Tree& donor) {
    if (places_.empty() || donor.places_.empty()) return;
    const Place from = donor.pick([](const Place& place) {
      return place.field().kind == Kind::Node || place.field().kind == Kind::Attribute ||
             place.field().kind == Kind::Tensor || place.field().kind == Kind::Type;
    });
    const Place to =
        pick([&](const Place& place) { return place.parent->kind == from.parent->kind; });
    if (to.field().key == from.field().key && below(2) == 0) {
      to.field() = from.field();
    } else {
      to.parent->fields.insert(to.position(), from.field());
    }
  }

 private:
  void list(Field& message) {
    for (size_t i = 0; i < message.fields.size(); ++i) {
      places_.push_back({&message, i});
      list(message.fields[i]);
    }
  }

  size_t below(size_t count) { return random_() % count; }

  /// One that suits, if a few tries find it.
  Place pick(const std::function<bool(const Place&)>& suits) {
    Place place = places_[below(places_.size())];
    for (int tries = 0; tries < 50 && !suits(place); ++tries)
      place = places_[below(places_.size())];
    return place;
  }

  uint64_t awkward_integer(uint64_t old) {
    constexpr uint64_t kOne = 1;
    switch (below(8)) {
      case 0: return old + 1;
      case 1: return old - 1;
      case 2: return 0;
      case 3: return below(9) - 4;
      case 4: return below(30);
      case 5: return (kOne << 63) - below(2);
      case 6: return (kOne << below(63)) - below(2);
      default: return -(kOne << below(63));
    }
  }

  float awkward_float() {
    using Limits = std::numeric_limits<float>;
    constexpr std::array kValues = {0.0F,
                                    0.5F,
                                    1.0F,
                                    3.0F,
                                    1e-30F,
                                    1e5F,
                                    3e9F,
                                    1e19F,
                                    Limits::max(),
                                    Limits::infinity(),
                                    Limits::quiet_NaN()};
    return kValues[below(kValues.size())] * (below(3) == 0 ? -1.0F : 1.0F);
  }

  template <typename T>
  void overwrite_element(std::string& bytes, T value) {
    std::memcpy(&bytes[below(bytes.size() / sizeof(T)) * sizeof(T)], &value, sizeof(T));
  }

  void change_integers(std::string& bytes) {
    std::vector<uint64_t> values;
    try {
      for (const char* next = bytes.data(); next < bytes.data() + bytes.size();)
        values.push_back(protozero::decode_varint(&next, bytes.data() + bytes.size()));
    } catch (const protozero::exception&) {  // NOLINT(bugprone-empty-catch)
    }
    if (values.empty() || below(8) == 0) values.push_back(1);
    uint64_t& chosen = values[below(values.size())];
    chosen = awkward_integer(chosen);
    bytes.clear();
    for (const uint64_t value : values) protozero::add_varint_to_buffer(&bytes, value);
  }

  void change(Field& field, const ByteMutator& mutate_bytes) {
    static const std::vector<std::string> operators = supported_operators().at("");
    const size_t size = field.bytes.size();
    if (field.wire() == Varint) {
      field.integer = awkward_integer(field.integer);
    } else if (field.kind == Kind::Integers) {
      change_integers(field.bytes);
    } else if (field.kind == Kind::OperatorName) {
      field.bytes = operators[below(operators.size())];
    } else if (field.kind == Kind::Name) {
      const auto is_name = [](const Place& place) { return place.field().kind == Kind::Name; };
      field.bytes = below(6) == 0 ? "" : std::string(pick(is_name).field().bytes);
    } else if (size >= 8 && size % 8 == 0 && below(3) > 0) {
      overwrite_element(field.bytes, awkward_integer(1));
    } else if (size >= 4 && size % 4 == 0 && (field.wire() != Delimited || below(4) > 0)) {
      overwrite_element(field.bytes, awkward_float());
    } else {
      mutate_bytes(field.bytes);
    }
  }

  std::mt19937 random_;
  Field root_{.kind = Kind::Model};
  std::vector<Place> places_;
};

}  // namespace

std::string mutate_model(std::string_view model, unsigned seed, const ByteMutator& mutate_bytes) {
  Tree tree(model, seed);
  tree.mutate(mutate_bytes);
  return tree.encoded();
}

std::string cross_models(std::string_view model, std::string_view donor, unsigned seed) {
  Tree tree(model, seed);
  Tree other(donor, seed + 1);
  tree.graft(other);
  return tree.encoded();
}

}  // namespace kerf::fuzz
