#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/fail.h"
#include "ops/classical/scores.h"
#include "ops/classical/tables.h"
#include "ops/registry.h"
#include "ops/tensor_parts.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// What hashing an element costs, in Team::for_ranges()'s terms.
constexpr size_t kLookupCost = 32;

/// The result for an unknown key, as a tensor of one element.
Tensor read_fallback(const Attributes& attributes, ElementType type) {
  if (Tensor given = find_list(attributes, {"default_tensor"}); given.size() > 0) {
    if (given.size() == 1 && given.type() == type) return given;
    fail(ErrorCode::InvalidModel, "default_tensor must be one {}, like the values",
         to_string(type));
  }
  if (type == ElementType::String)
    return Tensor::of_strings({1}, {attributes.text("default_string", "_Unused")});
  return convert(is_floating(type)
                     ? Tensor::of<float>({1}, {attributes.real("default_float", -0.0F)})
                     : Tensor::of<int64_t>({1}, {attributes.integer("default_int64", -1)}),
                 type);
}

/// Replaces each key by its value. Older operators map both ways, as the input's type decides.
class Translator final : public Operator {
 public:
  Translator(const Attributes& attributes, const Tensor& keys, const Tensor& values,
             bool is_two_way) {
    if (keys.size() != values.size()) {
      fail(ErrorCode::InvalidModel, "it has {} keys but {} values; export the model again",
           keys.size(), values.size());
    }
    tables_.push_back({KeyIndex(keys), values, read_fallback(attributes, values.type())});
    if (is_two_way)
      tables_.push_back({KeyIndex(values), keys, read_fallback(attributes, keys.type())});
  }

  void infer(Inference& inference) const override {
    if (inference.type(0) != ElementType::Undefined) {
      inference.output().type = table_for(inference.type(0)).values.type();
    }
    inference.output().dims = inference.dims(0);
  }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType type = preparation.type(0);
    return [type, &table = table_for(type), count = preparation.count(0)](const Buffers& buffers) {
      buffers.team().for_ranges(count, kLookupCost, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
          const std::optional<size_t> position = table.index.find(type, buffers.in(0), i);
          copy_element(position ? table.values : table.fallback, position.value_or(0),
                       buffers.out(), i);
        }
      });
    };
  }

 private:
  struct Table {
    KeyIndex index;
    Tensor values;
    Tensor fallback;
  };

  const Table& table_for(ElementType type) const {
    for (const Table& table : tables_) {
      if (table.index.keys().type() == type) return table;
    }
    fail(ErrorCode::InvalidModel, "it looks up {} among keys of {}; add a Cast before it",
         to_string(type), to_string(tables_[0].index.keys().type()));
  }

  std::vector<Table> tables_;
};

OperatorPtr make_label_encoder(const Node& node) {
  const Attributes& attributes = node.attributes;
  if (node.opset >= 2) {
    return std::make_shared<Translator>(
        attributes,
        required_list(attributes, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}),
        required_list(attributes,
                      {"values_strings", "values_int64s", "values_floats", "values_tensor"}),
        false);
  }
  const Tensor classes = required_list(attributes, {"classes_strings"});
  Shape positions(classes.size());
  std::iota(positions.begin(), positions.end(), 0);
  return std::make_shared<Translator>(attributes, classes, Tensor::of(classes.shape(), positions),
                                      true);
}

OperatorPtr make_category_mapper(const Node& node) {
  return std::make_shared<Translator>(node.attributes,
                                      required_list(node.attributes, {"cats_strings"}),
                                      required_list(node.attributes, {"cats_int64s"}), true);
}

class OneHotEncoder final : public Operator {
 public:
  explicit OneHotEncoder(const Node& node)
      : categories_(required_list(node.attributes, {"cats_int64s", "cats_strings"})),
        allows_unknown_(node.attributes.flag("zeros", true)) {}

  void infer(Inference& inference) const override {
    categories_.require_comparable(inference.type(0));
    Dims dims = inference.dims(0);
    dims.emplace_back(categories_.keys().shape()[0]);
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    return
        [this, type = preparation.type(0), count = preparation.count(0)](const Buffers& buffers) {
          const size_t width = categories_.keys().size();
          buffers.team().for_ranges(count, kLookupCost + width, [&](size_t begin, size_t end) {
            auto* out = buffers.out<float>();
            std::fill(out + begin * width, out + end * width, 0);
            for (size_t i = begin; i < end; ++i) {
              if (const std::optional<size_t> position = categories_.find(type, buffers.in(0), i)) {
                out[i * width + *position] = 1;
              } else if (!allows_unknown_) {
                fail(ErrorCode::InvalidInput,
                     "element {} is of an unknown category; give a known one, or fit the encoder "
                     "to ignore others",
                     i);
              }
            }
          });
        };
  }

 private:
  KeyIndex categories_;
  bool allows_unknown_;
};

/// A tensor of one row, with zeros or empty strings.
Tensor blank_row(ElementType type, int64_t width) {
  Tensor row(type, {1, width});
  std::fill_n(static_cast<std::byte*>(row.mutable_data()), row.byte_size(), std::byte{0});
  return row;
}

void require_map(const Operands& inputs) {
  if (inputs.type(0) == ElementType::Map || inputs.type(0) == ElementType::Undefined) return;
  fail(ErrorCode::InvalidModel, "its input is {}, but must be a map", to_string(inputs.type(0)));
}

/// The result has the type of the map's values, which only the run tells.
class DictVectorizer final : public Operator {
 public:
  explicit DictVectorizer(const Node& node)
      : Operator({.data_dependent = true}),
        vocabulary_(required_list(node.attributes, {"int64_vocabulary", "string_vocabulary"})) {}

  void infer(Inference& inference) const override {
    require_map(inference);
    inference.output().dims = Dims{1, vocabulary_.keys().shape()[0]};
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    const Tensor& keys = inputs[0].items()[0];
    const Tensor& values = inputs[0].items()[1];
    if (keys.size() > 0) vocabulary_.require_comparable(keys.type());
    Tensor row = blank_row(values.type(), vocabulary_.keys().shape()[0]);
    for (size_t i = 0; i < keys.size(); ++i) {
      if (const std::optional<size_t> position = vocabulary_.find(keys.type(), keys.data(), i)) {
        copy_element(values, i, static_cast<std::byte*>(row.mutable_data()), *position);
      }
    }
    return {owning_strings(row)};
  }

 private:
  KeyIndex vocabulary_;
};

class CastMap final : public Operator {
 public:
  explicit CastMap(const Node& node)
      : Operator({.data_dependent = true}),
        type_(node.attributes.choice<ElementType>("cast_to", {{"TO_FLOAT", ElementType::Float32},
                                                              {"TO_INT64", ElementType::Int64},
                                                              {"TO_STRING", ElementType::String}})),
        is_sparse_(node.attributes.choice<bool>("map_form", {{"DENSE", false}, {"SPARSE", true}})),
        width_(node.attributes.integer("max_map", 1)) {
    if (is_sparse_ && width_ < 1)
      fail(ErrorCode::InvalidModel, "max_map is {}, but must be positive", width_);
  }

  void infer(Inference& inference) const override {
    require_map(inference);
    inference.output().type = type_;
    inference.output().dims = Dims{1, is_sparse_ ? width_ : Dim::unknown()};
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    const auto keys = inputs[0].items()[0].values<int64_t>();
    const Tensor values = cast(inputs[0].items()[1]);
    std::vector<size_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t i) { return keys[i]; });

    Tensor row = blank_row(type_, is_sparse_ ? width_ : std::ssize(keys));
    // ONNX Runtime's spelling of the padding.
    if (type_ == ElementType::String)
      std::ranges::fill(row.mutable_values<std::string_view>(), "0.f");
    for (size_t i = 0; i < order.size(); ++i) {
      const int64_t position = is_sparse_ ? keys[order[i]] : static_cast<int64_t>(i);
      if (position < 0)
        fail(ErrorCode::InvalidInput, "the key {} is negative, so it is no position", position);
      if (position >= row.shape()[1]) break;
      copy_element(values, order[i], static_cast<std::byte*>(row.mutable_data()), position);
    }
    return {owning_strings(row)};
  }

 private:
  Tensor cast(const Tensor& values) const {
    if (values.type() == type_) return values;
    if (type_ == ElementType::String) {
      std::vector<std::string> texts;
      for (const double value : to_vector<double>(values))
        texts.push_back(fmt::format("{:f}", value));
      return Tensor::of_strings(values.shape(), std::move(texts));
    }
    if (values.type() != ElementType::String) return convert(values, type_);
    Tensor numbers(type_, values.shape());
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string text(values.values<std::string_view>()[i]);
      char* end = nullptr;
      if (type_ == ElementType::Int64) {
        numbers.mutable_values<int64_t>()[i] = std::strtoll(text.c_str(), &end, 10);
      } else {
        numbers.mutable_values<float>()[i] = std::strtof(text.c_str(), &end);
      }
      if (end == text.c_str())
        fail(ErrorCode::InvalidInput, "the value {} is no number", quote(text));
    }
    return numbers;
  }

  ElementType type_;
  bool is_sparse_;
  int64_t width_;
};

class ZipMap final : public Operator {
 public:
  explicit ZipMap(const Node& node)
      : Operator({.data_dependent = true}),
        labels_(required_list(node.attributes, {"classlabels_int64s", "classlabels_strings"})) {}

  void infer(Inference& inference) const override {
    inference.output().type = ElementType::Sequence;
    inference.output().item = std::make_shared<Facts>(Facts{.type = ElementType::Map});
    count_rows(inference);
    require_features(inference, labels_.size());
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    // The maps are views of one copy of the labels, and one of the scores.
    const Tensor labels = labels_.clone();
    const auto scores = std::make_shared<const Tensor>(inputs[0].clone());
    std::vector<Tensor> maps(scores->size() / labels.size());
    for (size_t row = 0; row < maps.size(); ++row) {
      const float* values = &scores->values<float>()[row * labels.size()];
      maps[row] =
          Tensor::map(labels, Tensor::borrow(ElementType::Float32, labels.shape(), values, scores));
    }
    return {Tensor::sequence(std::move(maps))};
  }

 private:
  Tensor labels_;
};

}  // namespace

void register_categories(Registry& registry) {
  registry.add({kMachineLearningDomain, "LabelEncoder"}, make_label_encoder);
  registry.add({kMachineLearningDomain, "CategoryMapper"}, make_category_mapper);
  registry.add<OneHotEncoder>({kMachineLearningDomain, "OneHotEncoder"});
  registry.add<DictVectorizer>({kMachineLearningDomain, "DictVectorizer"});
  registry.add<CastMap>({kMachineLearningDomain, "CastMap"});
  registry.add<ZipMap>({kMachineLearningDomain, "ZipMap"});
}

}  // namespace kerf::ops
