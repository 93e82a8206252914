#pragma once

#include <string>

#include "base/bytes.h"
#include "format/external_data.h"
#include "graph/attributes.h"
#include "graph/weight.h"

namespace kerf {

/// A weight that lies in an ONNX file. Its elements are checked for their number when it is read,
/// and decoded only when asked for.
class StoredWeight final : public Weight {
 public:
  enum class Encoding {
    Raw,       ///< In raw_data.
    Typed,     ///< In float_data, int32_data and so on.
    External,  ///< In another file.
    Sparse,    ///< As values and their indices.
    Damaged,   ///< Not to be had; only a check reads on past such a weight.
  };

  struct Record {
    std::string name;
    Encoding encoding = Encoding::Typed;
    /// The whole message.
    Bytes message;
    /// For Raw and External, and for Typed floats that lie in one piece.
    Bytes elements;
    /// All fields but the type, the shape, the name and the elements.
    OtherFields other_fields;
    /// For Sparse.
    std::shared_ptr<const StoredWeight> values;
    std::shared_ptr<const StoredWeight> indices;
  };

  StoredWeight(ElementType type, const Shape& shape, Record record)
      : Weight(type, shape, identity_of(type, shape, record.elements)),
        record_(std::move(record)) {}

  /// Reads a TensorProto.
  static std::shared_ptr<const StoredWeight> read(const Bytes& message, ExternalData& external);
  /// Reads a SparseTensorProto.
  static std::shared_ptr<const StoredWeight> read_sparse(const Bytes& message,
                                                         ExternalData& external);

  const Record& record() const { return record_; }

  /// For a sparse weight, where each of its values lies in the flattened tensor.
  std::vector<size_t> sparse_offsets() const;

  Tensor unaligned_values() const override;
  void release_pages() const override;
  const Bytes* raw_elements() const override;

 private:
  Tensor decode_typed() const;
  Tensor decode_sparse() const;

  Record record_;
};

}  // namespace kerf
