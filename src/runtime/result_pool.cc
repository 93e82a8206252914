#include "runtime/result_pool.h"

#include <algorithm>
#include <bit>
#include <list>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// The heap reuses smaller blocks well.
constexpr size_t kLeastPooledBytes = size_t{32} << 10;

/// At most an eighth more, so that a result that grows from run to run seldom needs a new block.
size_t with_headroom(size_t bytes) { return round_up(bytes, std::bit_floor(bytes) / 8); }

struct Block {
  std::shared_ptr<std::byte> memory;
  size_t bytes;
};

/// A block travels in a list of its own, so that returning it allocates nothing and cannot fail.
using Blocks = std::list<Block>;

}  // namespace

/// The blocks that are not in use, the most recently returned first.
class ResultPool::Shelf {
 public:
  void raise_limit(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    limit_ = std::max(limit_, bytes);
  }

  /// The tightest block that is large enough and less than twice that, or none.
  Blocks take(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto tightest = std::ranges::min_element(
        idle_, {}, [&](const Block& block) { return std::pair(block.bytes < bytes, block.bytes); });
    Blocks taken;
    if (tightest != idle_.end() && tightest->bytes >= bytes && tightest->bytes / 2 < bytes) {
      idle_bytes_ -= tightest->bytes;
      taken.splice(taken.end(), idle_, tightest);
    }
    return taken;
  }

  void put(Blocks& returned) {
    const std::scoped_lock lock(mutex_);
    idle_bytes_ += returned.front().bytes;
    idle_.splice(idle_.begin(), returned);
    for (; idle_bytes_ > limit_; idle_.pop_back()) idle_bytes_ -= idle_.back().bytes;
  }

 private:
  Mutex mutex_;
  Blocks idle_;
  size_t idle_bytes_ = 0;
  size_t limit_ = 0;
};

void ResultPool::provide_for(size_t bytes) {
  if (bytes < kLeastPooledBytes) return;
  if (!shelf_) shelf_ = std::make_shared<Shelf>();
  if (keeps_) shelf_->raise_limit(2 * (bytes + bytes / 8));
}

Tensor ResultPool::make(ElementType type, const Shape& shape) {
  const size_t bytes = byte_count(type, shape);
  if (!shelf_ || bytes < kLeastPooledBytes) return {type, shape};
  Blocks loan = shelf_->take(bytes);
  const size_t capacity = keeps_ ? with_headroom(bytes) : bytes;
  if (loan.empty()) loan.push_back({allocate_pages(capacity), capacity});
  void* const start = loan.front().memory.get();
  auto give_back = [loan = std::move(loan), owner = std::weak_ptr(shelf_)](void*) mutable {
    if (const std::shared_ptr<Shelf> shelf = owner.lock()) shelf->put(loan);
  };
  return Tensor::adopt(type, shape, std::shared_ptr<void>(start, std::move(give_back)));
}

}  // namespace kerf
