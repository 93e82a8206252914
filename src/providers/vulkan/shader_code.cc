#include "providers/vulkan/shader_code.h"

#include <zlib.h>

#include <array>
#include <span>

#include "base/fail.h"

namespace kerf::vulkan {
namespace {

// Defines kShaderEnds, in words, and kPackedShaders. See pack_shaders.cmake.
#include "vulkan_shaders.inc"

}  // namespace

std::vector<uint32_t> code_of(Shader shader) {
  const size_t words = kShaderEnds.back();
  std::vector<uint32_t> all(words);
  z_stream stream = {};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(kPackedShaders.data()));
  stream.avail_in = static_cast<uInt>(kPackedShaders.size());
  stream.next_out = reinterpret_cast<Bytef*>(all.data());
  stream.avail_out = static_cast<uInt>(words * sizeof(uint32_t));
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  const bool is_whole =
      inflateInit2(&stream, kGzipWindow) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  if (!is_whole) fail(ErrorCode::OutOfMemory, "there is no memory to unpack a shader");
  const auto index = static_cast<size_t>(shader);
  return {all.begin() + (index == 0 ? 0 : kShaderEnds[index - 1]),
          all.begin() + kShaderEnds[index]};
}

}  // namespace kerf::vulkan
