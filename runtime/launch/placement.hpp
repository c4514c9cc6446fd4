#pragma once

#include "launch/reach.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

namespace ferry::runtime {

/// Gives the leaves that handles hold their addresses on the device, whose lock it needs. Returns the residents that
/// are to be written. See `Holdings::prepare` for `stretch`.
std::pmr::vector<HeldArray*> place_held_leaves(const Device& device, std::pmr::vector<ReachedLeaf>& leaves,
                                               const abi::CallSite& site, std::uint64_t stretch = 0);
/// `address` is the device's for `host`. Gives the leaves within it theirs, unless they have one.
void place_within(std::span<ReachedLeaf> leaves, HostRange host, std::byte* address);

/// Where a launch's leaves lie on the device: with a handle, on the thread's shelf, or in the mailbox.
/// It needs the thread's lock and the device's.
class Placement {
public:
  /// Sets each leaf's address on the device. It copies nothing in.
  Placement(Device& device, LazyTransfers& lazy, const BoundKernel& kernel, Reach& reach);

  /// Just before the launch.
  void send(const BoundKernel::Proof& proof);
  /// Once the launch has succeeded, as far as is known. If `has_results`, it must have finished.
  void conclude(const BoundKernel::Proof& proof, bool has_finished);

  /// After `send`: the edition of what the device has of a leaf, if the host has the same. Otherwise 0.
  [[nodiscard]] std::uint64_t edition_on_both(const ReachedLeaf& reached) const;

  [[nodiscard]] bool has_results() const { return !results_.empty(); }
  /// Whether the kernel writes something, and handles hold all of that.
  [[nodiscard]] bool writes_only_held() const { return !written_held_.empty() && !writes_plain_; }

private:
  [[nodiscard]] Label label_of(const abi::Leaf& leaf) const { return {.name = &leaf.name, .site = kernel_.site}; }
  [[nodiscard]] std::size_t number_of(const LeafGroup& group) const {
    return group.first - kernel_.plan->leaves.data();
  }
  /// Returns null unless the group is a reduction's value, and the mailbox has room for it.
  std::byte* find_mailbox_slot(const LeafGroup& group);

  Device& device_;
  LazyTransfers& lazy_;
  const BoundKernel& kernel_;
  bool writes_plain_ = false;
  std::pmr::vector<HeldArray*> written_held_;
  std::pmr::vector<LeafGroup> shelved_;
  std::pmr::vector<std::pair<LeafGroup, std::byte*>> results_;
  std::size_t mailbox_used_ = 0;
};

} // namespace ferry::runtime
