#include "graph/facts.h"

#include <algorithm>

#include "tensor/convert.h"

namespace kerf {

bool is_traced(ElementType type) {
  return type == ElementType::Int64 || type == ElementType::Int32 || type == ElementType::Bool;
}

Facts Facts::of(WeightPtr weight) {
  Facts facts = of(weight->type(), weight->shape());
  if (is_traced(weight->type()) && weight->size() <= kMostTracedElements) {
    facts.contents = to_dims(to_vector<int64_t>(weight->values()));
  }
  facts.constant = std::move(weight);
  return facts;
}

Facts Facts::of(const TensorInfo& info) {
  if (info.is_optional) return {};
  Facts facts{.type = info.type};
  if (info.type == ElementType::Sequence && !info.parts.empty()) {
    // Items differ in shape, whatever is declared.
    facts.item = std::make_shared<Facts>(Facts{.type = of(info.parts[0]).type});
  }
  if (info.shape) {
    std::ranges::transform(*info.shape, std::back_inserter(facts.dims.emplace()), to_dim);
  }
  return facts;
}

TensorInfo Facts::to_info(std::string name) const {
  TensorInfo info{.name = std::move(name), .type = type, .shape = {}};
  if (item) info.parts = {item->to_info("")};
  if (dims) std::ranges::transform(*dims, std::back_inserter(info.shape.emplace()), to_dimension);
  return info;
}

}  // namespace kerf
