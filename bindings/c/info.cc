#include "handles.h"

using namespace kerf;
using namespace kerf::c;

namespace {

const TensorInfo& info_of(const KerfInfo* info) {
  return required(reinterpret_cast<const TensorInfo*>(info), "the info");
}

}  // namespace

KerfStatus kerf_info_name(const KerfInfo* info, KerfText* name) {
  return guard([&] { write_text(info_of(info).name, name); });
}

KerfStatus kerf_info_type(const KerfInfo* info, KerfType* type) {
  return guard([&] { required(type, "the type") = static_cast<KerfType>(info_of(info).type); });
}

KerfStatus kerf_info_shape(const KerfInfo* info, int64_t* shape, size_t capacity, size_t* rank) {
  return guard([&] {
    if (!info_of(info).shape) {
      required(rank, "the rank") = KERF_UNKNOWN_RANK;
      return;
    }
    Shape sizes;
    for (const Dimension& axis : *info_of(info).shape)
      sizes.push_back(axis.size.value_or(KERF_OPEN_SIZE));
    write_shape(sizes, shape, capacity, rank);
  });
}

KerfStatus kerf_info_axis_name(const KerfInfo* info, size_t axis, KerfText* name) {
  return guard([&] {
    if (!info_of(info).shape) refuse("the rank is unknown, so no axis has a name");
    write_text(item_at(*info_of(info).shape, axis, "axes").name, name);
  });
}

KerfStatus kerf_info_is_optional(const KerfInfo* info, bool* is_optional) {
  return guard([&] { required(is_optional, "the result") = info_of(info).is_optional; });
}

KerfStatus kerf_info_part(const KerfInfo* info, size_t index, const KerfInfo** part) {
  return give(part, [&] { return lend(item_at(info_of(info).parts, index, "parts")); });
}

KerfStatus kerf_info_describe(const KerfInfo* info, KerfText* text) {
  return guard([&] { write_text(describe(info_of(info)), text); });
}
