#include "providers/vulkan/pipeline_file.h"

#include <zlib.h>

#include "base/atomic_file.h"
#include "base/bytes.h"
#include "base/fail.h"

namespace kerf::vulkan {
namespace {

std::filesystem::path file_of(const std::filesystem::path& folder,
                              const VkPhysicalDeviceProperties& device) {
  return folder / fmt::format("vulkan-{:x}-{:x}.pipelines", device.vendorID, device.deviceID);
}

/// The line before the data.
std::string heading_of(const VkPhysicalDeviceProperties& device, std::string_view data) {
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size());
  std::string line =
      fmt::format("Kerf pipelines {:08x} {:x} {:x} {:x} {} ", checksum, device.vendorID,
                  device.deviceID, device.driverVersion, sizeof(void*));
  for (const uint8_t byte : device.pipelineCacheUUID) line += fmt::format("{:02x}", byte);
  return line + '\n';
}

}  // namespace

std::string read_pipeline_file(const std::filesystem::path& folder,
                               const VkPhysicalDeviceProperties& device) {
  try {
    const Bytes file = Bytes::map_file(file_of(folder, device));
    const std::string_view data = file.view().substr(file.view().find('\n') + 1);
    return std::string(file.view().starts_with(heading_of(device, data)) ? data : "");
  } catch (const Error&) {
    return "";
  }
}

void write_pipeline_file(const std::filesystem::path& folder,
                         const VkPhysicalDeviceProperties& device, std::string_view data) {
  try {
    AtomicFile file(file_of(folder, device));
    file.write(heading_of(device, data));
    file.write(data);
    file.commit_unsynced();
  } catch (const Error&) {
    return;
  }
}

}  // namespace kerf::vulkan
