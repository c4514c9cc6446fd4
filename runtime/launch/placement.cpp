#include "launch/placement.hpp"

namespace ferry::runtime {

std::pmr::vector<Resident*> place_at_residents(const Device& device, std::pmr::vector<ReachedLeaf>& leaves,
                                               const abi::CallSite& site) {
  std::pmr::vector<Resident*> written(leaves.get_allocator());
  for (ReachedLeaf& reached : leaves) {
    const abi::Leaf& leaf = *reached.leaf;
    const Claim claim{.host = reached.host, .writes = leaf.written, .label = {.name = &leaf.name, .site = &site}};
    Resident* resident = leaf.accessed ? immortal<Residency>().find(device, claim) : nullptr;
    if (resident == nullptr)
      continue;
    resident->prepare();
    reached.device = resident->mirror.translate(reached.host.begin);
    if (leaf.written)
      written.push_back(resident);
  }
  return written;
}

void place_within(std::span<ReachedLeaf> leaves, HostRange host, std::byte* address) {
  for (ReachedLeaf& reached : leaves)
    if (reached.device == nullptr && host.contains(reached.host))
      reached.device = address + (reached.host.begin - host.begin);
}

Placement::Placement(Device& device, LazyTransfers& lazy, const BoundKernel& kernel, Reach& reach)
    : device_(device), lazy_(lazy), kernel_(kernel),
      written_residents_(place_at_residents(device, reach.leaves, *kernel.site)),
      shelved_(reach.leaves.get_allocator()), results_(reach.leaves.get_allocator()) {
  for (const LeafGroup& group : group_leaves(reach.leaves)) {
    writes_plain_ |= group.written;
    if (std::byte* slot = post(group)) {
      results_.emplace_back(group, slot);
      place_within(reach.leaves, group.host, slot);
    } else {
      lazy.shelf_for(device).place(group.host, group.alignment, label_of(*group.first));
      shelved_.push_back(group);
    }
  }
  for (const LeafGroup& group : shelved_) // Only now, since placing one may move another.
    place_within(reach.leaves, group.host, lazy.shelf_for(device).translate(group.host));
}

/// A reduction's value is read and written once, so the kernel may as well do that in the host's memory.
std::byte* Placement::post(const LeafGroup& group) {
  const std::size_t offset = (mailbox_used_ + group.alignment - 1) / group.alignment * group.alignment;
  if (!kernel_.is_result[number_of(group)] || group.alignment > alignof(std::max_align_t) ||
      offset + group.alignment + group.host.size() > Device::mailbox_size)
    return nullptr;
  lazy_.shelf_for(device_).release(group.host, abi::Touch::write, true);
  const std::size_t skewed = offset + (group.host.begin % group.alignment);
  mailbox_used_ = skewed + group.host.size();
  return device_.mailbox() + skewed;
}

void Placement::send(const BoundKernel::Proof& proof) {
  for (const LeafGroup& group : shelved_)
    if (proof.is_overwritten[number_of(group)] == 0) {
      Shelf& shelf = lazy_.shelf_for(device_);
      if (shelf.lacks_some(group.host)) {
        lazy_.close_windows();
        shelf.send(group.host);
      }
    }
  for (const auto& [group, slot] : results_) {
    std::memcpy(slot, group.host.data(), group.host.size());
    count_copy(device_.id(), Direction::to_device, group.host.size(), label_of(*group.first));
  }
  for (Resident* resident : written_residents_)
    resident->mark_written();
}

std::uint64_t Placement::edition_on_both(const ReachedLeaf& reached) const {
  const Claim claim{.host = reached.host, .writes = false, .label = label_of(*reached.leaf)};
  if (Resident* resident = immortal<Residency>().find(device_, claim))
    return resident->kind == Resident::Kind::read_only ? resident->mirror.edition() : 0;
  Shelf& shelf = lazy_.shelf_for(device_);
  return shelf.obstacles(abi::Touch::read).overlaps(reached.host) ? 0 : shelf.edition(reached.host);
}

void Placement::conclude(bool has_finished) {
  for (const LeafGroup& group : shelved_)
    if (group.written && lazy_.shelf_for(device_).mark_written(group.host))
      lazy_.close_windows();
  for (const auto& [group, slot] : results_) {
    std::memcpy(group.host.data(), slot, group.host.size());
    count_copy(device_.id(), Direction::to_host, group.host.size(), label_of(*group.first));
  }
  if (!has_finished && !writes_only_held())
    lazy_.shelf_for(device_).owes_wait = true;
}

} // namespace ferry::runtime
