#pragma once

#include <cstdint>
#include <vector>

#include "providers/vulkan/shaders/interface.h"

namespace kerf::vulkan {

/// The files of shaders/, in the order in which provider.cmake lists them.
enum class Shader { Convolution, MatrixProduct, Depthwise, Elementwise, Lines, Pooling, Resample };

/// A shader and its specialization constants, of which one pipeline is made.
struct Specialization {
  Shader shader = Shader::Elementwise;
  int variant = 0;
  int function = kIdentity;
  int residual = kNoResidual;

  auto operator<=>(const Specialization&) const = default;
};

/// Its SPIR-V, which the library holds compressed.
std::vector<uint32_t> code_of(Shader shader);

}  // namespace kerf::vulkan
