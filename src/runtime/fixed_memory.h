#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace kerf {

/// The memory that a session holds however it runs: code, graphs, plans, and weights that lie in no
/// file. It is an estimate. Copies share one total. Thread-safe.
class FixedMemory {
 public:
  /// Counts for as long as it lives.
  using Charge = std::shared_ptr<void>;

  Charge charge(size_t bytes) const {
    *total_ += bytes;
    return {nullptr, [bytes, total = total_](void*) { *total -= bytes; }};
  }

  size_t bytes() const { return *total_; }

 private:
  std::shared_ptr<std::atomic<size_t>> total_ = std::make_shared<std::atomic<size_t>>(0);
};

}  // namespace kerf
