// Decides where on the device each of a launch's leaves lies, and moves the data around the launch.
#pragma once

#include "launch/reach.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

namespace ferry::runtime {

/// Returns the addresses to find device memory for. Later launches tend to use more of an array, so that is all of it,
/// unless the array is large and the launch uses little of it.
HostRange room_for(const ReachedLeaf& reached);

/// Sets the device address of each leaf that a handle holds, and returns the held arrays that will be written. It needs
/// the device's lock. See `Holdings::prepare` for `stretch`.
std::pmr::vector<HeldArray*> place_held_leaves(const Device& device, std::pmr::vector<ReachedLeaf>& leaves,
                                               const abi::CallSite& site, std::uint64_t stretch = 0);
/// A leaf lies in an array that a handle holds, in an array or a pack of the thread's shelf, in a scalar's slot, or in
/// the device's mailbox. This class needs the thread's lock and the device's.
class Placement {
public:
  /// Sets each leaf's address on the device. It copies nothing in.
  Placement(Device& device, LazyTransfers& lazy, BoundKernel& kernel, Reach& reach);

  /// Copies in what the device lacks, of the leaves' parts, except for what the launch overwrites.
  void send(const Proof& proof);
  /// Call this just before the kernel is launched.
  void note_start();
  /// Records what the launch has written, and promises or copies reductions' results. Call it unless the launch is
  /// known to have failed.
  void conclude(const Proof& proof, bool has_finished);

  /// Whether the mailbox holds a reduction's value. The launch must then be waited for.
  [[nodiscard]] bool has_results() const { return !results_.empty(); }
  /// Whether the kernel writes something, and handles hold all of that.
  [[nodiscard]] bool writes_only_held() const { return !written_held_.empty() && !writes_plain_; }

private:
  [[nodiscard]] Label label_of(const ReachedLeaf& reached) const {
    return {.name = &reached.leaf->name, .site = kernel_.site};
  }
  [[nodiscard]] std::size_t number_of(const ReachedLeaf& reached) const {
    return reached.leaf - kernel_.plan->leaves.data();
  }
  void send(const ReachedLeaf& reached, const prover::Usage& usage);
  void send(const PackUse& use);
  void place_in_packs();
  /// These are for a reduction's result, and return false if they find no room.
  bool place_in_slot(ReachedLeaf& reached);
  bool place_in_mailbox(ReachedLeaf& reached);

  Device& device_;
  LazyTransfers& lazy_;
  Shelf& shelf_;
  BoundKernel& kernel_;
  Reach& reach_;
  bool writes_plain_ = false;
  std::pmr::vector<HeldArray*> written_held_;
  struct Shelved {
    ReachedLeaf* reached;
    Mirror* ready; ///< See `Shelf::if_ready`.
  };
  std::pmr::vector<Shelved> shelved_;
  std::pmr::vector<ReachedLeaf*> results_; ///< Those in the mailbox.
  std::pmr::vector<std::pair<ReachedLeaf*, Scalar>> scalars_;
  std::size_t mailbox_used_ = 0;
};

} // namespace ferry::runtime
