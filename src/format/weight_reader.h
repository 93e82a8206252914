#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/mapped_file.h"
#include "format/stored_weight.h"

namespace kerf {

/// Reads a weight a block at a time, without bringing its file into memory. Only what has to be
/// decoded is held whole: strings, integer lists of protobuf, recipes, and a sparse weight as
/// dense.
class WeightReader {
 public:
  explicit WeightReader(const Weight& weight);
  ~WeightReader();
  WeightReader(const WeightReader&) = delete;
  WeightReader& operator=(const WeightReader&) = delete;

  /// The next elements, aligned and valid until the next call; none at the end. Weights of one size
  /// give blocks of the same sizes, whatever their types.
  Tensor next();

 private:
  const Weight& weight_;
  size_t done_ = 0;
  /// The elements as a file has them, or else null, and then they are in `decoded_`.
  const Bytes* stored_;
  std::optional<MappedFile::Reader> file_;
  Tensor decoded_;
  Tensor buffer_;
};

/// Null unless the weight is stored as values and their indices.
const StoredWeight* as_sparse(const Weight& weight);

bool is_complex(ElementType type);

/// Converts a block that is not of strings. A complex element gives two numbers.
void read_numbers(const Tensor& block, std::vector<double>& numbers);

/// The bytes of a block that is not of strings.
inline std::string_view bytes_of(const Tensor& block) {
  return {static_cast<const char*>(block.data()), block.byte_size()};
}

}  // namespace kerf
