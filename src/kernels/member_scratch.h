#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace kerf::kernels {

/// Scratch of which each member of a team has a part, for one run. A member notes what its part
/// holds, so that its next task can go on with that.
class MemberScratch {
 public:
  /// What a part holds at first.
  static constexpr size_t kNothing = SIZE_MAX;

  static size_t total_bytes(size_t part_bytes, size_t members) {
    return checked_multiply(round_up(part_bytes, kAlignment) + kAlignment, members);
  }

  MemberScratch(std::byte* memory, size_t part_bytes, size_t members)
      : memory_(memory), pitch_(total_bytes(part_bytes, 1)) {
    for (size_t member = 0; member < members; ++member) note(member) = kNothing;
  }

  std::byte* part(size_t member) const { return memory_ + member * pitch_ + kAlignment; }

  /// Notes what the member's part is about to hold, and returns what it has held so far.
  size_t replace(size_t member, size_t contents) const {
    return std::exchange(note(member), contents);
  }

 private:
  size_t& note(size_t member) const {
    return *reinterpret_cast<size_t*>(memory_ + member * pitch_);
  }

  std::byte* memory_;
  size_t pitch_;
};

}  // namespace kerf::kernels
