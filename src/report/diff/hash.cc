#include "report/diff/hash.h"

#include <bit>

#include "format/weight_reader.h"

namespace kerf::matching {
namespace {

Hash hash_value(int64_t number) { return mix(number); }
Hash hash_value(float number) { return mix(std::bit_cast<uint32_t>(number)); }
Hash hash_value(const std::string& text) { return hash_text(text); }
Hash hash_value(const WeightPtr& weight) { return hash_weight(*weight); }
Hash hash_value(const GraphPtr& /*subgraph*/) { return 0; }
Hash hash_value(const OpaqueAttribute& attribute) { return hash_text(attribute.reference); }

template <typename Item>
Hash hash_value(const std::vector<Item>& items) {
  Hash hash = 0;
  for (const Item& item : items) hash = mix(hash, hash_value(item));
  return hash;
}

}  // namespace

Hash hash_shape(const Shape& shape) { return mix(shape.size(), hash_value(shape)); }

Hash hash_weight(const Weight& weight) {
  Hash hash = mix(static_cast<int>(weight.type()), hash_shape(weight.shape()));
  if (const StoredWeight* sparse = as_sparse(weight))
    return mix(hash, hash_weight(*sparse->record().values), hash_weight(*sparse->record().indices));
  WeightReader reader(weight);
  for (Tensor block = reader.next(); block.size() > 0; block = reader.next()) {
    if (block.type() != ElementType::String) {
      hash = mix(hash, hash_text(bytes_of(block)));
      continue;
    }
    for (const std::string_view text : block.values<std::string_view>())
      hash = mix(hash, hash_text(text));
  }
  return hash;
}

Hash hash_attribute(const Attribute& attribute) {
  return mix(hash_text(attribute.name), attribute.value.index(),
             std::visit([](const auto& value) { return hash_value(value); }, attribute.value));
}

}  // namespace kerf::matching
