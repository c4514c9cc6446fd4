// Follows a plan from the root of a call to the host memory that it names.
#pragma once

#include "core/range_set.hpp"
#include "core/traffic.hpp"
#include "prover/usage.hpp"

#include <ferry/abi/manifest.hpp>

#include <cstring>
#include <memory_resource>
#include <span>

namespace ferry::runtime {

class LazyTransfers;
class Pack;

/// No machine has this much memory, and kernels count on sizes that stay clear of overflow.
inline constexpr std::uint64_t max_array_bytes = std::uint64_t{1} << 55;

/// Returns the pointer that is stored at a host address.
inline std::uintptr_t pointer_at(std::uintptr_t address) {
  std::uintptr_t pointer = 0;
  std::memcpy(&pointer, reinterpret_cast<const void*>(address), sizeof pointer);
  return pointer;
}

/// Where one of a plan's objects is in this call.
struct ReachedObject {
  HostRange host;
  bool is_behind_pointer = false; ///< A raw pointer leads to it, which the kernel need not follow.
  bool exists = true;             ///< If false, that pointer is null or stale, and the object must not be read.
};

/// Where one of a plan's leaves is in this call.
struct ReachedLeaf {
  const abi::Leaf* leaf = nullptr;
  std::uintptr_t origin = 0;
  HostRange host; ///< The whole array. For a raw pointer, `settle_parts` finds it.
  std::uint64_t count = 0;
  HostRange part; ///< What the call uses of the array. `settle_parts` narrows it, and sets the next two within it.
  HostRange read, written;
  bool is_own = false;         ///< A raw pointer lies in `host`, and its accesses can be meant for no other array.
  bool is_guessed = false;     ///< `host` is only what the launch may reach, and may include other objects.
  std::byte* device = nullptr; ///< The device's address of its origin, once it has been placed.
  prover::Usage::Run marked;   ///< A level has no ranges of the host's. These are the offsets that an inspection marks.

  [[nodiscard]] HostRange on_device(HostRange within) const {
    return HostRange::at(device + static_cast<std::ptrdiff_t>(within.begin - origin), within.size());
  }
};

/// Says that a leaf lies in a level's rows, with its origin at that one of the summary's offsets.
struct RowAlias {
  std::uint32_t leaf, level;
  std::int64_t shift;
};

/// What a launch does with some offsets of a pack.
struct PackUse {
  Pack* pack;
  HostRange used, written;
  bool is_overwritten = false;    ///< It writes every byte that it uses, and reads none.
  bool has_other_writers = false; ///< Some of it may lie in a shared mapping, or have been freed.
  Label label;
};

/// The host memory that one call gets to. The first two lists are in the order of the plan's. The flat arrays that
/// have rows of its levels follow its own leaves.
struct Reach {
  /// The caller must hold no device's lock, since reading a container may bring it back from a device.
  Reach(const abi::Plan& plan, const abi::CallSite& site, const abi::Module& module, const void* root,
        LazyTransfers& lazy, std::pmr::memory_resource* memory);

  std::pmr::vector<ReachedObject> objects;
  std::pmr::vector<ReachedLeaf> leaves;
  std::pmr::vector<RowAlias> row_aliases;
  std::pmr::vector<PackUse> packs;
  std::pmr::vector<HostRange> changed_rows; ///< The hulls of the levels in which it may change pointers.
};

/// Leaves that overlap, and so share one copy on the device.
struct LeafGroup {
  HostRange host;
  const abi::Leaf* first = nullptr; ///< The leaf that gives the group its name.
  std::uint64_t alignment = 1;
  bool written = false;
};

/// Groups the parts of the leaves that have not been placed yet.
std::pmr::vector<LeafGroup> group_leaves(const std::pmr::vector<ReachedLeaf>& leaves);

} // namespace ferry::runtime
