#pragma once

namespace kerf::kernels {

/// The environment variable KERF_MAX_ISA holds the kernels to "avx2" or "portable" code from the
/// moment that Kerf is loaded; "avx512" is no limit. This throws if it is set to anything else.
void check_instruction_limit();

}  // namespace kerf::kernels
