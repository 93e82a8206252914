#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace kerf::fuzz {

/// Changes some bytes as libFuzzer would.
using ByteMutator = std::function<void(std::string& bytes)>;

/// Changes one field somewhere in an ONNX model, and keeps the lengths around it right. Changing
/// bytes blindly gives a file that the reader refuses, and so seldom reaches an operator.
std::string mutate_model(std::string_view model, unsigned seed, const ByteMutator& mutate_bytes);

/// Puts a field of `donor` in the like place in `model`.
std::string cross_models(std::string_view model, std::string_view donor, unsigned seed);

}  // namespace kerf::fuzz
