// Follows a plan from the root of a call to the host memory that it names.
#pragma once

#include <ferry/abi/manifest.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory_resource>

namespace ferry::runtime {

struct HostRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] void* data() const { return reinterpret_cast<void*>(begin); }
  [[nodiscard]] bool overlaps(HostRange other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
  [[nodiscard]] bool contains(HostRange other) const { return begin <= other.begin && other.end <= end; }
  bool operator==(const HostRange&) const = default;
};

/// The pointer that is stored at a host address.
inline std::uintptr_t pointer_at(std::uintptr_t address) {
  std::uintptr_t pointer = 0;
  std::memcpy(&pointer, reinterpret_cast<const void*>(address), sizeof pointer);
  return pointer;
}

struct ReachedLeaf {
  const abi::Leaf* leaf = nullptr;
  HostRange host;
  std::uint64_t count = 0;
  std::byte* device = nullptr; ///< Set once it has a place there.
};

struct Reach {
  Reach(const abi::Plan& plan, const abi::CallSite& site, const abi::Module& module, const void* root,
        std::pmr::memory_resource* memory);

  std::pmr::vector<std::uintptr_t> objects;
  std::pmr::vector<ReachedLeaf> leaves;
};

/// Leaves that overlap, and so share one copy on the device.
struct LeafGroup {
  HostRange host;
  const abi::Leaf* first = nullptr; ///< It gives the group its name.
  std::uint64_t alignment = 1;
  bool written = false;
};

/// Groups the leaves that must move: those that are accessed, are not empty and have no place on the device yet.
std::pmr::vector<LeafGroup> group_leaves(const Reach& reach);

} // namespace ferry::runtime
