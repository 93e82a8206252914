#pragma once

#include <map>
#include <memory>
#include <span>

#include "providers/vulkan/buffer.h"
#include "providers/vulkan/work.h"

namespace kerf::vulkan {

/// Where a block lies.
struct Place {
  std::shared_ptr<const Buffer> buffer;
  size_t offset = 0;
};

/// The weights and tables on a device. Each is there once, for as long as some piece holds its
/// buffer. Calls must take turns.
class ResidentConstants {
 public:
  explicit ResidentConstants(const Device& device) : device_(device) {}

  /// A place for each block, which is empty unless that is a constant. Uploads what is missing.
  std::vector<Place> place(std::span<const Block> blocks);

 private:
  struct Entry {
    std::weak_ptr<const Buffer> buffer;
    size_t offset = 0;
  };

  /// Puts these of the blocks into one new buffer, at the offsets that their places have.
  void upload(std::span<const Block> blocks, std::span<const size_t> chosen, size_t bytes,
              std::span<Place> places);

  const Device& device_;
  /// By identity.
  std::map<std::string, Entry> entries_;
};

}  // namespace kerf::vulkan
