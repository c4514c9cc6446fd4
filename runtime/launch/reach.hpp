// Follows a plan from the root of a call to the host memory that it names.
#pragma once

#include "core/range_set.hpp"

#include <ferry/abi/manifest.hpp>

#include <cstring>
#include <memory_resource>
#include <span>

namespace ferry::runtime {

class LazyTransfers;

/// Returns the pointer that is stored at a host address.
inline std::uintptr_t pointer_at(std::uintptr_t address) {
  std::uintptr_t pointer = 0;
  std::memcpy(&pointer, reinterpret_cast<const void*>(address), sizeof pointer);
  return pointer;
}

/// Where one of a plan's leaves is in this call.
struct ReachedLeaf {
  const abi::Leaf* leaf = nullptr;
  HostRange host;
  std::uint64_t count = 0;
  std::byte* device = nullptr; ///< Its address on the device, once it has been placed.
};

/// The host memory that one call gets to. Both lists are in the order of the plan's.
struct Reach {
  /// The caller must hold no lock, since reading a container may bring it back from a device.
  Reach(const abi::Plan& plan, const abi::CallSite& site, const abi::Module& module, const void* root,
        LazyTransfers& lazy, std::pmr::memory_resource* memory);

  std::pmr::vector<std::uintptr_t> objects;
  std::pmr::vector<ReachedLeaf> leaves;
};

/// Leaves that overlap, and so share one copy on the device.
struct LeafGroup {
  HostRange host;
  const abi::Leaf* first = nullptr; ///< The leaf that gives the group its name.
  std::uint64_t alignment = 1;
  bool written = false;
};

/// Groups the leaves that must move: those that are accessed, are not empty and have not been placed yet.
std::pmr::vector<LeafGroup> group_leaves(const std::pmr::vector<ReachedLeaf>& leaves);

/// Returns whether a written array goes by two names, and fails if it overlaps another in any other way.
/// `kernel` is the kernel's name, or empty for `offload_args`.
bool has_written_aliases(std::span<const ReachedLeaf> leaves, const abi::CallSite& site, const std::string& kernel);

} // namespace ferry::runtime
