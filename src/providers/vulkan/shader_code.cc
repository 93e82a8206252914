#include "providers/vulkan/shader_code.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/fail.h"

namespace kerf::vulkan {
namespace {

// From pack_shaders.cmake. kPackedShaders is a gzip stream of all the shaders, each encoded, and
// kShaderBounds has the offsets between them.
#include "vulkan_shaders.inc"

/// SPIR-V deflates badly, since each instruction has new ids. They are mostly near a recent one,
/// and as differences they deflate to a third of the size.
///
/// Each word is a number in groups of seven bits, the lowest first. One from 1 to 96 picks one of
/// three recent words and a difference to it, and any other is the word plus 97.
std::vector<uint32_t> decode_words(std::span<const uint8_t> bytes) {
  std::vector<uint32_t> words;
  std::array<uint32_t, 3> recent = {};
  for (auto byte = bytes.begin(); byte != bytes.end();) {
    uint64_t number = *byte % 128;
    for (int shift = 7; *byte++ >= 128; shift += 7) number |= uint64_t{*byte % 128U} << shift;
    const bool is_near = number < 97;
    const size_t slot = is_near ? (number - 1) / 32 : 2;
    const auto word =
        static_cast<uint32_t>(is_near ? recent[slot] + (number - 1) % 32 - 16 : number - 97);
    words.push_back(word);
    // Other words are seldom ids.
    if (word < 20 || word >= 65536) continue;
    std::copy_backward(recent.begin(), recent.begin() + slot, recent.begin() + slot + 1);
    recent[0] = word;
  }
  return words;
}

}  // namespace

std::vector<uint32_t> code_of(Shader shader) {
  std::vector<uint8_t> all(kShaderBounds.back());
  z_stream stream = {};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(kPackedShaders.data()));
  stream.avail_in = static_cast<uInt>(kPackedShaders.size());
  stream.next_out = all.data();
  stream.avail_out = static_cast<uInt>(all.size());
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  const bool is_whole =
      inflateInit2(&stream, kGzipWindow) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  if (!is_whole) fail(ErrorCode::OutOfMemory, "there is no memory to unpack a shader");
  const auto index = static_cast<size_t>(shader);
  return decode_words(std::span(all).first(kShaderBounds[index + 1]).subspan(kShaderBounds[index]));
}

}  // namespace kerf::vulkan
