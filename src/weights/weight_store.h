#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "graph/weight.h"

namespace kerf {

/// How a kernel wants a weight laid out.
struct Layout {
  /// Two layouts of the same name must give the same bytes from the same weight.
  std::string name;
  size_t bytes = 0;
  /// Fills `packed` from the weight's elements, which may lie at any address.
  std::function<void(const Tensor& source, void* packed)> pack;
};

/// A kernel's claim on a weight in the store. Kernels keep these, and ask for the bytes in each
/// run, so that where the bytes live is the store's choice alone.
class WeightHandle {
 public:
  WeightHandle() = default;

  /// Null for an empty handle.
  template <typename T = void>
  const T* data() const {
    return entry_ ? static_cast<const T*>(entry_->data()) : nullptr;
  }

 private:
  friend class WeightStore;
  explicit WeightHandle(std::shared_ptr<const Tensor> entry) : entry_(std::move(entry)) {}

  std::shared_ptr<const Tensor> entry_;
};

/// Holds each weight once per layout, for as long as a handle to it lives. Thread-safe.
class WeightStore {
 public:
  /// The store that all sessions of this process share.
  static std::shared_ptr<WeightStore> shared();

  /// The weight in a layout. Once it is packed, its source's pages are released.
  WeightHandle packed(const WeightPtr& weight, const Layout& layout);

  /// The elements in their own order. They stay in their file unless alignment demands a copy.
  WeightHandle plain(const WeightPtr& weight);

  /// The elements at any address, for a kernel that copies them as bytes. An embedding table is
  /// then read only in the rows that are used.
  WeightHandle unaligned(const WeightPtr& weight);

 private:
  WeightHandle find_or_make(const Weight& weight, const std::string& layout,
                            const std::function<Tensor()>& make);

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::weak_ptr<const Tensor>> entries_;
  size_t entries_after_sweep_ = 0;
};

}  // namespace kerf
