#include "providers/vulkan/resident_constants.h"

#include <utility>

#include "base/arithmetic.h"
#include "base/stop.h"
#include "providers/vulkan/commands.h"

namespace kerf::vulkan {
namespace {

/// Constants share buffers of up to this size: large enough for a model to need few allocations,
/// and small enough for a staging copy to add little to the peak.
constexpr size_t kSharedBufferBytes = size_t{16} << 20;

}  // namespace

std::vector<Place> ResidentConstants::place(std::span<const Block> blocks) {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.buffer.expired(); });
  const size_t capacity = std::min(kSharedBufferBytes, device_.largest_binding());
  std::vector<Place> places(blocks.size());
  std::vector<size_t> missing;
  size_t bytes = 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (!blocks[i].fill) continue;
    const Entry& entry = entries_[blocks[i].identity];
    places[i] = {entry.buffer.lock(), entry.offset};
    if (places[i].buffer) continue;
    if (bytes + blocks[i].bytes > capacity) {
      upload(blocks, missing, std::exchange(bytes, 0), places);
      missing.clear();
    }
    missing.push_back(i);
    places[i].offset = bytes;
    bytes += round_up(blocks[i].bytes, kBindingAlignment);
  }
  upload(blocks, missing, bytes, places);
  return places;
}

void ResidentConstants::upload(std::span<const Block> blocks, std::span<const size_t> chosen,
                               size_t bytes, std::span<Place> places) {
  if (chosen.empty()) return;
  const auto buffer = std::make_shared<const Buffer>(device_, bytes, Buffer::Purpose::Compute);
  std::optional<Buffer> staging;
  const Buffer& mapped =
      buffer->data() ? *buffer : staging.emplace(device_, bytes, Buffer::Purpose::Staging);
  for (const size_t i : chosen) {
    Stop::check();
    blocks[i].fill(reinterpret_cast<float*>(mapped.data() + places[i].offset));
  }
  mapped.flush();
  if (staging) {
    Commands commands(device_);
    commands.copy(*staging, *buffer, {.size = bytes});
    commands.finish();
    commands.run();
  }
  for (const size_t i : chosen) {
    places[i].buffer = buffer;
    entries_[blocks[i].identity] = {buffer, places[i].offset};
  }
}

}  // namespace kerf::vulkan
