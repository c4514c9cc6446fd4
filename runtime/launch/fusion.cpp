#include "launch/fusion.hpp"

#include "launch/proof.hpp"
#include "launch/variant.hpp"

#include <cassert>
#include <numeric>

namespace ferry::runtime {
namespace {

/// Notes where a part's arrays are on the device. Returns false if two that the compiler took for one array differ.
bool note_arrays(BoundFusion& fusion, const BoundKernel& part, const Reach& reach) {
  for (std::size_t k = 0; k < reach.leaves.size(); ++k) {
    const ReachedLeaf& reached = reach.leaves[k];
    if (!reached.leaf->accessed)
      continue;
    if (reached.part.size() == 0) // The fused kernel may take the array's address from this part's block.
      return false;
    ArrayUse& known = fusion.arrays[fusion.record->arrays[part.first_fused_leaf + k]];
    if (known.origin != nullptr && known.origin != reached.device)
      return false;
    const HostRange used = reached.on_device(reached.part);
    known = {.origin = reached.device,
             .used = known.origin != nullptr ? known.used.hull(used) : used,
             .is_written = known.is_written || reached.written.size() != 0};
  }
  return true;
}

/// The fused kernel assumes that no written array overlaps another.
bool written_arrays_stand_apart(const BoundFusion& fusion) {
  for (std::size_t k = 0; k < fusion.arrays.size(); ++k)
    if (fusion.record->plan.leaves[k].written)
      for (const ArrayUse& other : fusion.arrays)
        if (&other != &fusion.arrays[k] && other.used.overlaps(fusion.arrays[k].used))
          return false;
  return true;
}

/// Replaces the deferred launches, which must be all the parts of the fusion, if the fused kernel may do their work.
void fuse_if_legal(Device& device, BoundFusion& fusion, const KernelLaunch& last) {
  const abi::Plan& plan = fusion.record->plan;
  // No index may touch, in any part, what another writes in any part.
  if (!written_arrays_stand_apart(fusion) ||
      !fusion.whole.proofs.find({.domain = last.domain, .block = device.queue().deferred().blocks()})
           .collisions.empty())
    return;
  const std::optional<VariantChoice> choice = find_variant(device, fusion.whole, last.domain, fusion.known);
  if (!choice)
    return;
  std::optional<Link> link;
  if (fusion.whole.link_plan && !fusion.may_fault)
    link.emplace(Link{*fusion.whole.link_plan, choice->variant, fusion.arrays});
  device.queue().replace_deferred({.kernel = device.kernels().load(fusion.whole, choice->variant),
                                   .domain = last.domain,
                                   .plan = plan,
                                   .geometry = choice->geometry,
                                   .block = device.queue().deferred().blocks(),
                                   .is_awaited = last.is_awaited,
                                   .may_be_held = last.may_be_held,
                                   .link = link ? &*link : nullptr},
                                  fusion.whole);
}

} // namespace

void launch_as_part(Device& device, const KernelLaunch& request, const BoundKernel& kernel, const Reach& reach,
                    Outlook outlook, abi::Assumptions known) {
  BoundFusion* fusion = kernel.fusion;
  assert(fusion != nullptr && "the kernel is a part of a fusion");
  if (kernel.part == 0) {
    device.queue().flush_deferred();
    fusion->known = known;
    fusion->may_fault = false;
    fusion->arrays.assign(fusion->record->plan.leaves.size(), {});
  }
  Batch& earlier = device.queue().deferred();
  const bool follows =
      earlier.size() == kernel.part &&
      (earlier.is_empty() || (device.queue().first_deferred().fusion == fusion &&
                              std::memcmp(&earlier[0].domain, &request.domain, sizeof request.domain) == 0));
  if (!follows || !note_arrays(*fusion, kernel, reach))
    return device.queue().launch(request, kernel, outlook);

  fusion->known &= known;
  fusion->may_fault |= outlook.may_fault;
  device.queue().defer(request, kernel, outlook);
  if (kernel.part + 1 == fusion->record->sites.size()) {
    fuse_if_legal(device, *fusion, request);
    device.queue().flush_deferred();
  }
}

} // namespace ferry::runtime
