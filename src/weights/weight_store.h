#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/weight.h"

namespace kerf {

class HeldWeight;
class WeightCache;

/// How a kernel wants a weight laid out.
struct Layout {
  /// Two layouts of the same name must give the same bytes from the same weight, in any process.
  std::string name;
  size_t bytes = 0;
  /// Fills `packed` from the weight's elements, which may lie at any address. It is called later,
  /// from any thread, and perhaps in every run.
  std::function<void(const Tensor& source, void* packed)> pack;
};

/// A kernel's claim on a weight in the store. Kernels keep these, and ask for the bytes in each
/// run, so that where the bytes live is the store's choice alone.
class WeightHandle {
 public:
  WeightHandle() = default;

  /// Null for an empty handle. The bytes are there until the kernel returns.
  template <typename T = void>
  const T* data() const {
    return static_cast<const T*>(address());
  }

 private:
  friend class WeightStore;
  explicit WeightHandle(std::shared_ptr<HeldWeight> held) : held_(std::move(held)) {}

  const void* address() const;

  std::shared_ptr<HeldWeight> held_;
};

/// Holds each weight once per layout, for as long as a handle to it lives. Making a handle reads
/// nothing. Copies of a store hold the same weights, and each thread needs its own copy.
class WeightStore {
 public:
  /// With a cache, packed weights are mapped from there, and are added to it.
  explicit WeightStore(std::shared_ptr<const WeightCache> cache = nullptr);

  /// The store that the sessions of this process share, unless they have a cache or a budget.
  static WeightStore shared();

  /// The weight in a layout.
  WeightHandle packed(const WeightPtr& weight, const Layout& layout);

  /// The elements in their own order. Large ones stay in their file unless alignment demands a
  /// copy.
  WeightHandle plain(const WeightPtr& weight);

  /// The elements at any address, for a kernel that copies them as bytes.
  WeightHandle unaligned(const WeightPtr& weight);

  /// Frees the memory of every weight. Each is loaded again when it is next wanted. No kernel may
  /// be running on any of them.
  void unload_all();

  /// What this copy has made handles to since it was last asked.
  std::vector<std::shared_ptr<HeldWeight>> take_claims();

 private:
  struct Table;

  /// A layout that does not pack stands for the elements as they are.
  WeightHandle claim(const WeightPtr& weight, const Layout& layout, bool aligns);

  std::shared_ptr<Table> table_;
  std::shared_ptr<const WeightCache> cache_;
  std::vector<std::shared_ptr<HeldWeight>> claims_;
};

}  // namespace kerf
