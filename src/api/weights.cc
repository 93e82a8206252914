#include "kerf/weights.h"

#include "api/guard.h"
#include "base/bytes.h"
#include "base/mapped_file.h"
#include "report/weight_list.h"
#include "tensor/read_only.h"

namespace kerf {

Weights::Weights(const Pipeline& model)
    : list_(guarded([&] {
        return std::make_shared<const std::vector<ListedWeight>>(list_weights(*model.definition()));
      })) {}

size_t Weights::size() const { return list_->size(); }

const ListedWeight& Weights::at(size_t index) const {
  if (index >= size())
    fail(ErrorCode::InvalidArgument, "there is no weight {}; the model has {}", index, size());
  return (*list_)[index];
}

const WeightInfo& Weights::info(size_t index) const { return at(index).info; }

Tensor Weights::view(size_t index) const {
  return guarded([&] {
    const Weight& weight = *at(index).weight;
    const Bytes* raw = weight.raw_elements();
    if (!raw) return read_only(weight.unaligned_values());
    if (raw->file()) raw->file()->require_unchanged();
    return Tensor::borrow(weight.type(), weight.shape(), raw->data(), raw->owner());
  });
}

}  // namespace kerf
