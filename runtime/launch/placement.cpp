#include "launch/placement.hpp"

#include <cassert>

namespace ferry::runtime {
namespace {

/// The part of an array that a launch may write.
struct WrittenPart {
  WrittenPart(const LeafGroup& group, const prover::Writes& writes) {
    const prover::Writes::Run run{.begin = writes.possible.begin,
                                  .end = std::min(writes.possible.end, static_cast<std::int64_t>(group.host.size()))};
    if (group.written && run.size() != 0)
      host = {.begin = group.host.begin + run.begin, .end = group.host.begin + run.end};
    is_dense = writes.certain.contains(run);
  }

  HostRange host;
  bool is_dense; ///< Every byte of it is written.
};

} // namespace

std::pmr::vector<HeldArray*> place_held_leaves(const Device& device, std::pmr::vector<ReachedLeaf>& leaves,
                                               const abi::CallSite& site, std::uint64_t stretch) {
  std::pmr::vector<HeldArray*> written(leaves.get_allocator());
  for (ReachedLeaf& reached : leaves) {
    const abi::Leaf& leaf = *reached.leaf;
    const Demand demand{.host = reached.host.without_last(leaf.tail_padding),
                        .writes = leaf.written,
                        .label = {.name = &leaf.name, .site = &site}};
    HeldArray* held = leaf.accessed ? immortal<Holdings>().find(device, demand) : nullptr;
    if (held == nullptr)
      continue;
    immortal<Holdings>().prepare(*held, stretch);
    reached.device = held->mirror.translate(reached.host.begin);
    if (leaf.written)
      written.push_back(held);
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
      written_held_(place_held_leaves(device, reach.leaves, *kernel.site, lazy.guarded_stretch())),
      shelved_(reach.leaves.get_allocator()), results_(reach.leaves.get_allocator()) {
  for (const LeafGroup& group : group_leaves(reach.leaves)) {
    writes_plain_ |= group.written;
    if (std::byte* slot = find_mailbox_slot(group)) {
      results_.emplace_back(group, slot);
      place_within(reach.leaves, group.host, slot);
    } else {
      if (lazy.shelf_for(device).place(group.host, group.alignment, label_of(*group.first)))
        lazy.findings.new_shared_arrays.push_back(group.host.begin);
      shelved_.push_back(group);
    }
  }
  // Addresses are taken only now, since placing one array may move another.
  for (const LeafGroup& group : shelved_)
    place_within(reach.leaves, group.host, lazy.shelf_for(device).translate(group.host));
}

/// A reduction's value is read and written once, so the kernel may as well do that in the host's memory.
std::byte* Placement::find_mailbox_slot(const LeafGroup& group) {
  const std::size_t offset = (mailbox_used_ + group.alignment - 1) / group.alignment * group.alignment;
  if (!kernel_.is_result[number_of(group)] || group.alignment > alignof(std::max_align_t) ||
      offset + group.alignment + group.host.size() > Device::mailbox_size)
    return nullptr;
  lazy_.shelf_for(device_).vacate(group.host, abi::Touch::write, true);
  const std::size_t skewed = offset + (group.host.begin % group.alignment);
  mailbox_used_ = skewed + group.host.size();
  return device_.mailbox() + skewed;
}

void Placement::send(const BoundKernel::Proof& proof) {
  for (const LeafGroup& group : shelved_) {
    if (proof.is_overwritten[number_of(group)] != 0)
      continue;
    Shelf& shelf = lazy_.shelf_for(device_);
    if (shelf.lacks_some(group.host))
      lazy_.prepare_upload();
    const prover::Writes& writes = proof.writes[number_of(group)];
    if (const WrittenPart part(group, writes); part.host.size() != 0 && !part.is_dense)
      shelf.expect_sparse_writes(group.host, writes.unit, lazy_.has_other_threads());
    shelf.send(group.host);
  }
  for (const auto& [group, slot] : results_)
    device_.copies().exchange(Direction::to_device, group.host, slot, label_of(*group.first));
  for (HeldArray* held : written_held_)
    immortal<Holdings>().mark_written(*held);
}

std::uint64_t Placement::edition_on_both(const ReachedLeaf& reached) const {
  const Demand demand{.host = reached.host, .writes = false, .label = label_of(*reached.leaf)};
  if (HeldArray* held = immortal<Holdings>().find(device_, demand))
    return held->kind == HeldArray::Kind::read_only ? held->mirror.edition() : 0;
  Shelf& shelf = lazy_.shelf_for(device_);
  return shelf.obstacles(abi::Touch::read).overlaps(reached.host) ? 0 : shelf.edition(reached.host);
}

void Placement::conclude(const BoundKernel::Proof& proof, bool has_finished) {
  assert((has_finished || !has_results()) && "results can be read only after a wait");
  for (const LeafGroup& group : shelved_)
    if (const WrittenPart part(group, proof.writes[number_of(group)]);
        part.host.size() != 0 && lazy_.shelf_for(device_).mark_written(part.host, part.is_dense))
      lazy_.close_windows();
  for (const auto& [group, slot] : results_)
    device_.copies().exchange(Direction::to_host, group.host, slot, label_of(*group.first));
  if (!has_finished && !writes_only_held())
    lazy_.shelf_for(device_).owes_wait = true;
}

} // namespace ferry::runtime
