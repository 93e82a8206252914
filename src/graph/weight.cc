#include "graph/weight.h"

#include <atomic>

#include "base/bytes.h"
#include "base/fail.h"
#include "base/mapped_file.h"
#include "kerf/text.h"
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

  bool holds_values() const override { return true; }

 private:
  Tensor tensor_;
};

class RawWeight final : public Weight {
 public:
  RawWeight(ElementType type, const Shape& shape, const Bytes& elements)
      : Weight(type, shape, identity_of(type, shape, elements)), elements_(elements) {}

  Tensor unaligned_values() const override { return values_of(elements_); }
  void release_pages() const override {
    if (!is_copied_from_file(elements_)) elements_.release_pages();
  }
  const Bytes* raw_elements() const override { return &elements_; }

 private:
  Bytes elements_;
};

class DerivedWeight final : public Weight {
 public:
  using Compute = std::function<Tensor(const std::vector<Tensor>&)>;

  DerivedWeight(ElementType type, Shape shape, std::string identity, Recipe recipe, Compute compute)
      : Weight(type, std::move(shape), std::move(identity)),
        recipe_(std::move(recipe)),
        compute_(std::move(compute)) {}

  Tensor unaligned_values() const override {
    std::vector<Tensor> values;
    for (const WeightPtr& source : recipe_.sources) values.push_back(source->values());
    return compute_(values);
  }

  void release_pages() const override {
    for (const WeightPtr& source : recipe_.sources) source->release_pages();
  }

  const Recipe* recipe() const override { return &recipe_; }

 private:
  Recipe recipe_;
  Compute compute_;
};

}  // namespace

Weight::Weight(ElementType type, Shape shape, std::string identity)
    : type_(type), shape_(std::move(shape)), identity_(std::move(identity)) {
  static std::atomic<uint64_t> count = 0;
  if (identity_.empty()) identity_ = std::to_string(count++);
}

WeightPtr Weight::of(Tensor tensor) { return std::make_shared<MemoryWeight>(std::move(tensor)); }

WeightPtr Weight::of(ElementType type, const Shape& shape, const Bytes& elements) {
  return std::make_shared<RawWeight>(type, shape, elements);
}

WeightPtr Weight::derived(ElementType type, Shape shape, const std::string& transform,
                          std::vector<WeightPtr> sources,
                          std::function<Tensor(const std::vector<Tensor>&)> compute) {
  std::string identity =
      fmt::format("{} to {}{}(", transform, to_string(type), format_shape(shape));
  for (const WeightPtr& source : sources) identity += source->identity() + ",";
  return std::make_shared<DerivedWeight>(type, std::move(shape), identity + ")",
                                         Recipe{transform, std::move(sources)}, std::move(compute));
}

bool Weight::is_copied_from_file(const Bytes& elements) {
  return elements.file() && elements.size() <= kMappingGranule / 2 &&
         elements.file()->view().size() > kMappingGranule;
}

std::string Weight::identity_of(ElementType type, const Shape& shape, const Bytes& elements) {
  if (!elements.file()) return "";
  return fmt::format("{}{} at {} in {}", static_cast<int>(type), format_shape(shape),
                     elements.file_offset(), elements.file()->version());
}

Tensor Weight::values_of(const Bytes& elements) const {
  if (is_copied_from_file(elements)) {
    Tensor copy(type_, shape_);
    MappedFile::Reader(*elements.file()).copy(elements.view(), copy.mutable_data());
    return read_only(copy);
  }
  if (elements.file()) elements.file()->require_unchanged();
  return Tensor::borrow(type_, shape_, elements.data(), elements.owner());
}

size_t Weight::size() const { return element_count(shape_); }

size_t Weight::byte_size() const { return stored_byte_count(type_, shape_); }

Tensor Weight::values() const { return aligned(unaligned_values()); }

}  // namespace kerf
