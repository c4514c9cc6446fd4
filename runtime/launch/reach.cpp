#include "launch/reach.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"
#include "host/pages.hpp"
#include "launch/parts.hpp"
#include "memory/handles.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

namespace ferry::runtime {
namespace {

/// Reads the host's objects on the way from the root.
class PathFollower {
public:
  PathFollower(const Reach& reach, const abi::Module& module, const void* root, LazyTransfers& lazy)
      : reach_(reach), module_(module), root_(root), lazy_(lazy) {}

  void follow(const abi::Object& object, ReachedObject& reached) const {
    if (object.link == abi::Link::variables) {
      reached.host = HostRange::at(static_cast<const void*>(module_.variables), object.size);
    } else if (object.parent == abi::none) {
      reached.host = HostRange::at(root_, object.size);
    } else if (const ReachedObject& parent = reach_.objects[object.parent];
               object.link != abi::Link::reference || object.subscript.object != abi::none ||
               object.subscript.constant != 0 || parent.is_behind_pointer || !parent.exists) [[unlikely]] {
      reached = follow_from(parent, object);
    } else {
      const std::uintptr_t address = pointer_in(parent, object.distance);
      reached.host = {.begin = address, .end = address + object.size};
    }
  }

  /// Makes the host's copy of some bytes safe to read, and returns them.
  [[nodiscard]] const void* current(std::uintptr_t address, std::size_t size) const {
    const HostRange host{.begin = address, .end = address + size};
    lazy_.read(host);
    holdings_.serve_if_in_block(host);
    return host.data();
  }

  [[nodiscard]] std::uintptr_t pointer_in(const ReachedObject& object, std::uint64_t offset) const {
    return pointer_at(reinterpret_cast<std::uintptr_t>(current(object.host.begin + offset, sizeof(void*))));
  }

private:
  [[nodiscard, gnu::noinline]] ReachedObject follow_from(const ReachedObject& parent, const abi::Object& object) const {
    const bool is_behind_pointer = parent.is_behind_pointer || object.link == abi::Link::pointer;
    const std::optional<std::uintptr_t> address = parent.exists ? address_of(object, parent) : std::nullopt;
    return {.host = {.begin = address.value_or(0), .end = address.value_or(0) + object.size},
            .is_behind_pointer = is_behind_pointer,
            .exists = address && (!is_behind_pointer || is_there(*address, object.size))};
  }

  [[nodiscard]] bool is_there(std::uintptr_t address, std::size_t size) const {
    const HostRange host{.begin = address, .end = address + std::max<std::size_t>(size, 1)};
    return address != 0 && host.begin < host.end &&
           (is_in_callers_frames(host, root_) || known_array_around(address).contains(host) ||
            is_accessible(host, false));
  }

  [[nodiscard]] std::optional<std::int64_t> value_of(const abi::Subscript& subscript) const {
    if (subscript.object == abi::none)
      return subscript.constant;
    const ReachedObject& holder = reach_.objects[subscript.object];
    if (!holder.exists)
      return std::nullopt;
    std::uint64_t bits = 0;
    const std::uintptr_t place = holder.host.begin + subscript.offset;
    std::vector<std::byte> fetched;
    std::memcpy(&bits, for_reading({.begin = place, .end = place + subscript.size}, {.file = ""}, fetched),
                subscript.size);
    const unsigned unused = 64 - (8 * subscript.size);
    return subscript.constant + (subscript.is_signed
                                     ? static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused) >> unused)
                                     : bits);
  }

  [[nodiscard]] std::optional<std::uintptr_t> address_of(const abi::Object& object, const ReachedObject& parent) const {
    if (object.link == abi::Link::part || object.link == abi::Link::whole)
      return object.link == abi::Link::part ? parent.host.begin + object.distance : parent.host.begin - object.distance;
    if (object.link == abi::Link::same_class)
      return pointer_in(parent, 0) == reinterpret_cast<std::uintptr_t>(module_.variables[object.distance])
                 ? std::optional(parent.host.begin)
                 : std::nullopt;
    if (object.link == abi::Link::virtual_base) {
      const std::uintptr_t slot = pointer_in(parent, 0) - object.distance;
      return !parent.is_behind_pointer || is_there(slot, sizeof slot)
                 ? std::optional(parent.host.begin + pointer_at(slot))
                 : std::nullopt;
    }
    const std::uintptr_t target = pointer_in(parent, object.distance);
    const std::optional<std::int64_t> subscript = value_of(object.subscript);
    if (subscript == 0 || !subscript)
      return subscript ? std::optional(target) : std::nullopt;
    // An element that lies outside a known array counts as missing, unless another array has it.
    const std::uintptr_t element = target + (*subscript * object.size);
    const bool has_left = known_array_around(target).size() != 0 && known_array_around(element).size() == 0;
    return target != 0 && !has_left ? std::optional(element) : std::nullopt;
  }

  const Reach& reach_;
  const abi::Module& module_;
  const void* root_;
  LazyTransfers& lazy_;
  Holdings& holdings_ = immortal<Holdings>();
};

} // namespace

Reach::Reach(const abi::Plan& plan, const abi::CallSite& site, const abi::Module& module, const void* root,
             LazyTransfers& lazy, std::pmr::memory_resource* memory)
    : objects(plan.objects.size(), memory), leaves(plan.leaves.size(), memory), row_aliases(memory), packs(memory),
      changed_rows(memory) {
  const PathFollower paths(*this, module, root, lazy);
  for (ReachedObject* next = objects.data(); const abi::Object& object : plan.objects)
    paths.follow(object, *next++);

  for (ReachedLeaf* next = leaves.data(); const abi::Leaf& leaf : plan.leaves) {
    const ReachedObject& owner = objects[leaf.object];
    ReachedLeaf& reached = *next++;
    reached.leaf = &leaf;
    if (!owner.exists || leaf.is_level() || leaf.is_arena)
      continue;
    if (leaf.is_pointer) {
      reached.origin = paths.pointer_in(owner, leaf.offset);
      continue;
    }
    abi::Extent extent{.data = reinterpret_cast<const void*>(owner.host.begin + leaf.offset), .count = 1};
    if (leaf.extent != abi::none)
      extent = module.extents[leaf.extent](paths.current(owner.host.begin + leaf.offset, leaf.container_size));
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(extent.count, leaf.element_size, &bytes) || bytes > max_array_bytes ||
        (extent.data == nullptr && bytes != 0)) {
      if (owner.is_behind_pointer)
        continue;
      fail(location(site), ": '", leaf.name.spell(site.arguments), "' claims ", extent.count, " elements at address ",
           extent.data, ", which cannot be");
    }
    const HostRange whole = HostRange::at(extent.data, bytes);
    reached.host = whole;
    reached.origin = whole.begin;
    reached.count = extent.count;
    if (leaf.accessed)
      reached.part = whole;
  }
}

std::pmr::vector<LeafGroup> group_leaves(const std::pmr::vector<ReachedLeaf>& leaves) {
  std::pmr::vector<LeafGroup> groups(leaves.get_allocator());
  for (const ReachedLeaf& reached : leaves) {
    const abi::Leaf& leaf = *reached.leaf;
    if (reached.part.size() == 0 || reached.device != nullptr)
      continue;
    LeafGroup merged{.host = reached.part, .first = &leaf, .alignment = leaf.alignment, .written = leaf.written};
    // The groups so far are disjoint, so any that overlaps the union overlaps this leaf.
    std::erase_if(groups, [&](const LeafGroup& other) {
      if (!other.host.overlaps(reached.part))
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

} // namespace ferry::runtime
