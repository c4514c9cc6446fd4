#include "launch/reach.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"
#include "memory/lazy_transfers.hpp"

#include <cassert>

namespace ferry::runtime {
namespace {

std::uintptr_t follow_link(const abi::Object& object, std::uintptr_t parent) {
  switch (object.link) {
  case abi::Link::part:
    return parent + object.distance;
  case abi::Link::whole:
    return parent - object.distance;
  case abi::Link::virtual_base:
    return parent + pointer_at(pointer_at(parent) - object.distance);
  case abi::Link::reference:
    break;
  }
  return pointer_at(parent + object.distance);
}

} // namespace

Reach::Reach(const abi::Plan& plan, const abi::CallSite& site, const abi::Module& module, const void* root,
             LazyTransfers& lazy, std::pmr::memory_resource* memory)
    : objects(memory), leaves(memory) {
  objects.reserve(plan.objects.size());
  for (const abi::Object& object : plan.objects) {
    assert((object.parent == abi::none || object.parent < objects.size()) && "a parent comes before its objects");
    objects.push_back(object.parent == abi::none ? reinterpret_cast<std::uintptr_t>(root)
                                                 : follow_link(object, objects[object.parent]));
  }

  leaves.reserve(plan.leaves.size());
  for (const abi::Leaf& leaf : plan.leaves) {
    abi::Extent extent{.data = reinterpret_cast<const void*>(objects[leaf.object] + leaf.offset), .count = 1};
    if (leaf.extent != abi::none) {
      lazy.read(HostRange::at(extent.data, leaf.container_size));
      extent = module.extents[leaf.extent](extent.data);
    }
    // No machine has this much memory, and kernels count on sizes that stay clear of overflow.
    constexpr std::uint64_t max_bytes = std::uint64_t{1} << 55;
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(extent.count, leaf.element_size, &bytes) || bytes > max_bytes ||
        (extent.data == nullptr && bytes != 0))
      fail(location(site), ": '", leaf.name.spell(site.arguments), "' claims ", extent.count, " elements at address ",
           extent.data, ", which cannot be");
    const auto begin = reinterpret_cast<std::uintptr_t>(extent.data);
    leaves.push_back({.leaf = &leaf, .host = {.begin = begin, .end = begin + bytes}, .count = extent.count});
  }
}

std::pmr::vector<LeafGroup> group_leaves(const std::pmr::vector<ReachedLeaf>& leaves) {
  std::pmr::vector<LeafGroup> groups(leaves.get_allocator());
  for (const auto& [leaf, host, count, device] : leaves) {
    if (!leaf->accessed || host.size() == 0 || device != nullptr)
      continue;
    LeafGroup merged{.host = host, .first = leaf, .alignment = leaf->alignment, .written = leaf->written};
    // The groups so far are disjoint, so any that overlaps the union overlaps this leaf.
    std::erase_if(groups, [&](const LeafGroup& other) {
      if (!other.host.overlaps(host))
        return false;
      merged = {.host = merged.host.hull(other.host),
                .first = other.first,
                .alignment = std::max(merged.alignment, other.alignment),
                .written = merged.written || other.written};
      return true;
    });
    groups.push_back(merged);
  }
  return groups;
}

bool has_written_aliases(std::span<const ReachedLeaf> leaves, const abi::CallSite& site, const std::string& kernel) {
  bool has_aliases = false;
  for (const ReachedLeaf& written : leaves) {
    if (!written.leaf->written)
      continue;
    for (const ReachedLeaf& other : leaves) {
      if (&other == &written || !other.leaf->accessed || !other.host.overlaps(written.host))
        continue;
      if (other.host != written.host)
        fail(location(site), ": '", other.leaf->name.spell(site.arguments), "' overlaps a part of '",
             written.leaf->name.spell(site.arguments), "', which ",
             kernel.empty() ? "the call" : "kernel '" + kernel + "'", " writes");
      has_aliases = true;
    }
  }
  return has_aliases;
}

} // namespace ferry::runtime
