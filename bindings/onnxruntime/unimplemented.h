#pragma once

#include <onnxruntime_c_api.h>

namespace kerf::drop_in {

/// The newest version of the ABI for which the return type of every slot is known.
constexpr int kNewestAbi = ORT_API_VERSION > 31 ? ORT_API_VERSION : 31;

/// Resets and returns the one table, so that every slot says "not implemented" as well as
/// its type allows. So do many more after its end, for clients that were built with a newer header.
OrtApi& unimplemented_api() noexcept;

}  // namespace kerf::drop_in
