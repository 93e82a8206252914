#include "format/weight_reader.h"

#include <algorithm>

#include "tensor/convert.h"
#include "tensor/packing.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// A block and its numbers stay in the second-level cache. As a multiple of 8, it also ends on a
/// whole byte for every type.
constexpr size_t kBlockElements = size_t{1} << 14;

const Bytes* stored_elements(const Weight& weight) {
  if (const Bytes* raw = weight.raw_elements()) return raw;
  const auto* stored = dynamic_cast<const StoredWeight*>(&weight);
  if (!stored) return nullptr;
  const StoredWeight::Encoding encoding = stored->record().encoding;
  const bool is_packed =
      encoding == StoredWeight::Encoding::Raw || encoding == StoredWeight::Encoding::External;
  return is_packed ? &stored->record().elements : nullptr;
}

}  // namespace

WeightReader::WeightReader(const Weight& weight)
    : weight_(weight),
      stored_(stored_elements(weight)),
      buffer_(weight.type(), {static_cast<int64_t>(std::min(weight.size(), kBlockElements))}) {
  if (!stored_) {
    decoded_ = weight.unaligned_values();
  } else if (stored_->file()) {
    file_.emplace(*stored_->file());
  }
}

WeightReader::~WeightReader() {
  if (!stored_) weight_.release_pages();
}

Tensor WeightReader::next() {
  const ElementType type = weight_.type();
  const Shape shape = {static_cast<int64_t>(std::min(weight_.size() - done_, kBlockElements))};
  const size_t first = done_;
  done_ += shape[0];
  if (shape[0] == 0) return {};

  const std::string_view part =
      stored_
          ? stored_->view().substr(first * bit_width(type) / 8, stored_byte_count(type, shape))
          : bytes_of(decoded_).substr(first * element_size(type), shape[0] * element_size(type));
  if (file_) {
    file_->copy(part, buffer_.mutable_data());
  } else {
    std::ranges::copy(part, static_cast<char*>(buffer_.mutable_data()));
  }
  return stored_ && is_sub_byte(type) ? unpack_bits(type, shape, buffer_.data())
                                      : Tensor::borrow(type, shape, buffer_.data());
}

const StoredWeight* as_sparse(const Weight& weight) {
  const auto* stored = dynamic_cast<const StoredWeight*>(&weight);
  return stored && stored->record().encoding == StoredWeight::Encoding::Sparse ? stored : nullptr;
}

bool is_complex(ElementType type) {
  return type == ElementType::Complex64 || type == ElementType::Complex128;
}

void read_numbers(const Tensor& block, std::vector<double>& numbers) {
  ElementType type = block.type();
  numbers.resize(block.size() * (is_complex(type) ? 2 : 1));
  if (type == ElementType::Complex64) type = ElementType::Float32;
  if (type == ElementType::Complex128) type = ElementType::Float64;
  convert_elements(type, block.data(), ElementType::Float64, numbers.data(), numbers.size());
}

}  // namespace kerf
