#pragma once

#include <string>

#include "base/bytes.h"
#include "kerf/tensor.h"

namespace kerf {

/// Reads NumPy's .npy format, in either byte order and either axis order.
Tensor read_npy(const Bytes& file);

/// A .npy file is its header and then the bytes of `elements`.
struct NpyFile {
  std::string header;
  Tensor elements;
};

NpyFile encode_npy(const Tensor& tensor);

}  // namespace kerf
