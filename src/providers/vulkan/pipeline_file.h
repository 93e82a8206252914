#pragma once

#include <filesystem>

#include "providers/vulkan/loader.h"

namespace kerf::vulkan {

/// What a driver's pipeline cache held when it was last written to the folder. Drivers trust such
/// data, so it is empty if the file is missing, damaged, or from another device or driver.
std::string read_pipeline_file(const std::filesystem::path& folder,
                               const VkPhysicalDeviceProperties& device);

/// Replaces the device's file as a whole. A failure only costs time at the next start, and is
/// ignored.
void write_pipeline_file(const std::filesystem::path& folder,
                         const VkPhysicalDeviceProperties& device, std::string_view data);

}  // namespace kerf::vulkan
