#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kerf/tensor.h"

namespace kerf {

class Weight;
using WeightPtr = std::shared_ptr<const Weight>;

/// A constant tensor whose elements are fetched or computed only when someone asks.
class Weight {
 public:
  virtual ~Weight() = default;
  Weight(const Weight&) = delete;
  Weight& operator=(const Weight&) = delete;

  /// A weight that is already in memory.
  static WeightPtr of(Tensor tensor);

  /// A recipe: `compute` makes the elements from the values of `sources`, each time that they are
  /// wanted. `transform` must tell it from every other way to derive a weight from those sources.
  static WeightPtr derived(ElementType type, Shape shape, const std::string& transform,
                           std::vector<WeightPtr> sources,
                           std::function<Tensor(const std::vector<Tensor>&)> compute);

  ElementType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  size_t size() const;
  /// As a file holds it.
  size_t byte_size() const;

  /// Weights with the same identity have the same elements.
  const std::string& identity() const { return identity_; }

  /// The elements where they lie, which in a mapped file may be at any address.
  virtual Tensor unaligned_values() const = 0;

  /// The elements, copied if they have to be for alignment.
  Tensor values() const;

  /// Hints that the elements will not be read again soon.
  virtual void release_pages() const {}

 protected:
  /// An empty identity stands for a new one.
  Weight(ElementType type, Shape shape, std::string identity = "");

 private:
  ElementType type_;
  Shape shape_;
  std::string identity_;
};

}  // namespace kerf
