#pragma once

#include <string>

#include "base/bytes.h"
#include "kerf/tensor.h"

namespace kerf {

/// Reads NumPy's .npy format, in either byte order and either axis order.
Tensor read_npy(const Bytes& file);

/// What precedes the tensor's elements in a .npy file.
std::string npy_header(const Tensor& tensor);

}  // namespace kerf
