// Finds out from the kernel's driver which AMD GPUs the machine has.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace ferry::runtime {

inline constexpr const char* amd_topology = "/sys/class/kfd/kfd/topology/nodes";

/// Returns the architectures, such as "gfx90a", of the GPUs that the kernel driver lists in a folder of topology nodes.
std::set<std::string> amd_architectures(const std::filesystem::path& nodes);

} // namespace ferry::runtime
