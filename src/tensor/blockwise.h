#pragma once

#include <array>
#include <cstddef>
#include <cstring>

namespace kerf {

/// Sets `out[i]` to `function(i)` for every `i` below `count`, in vectors if `function` has no
/// branches. At -O2, GCC vectorizes only loops of a fixed length that cannot overwrite their
/// inputs.
template <typename T, typename Function>
void fill_blockwise(T* out, size_t count, Function function) {
  constexpr size_t kBlock = 16;
  size_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
    std::array<T, kBlock> block;
    for (size_t i = 0; i < kBlock; ++i) block[i] = static_cast<T>(function(done + i));
    std::memcpy(out + done, block.data(), sizeof(block));
  }
  for (; done < count; ++done) out[done] = static_cast<T>(function(done));
}

}  // namespace kerf
