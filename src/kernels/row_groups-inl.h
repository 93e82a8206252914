// Loops over several rows in step. Highway includes this once per instruction set.
#if defined(KERF_ROW_GROUPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERF_ROW_GROUPS_INL_H
#undef KERF_ROW_GROUPS_INL_H
#else
#define KERF_ROW_GROUPS_INL_H
#endif

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Rows that go through each pass together. One row's work is a chain of dependent instructions,
/// above all where it sums over lanes, and the chains of a group overlap.
template <size_t kCount>
struct RowGroup {
  static constexpr size_t kRows = kCount;

  size_t first;
  size_t columns;

  /// Calls `visit(row)`, where the row counts from the group's first.
  template <typename Visitor>
  HWY_INLINE void for_rows(const Visitor& visit) const {
    KERF_UNROLL
    for (size_t row = 0; row < kRows; ++row) visit(row);
  }

  /// Calls `visit(row, column, lanes)` for the vectors that cover the rows.
  template <typename Visitor>
  HWY_INLINE void sweep(const Visitor& visit) const {
    for_vectors(columns, [&](size_t column, size_t lanes) KERF_LAMBDA {
      for_rows([&](size_t row) KERF_LAMBDA { visit(row, column, lanes); });
    });
  }
};

/// Calls `visit(group)` for groups that cover the rows.
template <typename Visitor>
HWY_INLINE void for_row_groups(size_t rows, size_t columns, const Visitor& visit) {
  constexpr size_t kGroupRows = 4;
  size_t first = 0;
  for (; first + kGroupRows <= rows; first += kGroupRows)
    visit(RowGroup<kGroupRows>{first, columns});
  for (; first < rows; ++first) visit(RowGroup<1>{first, columns});
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
