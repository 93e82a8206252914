#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "kerf/element_type.h"
#include "providers/vulkan/shader_code.h"

namespace kerf::vulkan {

/// Floats on the device, which a shader reaches through one binding.
struct Block {
  /// A whole number of vectors.
  size_t bytes;
  /// For a constant: what tells it from every other, and what writes it. Others lie in the arena.
  std::string identity = {};
  std::function<void(float*)> fill = nullptr;
};

struct Dispatch {
  Specialization specialization;
  /// For each binding, the index of its block. The first is written, and the others are read.
  std::array<size_t, kBindings> blocks = {};
  size_t groups = 0;
  union {
    Walk walk;
    Convolution convolution;
    Pooling pooling;
  } constants = {};
};

/// Where an input or an output lies, in ONNX's order. The host has it in a type of its own.
struct Port {
  ElementType type;
  size_t count;
  size_t block;
  /// In floats.
  size_t offset;
};

/// All that a device has to do for a piece. Making it touches no device, and reads no large weight.
struct Work {
  std::vector<Block> blocks;
  std::vector<Dispatch> dispatches;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

}  // namespace kerf::vulkan
