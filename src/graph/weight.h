#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kerf/tensor.h"

namespace kerf {

class Bytes;
class Weight;
using WeightPtr = std::shared_ptr<const Weight>;

/// A constant tensor whose elements are fetched or computed only when someone asks.
class Weight {
 public:
  struct Recipe {
    std::string transform;
    std::vector<WeightPtr> sources;
  };

  virtual ~Weight() = default;
  Weight(const Weight&) = delete;
  Weight& operator=(const Weight&) = delete;

  /// A weight that is already in memory.
  static WeightPtr of(Tensor tensor);

  /// A weight whose elements are these bytes, which may lie in a file. It cannot be of strings, or
  /// of a type narrower than a byte.
  static WeightPtr of(ElementType type, const Shape& shape, const Bytes& elements);

  /// A recipe: `compute` makes the elements from the values of `sources`, each time that they are
  /// wanted. `transform` must tell it from every other way to derive a weight from those sources,
  /// in any process.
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

  /// Whether the elements are in memory, as a tensor.
  virtual bool holds_values() const { return false; }
  /// Null unless the elements are stored just as a tensor holds them.
  virtual const Bytes* raw_elements() const { return nullptr; }
  /// Null unless it is derived().
  virtual const Recipe* recipe() const { return nullptr; }

  /// Whether raw elements are copied when they are wanted. Small ones in a large file are, since
  /// touching them would map many times their size.
  static bool is_copied_from_file(const Bytes& elements);

 protected:
  /// For raw elements, which are the same weight whenever the same state of their file is read.
  static std::string identity_of(ElementType type, const Shape& shape, const Bytes& elements);
  Tensor values_of(const Bytes& elements) const;

  /// An empty identity stands for a new one.
  Weight(ElementType type, Shape shape, std::string identity = "");

 private:
  ElementType type_;
  Shape shape_;
  std::string identity_;
};

}  // namespace kerf
