#include "graph/weight.h"

#include <atomic>

#include "base/fail.h"
#include "tensor/convert.h"
#include "tensor/packing.h"
#include "tensor/read_only.h"
#include "tensor/shape.h"

namespace kerf {
namespace {

class MemoryWeight final : public Weight {
 public:
  explicit MemoryWeight(Tensor tensor)
      : Weight(tensor.type(), tensor.shape()), tensor_(std::move(tensor)) {}

  Tensor unaligned_values() const override {
    // Read-only, since every session of the model shares it.
    return read_only(tensor_);
  }

 private:
  Tensor tensor_;
};

class DerivedWeight final : public Weight {
 public:
  using Compute = std::function<Tensor(const std::vector<Tensor>&)>;

  DerivedWeight(ElementType type, Shape shape, std::string identity, std::vector<WeightPtr> sources,
                Compute compute)
      : Weight(type, std::move(shape), std::move(identity)),
        sources_(std::move(sources)),
        compute_(std::move(compute)) {}

  Tensor unaligned_values() const override {
    std::vector<Tensor> values;
    for (const WeightPtr& source : sources_) values.push_back(source->values());
    return compute_(values);
  }

  void release_pages() const override {
    for (const WeightPtr& source : sources_) source->release_pages();
  }

 private:
  std::vector<WeightPtr> sources_;
  Compute compute_;
};

}  // namespace

Weight::Weight(ElementType type, Shape shape, std::string identity)
    : type_(type), shape_(std::move(shape)), identity_(std::move(identity)) {
  static std::atomic<uint64_t> count = 0;
  if (identity_.empty()) identity_ = std::to_string(count++);
}

WeightPtr Weight::of(Tensor tensor) { return std::make_shared<MemoryWeight>(std::move(tensor)); }

WeightPtr Weight::derived(ElementType type, Shape shape, const std::string& transform,
                          std::vector<WeightPtr> sources,
                          std::function<Tensor(const std::vector<Tensor>&)> compute) {
  std::string identity = transform + "(";
  for (const WeightPtr& source : sources) identity += source->identity() + ",";
  return std::make_shared<DerivedWeight>(type, std::move(shape), identity + ")", std::move(sources),
                                         std::move(compute));
}

size_t Weight::size() const { return element_count(shape_); }

size_t Weight::byte_size() const { return stored_byte_count(type_, shape_); }

Tensor Weight::values() const { return aligned(unaligned_values()); }

}  // namespace kerf
