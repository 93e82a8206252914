#include "compare/weight_blocks.h"

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "format/weight_reader.h"
#include "ops/tensor_parts.h"
#include "tensor/types.h"

namespace kerf {
namespace {

std::vector<size_t> offsets_of(const StoredWeight& sparse) {
  return with_context([&] { return "tensor " + quote(sparse.record().name); },
                      [&] { return sparse.sparse_offsets(); });
}

/// A sparse weight's elements at these sorted offsets, which include all that it lists.
WeightPtr gather(const StoredWeight& sparse, const std::vector<size_t>& offsets) {
  const Tensor values = sparse.record().values->values();
  Tensor gathered(sparse.type(), {std::ssize(offsets)});
  auto* const out = static_cast<char*>(gathered.mutable_data());
  std::fill_n(out, gathered.byte_size(), 0);
  const size_t size = element_size(sparse.type());
  const char* value = static_cast<const char*>(values.data());
  for (const size_t offset : sparse.sparse_offsets()) {
    std::copy_n(value, size,
                out + (std::ranges::lower_bound(offsets, offset) - offsets.begin()) * size);
    value += size;
  }
  return Weight::of(ops::owning_strings(gathered));
}

}  // namespace

bool all_blocks(const Weight& a, const Weight& b,
                FunctionRef<bool(const Tensor&, const Tensor&)> visit) {
  if (as_sparse(a) && as_sparse(b)) {
    std::vector<size_t> offsets = offsets_of(*as_sparse(a));
    std::ranges::copy(offsets_of(*as_sparse(b)), std::back_inserter(offsets));
    std::ranges::sort(offsets);
    offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
    return all_blocks(*gather(*as_sparse(a), offsets), *gather(*as_sparse(b), offsets), visit);
  }
  WeightReader first(a);
  WeightReader second(b);
  for (Tensor block = first.next(); block.size() > 0; block = first.next()) {
    if (!visit(block, second.next())) return false;
  }
  return true;
}

size_t count_changed(const Tensor& a, const Tensor& b) {
  size_t count = 0;
  if (a.type() == ElementType::String) {
    const auto first = a.values<std::string_view>();
    const auto second = b.values<std::string_view>();
    for (size_t i = 0; i < first.size(); ++i) count += size_t{first[i] != second[i]};
  } else if (bytes_of(a) != bytes_of(b)) {
    visit_size(a.type(), [&]<typename Bits>(Bits) {
      const auto* first = static_cast<const char*>(a.data());
      const auto* second = static_cast<const char*>(b.data());
      const size_t end = a.byte_size();
      for (size_t at = 0; at < end; at += sizeof(Bits))
        count += size_t{std::memcmp(first + at, second + at, sizeof(Bits)) != 0};
    });
  }
  return count;
}

}  // namespace kerf
