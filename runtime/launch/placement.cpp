#include "launch/placement.hpp"
#include "launch/levels.hpp"
#include "launch/parts.hpp"

#include <cassert>

namespace ferry::runtime {
namespace {

bool is_dense(const ReachedLeaf& reached, const prover::Usage& usage) {
  return !reached.leaf->is_level() && addresses_of(usage.certain, reached).contains(reached.written);
}

} // namespace

HostRange room_for(const ReachedLeaf& reached) {
  constexpr std::size_t small = std::size_t{32} << 20;
  const HostRange part = reached.part;
  const std::size_t margin = std::max(small, 2 * part.size());
  return {.begin = part.begin - std::min(margin, part.begin - reached.host.begin),
          .end = part.end + std::min(margin, reached.host.end - part.end)};
}

std::pmr::vector<HeldArray*> place_held_leaves(const Device& device, std::pmr::vector<ReachedLeaf>& leaves,
                                               const abi::CallSite& site, std::uint64_t stretch) {
  std::pmr::vector<HeldArray*> written(leaves.get_allocator());
  if (immortal<Holdings>().is_empty())
    return written;
  for (ReachedLeaf& reached : leaves) {
    if (reached.part.size() == 0)
      continue;
    const abi::Leaf& leaf = *reached.leaf;
    const Demand demand{.host = reached.part.without_last(reached.part.end == reached.host.end ? leaf.tail_padding : 0),
                        .writes = reached.written.size() != 0,
                        .label = {.name = &leaf.name, .site = &site}};
    HeldArray* held = immortal<Holdings>().find(device, demand);
    if (held == nullptr)
      continue;
    immortal<Holdings>().prepare(*held, stretch);
    reached.device =
        held->mirror.translate(reached.part.begin) - static_cast<std::ptrdiff_t>(reached.part.begin - reached.origin);
    if (demand.writes)
      written.push_back(held);
  }
  return written;
}

Placement::Placement(Device& device, LazyTransfers& lazy, BoundKernel& kernel, Reach& reach)
    : device_(device), lazy_(lazy), shelf_(lazy.shelf_for(device)), kernel_(kernel), reach_(reach),
      written_held_(place_held_leaves(device, reach.leaves, *kernel.site, lazy.guarded_stretch())),
      shelved_(reach.leaves.get_allocator()), results_(reach.leaves.get_allocator()),
      scalars_(reach.leaves.get_allocator()) {
  shelved_.reserve(reach.leaves.size());
  if (!shelf_.scattered.packs.empty()) [[unlikely]]
    place_in_packs();
  const std::uint64_t moves = shelf_.moves();
  for (ReachedLeaf& reached : reach.leaves) {
    if (reached.part.size() == 0 || reached.device != nullptr)
      continue;
    writes_plain_ |= reached.written.size() != 0;
    const auto overlaps = [&](const ReachedLeaf& other) { return other.part.overlaps(reached.part); };
    const bool is_result = kernel.is_result[number_of(reached)] != 0 && reached.part == reached.host &&
                           std::ranges::count_if(reach.leaves, overlaps) == 1;
    if (is_result && place_in_slot(reached))
      continue;
    if (lazy.promises.may_overlap(reached.part) && lazy.promises.overlaps(reached.part))
      lazy.promises.keep();
    if (is_result && place_in_mailbox(reached))
      continue;
    Mirror* ready = shelf_.if_ready(reached.part, reached.written, reached.leaf->alignment, label_of(reached));
    if (ready == nullptr && shelf_.place(reached.part, room_for(reached), reached.leaf->alignment, label_of(reached)))
      lazy.findings.new_shared_arrays.push_back(reached.part.begin);
    shelved_.emplace_back(&reached, ready);
  }
  // Addresses are taken only now, since placing one array may move another, and a result may make way in one.
  for (auto& [reached, ready] : shelved_) {
    ready = shelf_.moves() == moves ? ready : nullptr;
    reached->device = (ready != nullptr ? *ready : shelf_.mirror_of(reached->part)).translate(reached->origin);
  }
  for (const auto& [reached, scalar] : scalars_)
    reached->device = scalar.slot()->address();
}

/// A leaf that is a row of some level, or a part of one, stays in its pack.
void Placement::place_in_packs() {
  const auto find = [&](const ReachedLeaf& reached) {
    return shelf_.scattered.pack_around(reached.part, reached.leaf->alignment);
  };
  const auto is_unplaced = [&](const ReachedLeaf& reached) {
    return reached.part.size() != 0 && reached.device == nullptr && kernel_.is_result[number_of(reached)] == 0;
  };
  // The other leaves push out what is in their way first, which may be such a row.
  for (bool has_evicted = true; std::exchange(has_evicted, false);)
    for (const ReachedLeaf& reached : reach_.leaves)
      if (is_unplaced(reached) && find(reached).first == nullptr && shelf_.mirror_overlapping(reached.part) == nullptr)
        has_evicted |= shelf_.scattered.evict(room_for(reached));
  for (ReachedLeaf& reached : reach_.leaves)
    if (const auto [pack, piece] = is_unplaced(reached) ? find(reached) : decltype(find(reached))(); pack != nullptr) {
      reached.device = pack->data() + piece->offset + static_cast<std::ptrdiff_t>(reached.origin - piece->host.begin);
      reach_.packs.push_back({.pack = pack,
                              .used = piece->packed(reached.part),
                              .written = reached.written.size() != 0 ? piece->packed(reached.written) : HostRange(),
                              .label = label_of(reached)});
    }
}

void Placement::send(const PackUse& use) {
  writes_plain_ |= use.written.size() != 0;
  use.pack->begin_use(use.label);
  const bool has_other_writers = use.written.size() != 0 && (use.has_other_writers || lazy_.others_may_write());
  if (has_other_writers)
    use.pack->expect_other_writers();
  if (use.used.size() == 0 || !use.pack->lacks_some(use.used))
    return;
  lazy_.prepare_upload(use.pack->atlas(), use.used);
  if (!use.is_overwritten || has_other_writers)
    use.pack->send(use.used);
}

bool Placement::place_in_slot(ReachedLeaf& reached) {
  Promises& promises = lazy_.promises;
  if (reached.part.size() > Scalars::slot_size || reached.leaf->alignment > Scalars::slot_size)
    return false;
  Scalar slot;
  if (const Scalar* earlier = promises.find(reached.part);
      earlier != nullptr && Scalars::resume(*earlier, reached.part.size(), kernel_, label_of(reached))) {
    slot.append(earlier->terms().front());
  } else {
    if (promises.overlaps(reached.part) || promises.size() >= Promises::most)
      promises.keep();
    shelf_.vacate(reached.part, abi::Touch::write, true);
    if (lazy_.can_promise(device_, reached.part))
      slot = device_.scalars().reserve(reached.part, kernel_, label_of(reached));
  }
  if (slot.slot() == nullptr)
    return false;
  scalars_.emplace_back(&reached, std::move(slot));
  return true;
}

/// A reduction's value is read and written once, so the kernel may as well do that in the host's memory.
bool Placement::place_in_mailbox(ReachedLeaf& reached) {
  const std::size_t alignment = reached.leaf->alignment;
  const std::size_t offset = (mailbox_used_ + alignment - 1) / alignment * alignment;
  if (alignment > alignof(std::max_align_t) || offset + alignment + reached.part.size() > Device::mailbox_size)
    return false;
  shelf_.vacate(reached.part, abi::Touch::write, true);
  lazy_.findings.blank.remove(reached.part);
  const std::size_t skewed = offset + (reached.part.begin % alignment);
  mailbox_used_ = skewed + reached.part.size();
  reached.device = device_.mailbox() + skewed;
  results_.push_back(&reached);
  return true;
}

void Placement::send(const ReachedLeaf& reached, const prover::Usage& usage) {
  const bool has_gaps = reached.written.size() != 0 && !is_dense(reached, usage);
  if (reached.written.size() != 0)
    lazy_.adopt_blanks(shelf_, reached.written, true);
  if (reached.read.size() != 0)
    lazy_.adopt_blanks(shelf_, reached.read, false);
  std::array needed = {reached.read, has_gaps ? reached.written : HostRange()};
  if (auto& [first, second] = needed;
      first.size() != 0 && second.size() != 0 && first.begin <= second.end && second.begin <= first.end)
    first = first.hull(std::exchange(second, {}));
  for (HostRange& range : needed)
    if (range.size() != 0 && shelf_.lacks_some(range)) {
      // Only memory that is sure to be readable, and to stay as it is, may go early.
      if (!reached.is_guessed && immortal<Holdings>().is_empty() && !lazy_.others_may_write() &&
          !lazy_.promises.overlaps(reached.host))
        range = shelf_.with_lead(range, reached.host);
      lazy_.adopt_blanks(shelf_, range, false);
      lazy_.prepare_upload(range);
    }
  if (has_gaps)
    shelf_.expect_sparse_writes(reached.written,
                                reached.origin % usage.unit == 0 && !reached.leaf->is_level() ? usage.unit : 1,
                                reached.is_guessed || lazy_.others_may_write());
  for (const HostRange range : needed)
    if (range.size() != 0)
      shelf_.send(range);
}

void Placement::send(const Proof& proof) {
  for (const auto& [reached, ready] : shelved_)
    if (ready == nullptr)
      send(*reached, proof.usage[number_of(*reached)]);
  for (const PackUse& use : reach_.packs)
    send(use);
  for (const ReachedLeaf* result : results_) {
    std::memcpy(result->device, result->part.data(), result->part.size());
    device_.copies().note_exchange(Direction::to_device, result->part.size(), label_of(*result));
  }
  const bool changes_addresses =
      !written_held_.empty() && std::ranges::any_of(reach_.leaves, [](const ReachedLeaf& reached) {
        return reached.leaf->members.changes_addresses;
      });
  for (HeldArray* held : written_held_)
    immortal<Holdings>().mark_written(*held, changes_addresses);
}

void Placement::note_start() {
  for (const auto& [reached, scalar] : scalars_)
    device_.scalars().note_write(*scalar.slot());
}

void Placement::conclude(const Proof& proof, bool has_finished) {
  assert((has_finished || !has_results()) && "results can be read only after a wait");
  for (const auto& [reached, ready] : shelved_) {
    const HostRange written = reached->written;
    if (ready != nullptr) {
      ready->end_editions(written);
      continue;
    }
    if (written.size() != 0 && shelf_.mark_written(written, is_dense(*reached, proof.usage[number_of(*reached)])))
      lazy_.note_obstacle(written, abi::Touch::read);
    shelf_.note_ready(reached->part, written);
  }
  for (const PackUse& use : reach_.packs)
    if (use.written.size() != 0 && use.pack->mark_written(use.written))
      lazy_.note_obstacle(use.pack->atlas().hull(), abi::Touch::read);
  if (!shelf_.scattered.structures.empty()) [[unlikely]]
    note_changed_pointers(shelf_, reach_);
  for (const ReachedLeaf* result : results_) {
    std::memcpy(result->part.data(), result->device, result->part.size());
    device_.copies().note_exchange(Direction::to_host, result->part.size(), label_of(*result));
  }
  for (auto& [reached, scalar] : scalars_)
    lazy_.promise(device_, reached->part, std::move(scalar));
  if (has_finished && !scalars_.empty())
    lazy_.promises.keep();
  if (!has_finished && !writes_only_held() && !device_.queue().is_on_detour())
    shelf_.owes_wait = true;
  shelf_.owes_flush = device_.queue().holds_launches();
}

} // namespace ferry::runtime
