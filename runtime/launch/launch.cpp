#include "launch/launch.hpp"

#include "core/process.hpp"
#include "launch/argument_block.hpp"
#include "launch/fusion.hpp"
#include "launch/in_scope.hpp"
#include "launch/inspection.hpp"
#include "launch/levels.hpp"
#include "launch/placement.hpp"
#include "launch/proof.hpp"
#include "launch/reshaped.hpp"
#include "launch/shape.hpp"
#include "launch/understudy.hpp"
#include "launch/variant.hpp"

namespace ferry::runtime {
namespace {

/// The memory for one launch's lists, so that the usual launch makes no call to the heap.
struct Scratch {
  std::array<std::byte, 8192> bytes;
  std::pmr::monotonic_buffer_resource memory{bytes.data(), bytes.size(), std::pmr::new_delete_resource()};
};

/// Returns the memory in which blocks leave their partial results: of the kernel's reductions, or of loops that they
/// share. No variant has both.
Allocation allocate_partials(Device& device, const BoundKernel& kernel, const Geometry& geometry,
                             const std::optional<Reshaped>& reshaped) {
  std::uint64_t bytes = reshaped ? reshaped->arrangement.partial_bytes : 0;
  if (kernel.plan->partial_bytes != 0) // The CPU device's tasks are not the geometry's blocks.
    bytes = kernel.plan->partial_bytes * std::max<std::uint64_t>(geometry.blocks(), ample_blocks);
  return bytes != 0 ? allocate_or_fail(device, kernel, bytes, "partial results") : Allocation();
}

abi::Assumptions true_assumptions(const Proof& proof, bool has_aliases) {
  return (proof.hoisted_checks_pass ? abi::hoisted_checks_pass : 0) | (has_aliases ? 0 : abi::no_written_aliases);
}

/// Whether each thread has the indices that it would have in the general variant.
bool has_usual_grid(const abi::Variant& variant, const abi::Plan& plan) {
  return !variant.reshapes() || (variant.mapping == abi::Mapping::grid_loop && variant.schedule.order.size() == 1 &&
                                 variant.indices_per_thread == plan.variants.back().indices_per_thread);
}

/// A larger grid must not change which indices share a thread.
bool takes_larger_grid(const KernelLaunch& request, const abi::Variant& variant) {
  const abi::Plan& plan = request.plan;
  return plan.partial_bytes == 0 && plan.team.empty() && !plan.has_arena() && !variant.reshapes() &&
         request.geometry.covers && std::ranges::all_of(request.domain.grid, std::logical_not()) &&
         (plan.indices.size() > 1 ? variant.mapping == abi::Mapping::grid_cover : request.covers_singly());
}

/// Only the general variant takes late values. It must give the same results as the variant that it would replace, and
/// lose less time than a wait takes.
bool suits_late_values(Device& device, const abi::Plan& plan, const abi::Domain& domain, const Proof& proof,
                       const std::optional<Reshaped>& reshaped) {
  constexpr double most_indices = 1 << 21;
  double indices = 1;
  for (std::size_t d = 0; d < plan.indices.size(); ++d)
    indices *= static_cast<double>(domain.end[d] - domain.begin[d]);
  const bool keeps_order = !reshaped || plan.partial_bytes == 0 || has_usual_grid(reshaped->variant, plan);
  return indices <= most_indices && keeps_order && proof.doubts.empty() && !device.queue().is_on_detour() &&
         device.scalars().would_calculate();
}

/// A tag lasts as long as the kernel, so only a launch that may fault gets one of its own.
const LaunchTag& tag_for(BoundKernel& kernel, bool may_fault, const abi::Domain* inspected) {
  if (!may_fault || (kernel.folded.empty() && inspected == nullptr)) [[likely]]
    return *kernel.tags.begin();
  return *kernel.tags
              .insert({&kernel, kernel.folded, inspected != nullptr ? own_ranges(*inspected, *kernel.plan) : Ranges()})
              .first;
}

bool prints(const BoundKernel& kernel) { return !kernel.plan->formats.empty(); }

/// Sends the device all that the kernel needs besides its argument block.
void send_data(Device& device, const BoundKernel& kernel, Placement& placement, const Proof& proof) {
  if (prints(kernel))
    device.output().reserve();
  placement.send(proof);
}

/// A launch is waited for if the host needs something from it at once, or if a fault must not come late. A later call
/// may report the fault only if handles hold all that the kernel writes.
Outlook decide_whether_to_wait(Device& device, const BoundKernel& kernel, const Placement& placement, bool may_fault,
                               bool is_lazy) {
  if (device.queue().is_on_detour())
    return {.may_fault = may_fault, .is_awaited = false};
  const bool must_not_fault_late = !placement.writes_only_held();
  return {.may_fault = may_fault,
          .is_awaited = prints(kernel) || placement.has_results() || is_exiting() ||
                        (must_not_fault_late && (may_fault || !is_lazy || device.faults().may_fault()))};
}

void start_kernel(Device& device, KernelLaunch request, const BoundKernel& kernel, const Reach& reach, Outlook outlook,
                  const abi::Variant& variant) {
  request.takes_larger_grid = takes_larger_grid(request, variant);
  std::pmr::vector<ArrayUse> arrays(kernel.link_plan ? reach.leaves.size() : 0, reach.leaves.get_allocator());
  std::optional<Link> link;
  if (kernel.link_plan && request.kernel.can_be_linked && !outlook.may_fault && has_usual_grid(variant, request.plan) &&
      request.block.size_bytes() == request.plan.block_size) {
    std::ranges::transform(reach.leaves, arrays.begin(), [](const ReachedLeaf& reached) {
      return reached.part.size() != 0
                 ? ArrayUse{reached.device, reached.on_device(reached.part), reached.written.size() != 0}
                 : ArrayUse();
    });
    request.link = &link.emplace(Link{*kernel.link_plan, variant, arrays});
  }
  if (kernel.fusion != nullptr && !device.queue().is_on_detour() && !variant.reshapes() &&
      kernel.fusion->record->plan.variants.back().is_allowed_by(variant.assumes))
    launch_as_part(device, request, kernel, reach, outlook, variant.assumes);
  else
    device.queue().launch(request, kernel, outlook);
}

/// Waits if the outlook says so, prints the kernel's output, and fails if it is known to have faulted.
void hear_from_kernel(Device& device, const BoundKernel& kernel, Outlook outlook) {
  if (outlook.is_awaited)
    device.queue().wait();
  if (prints(kernel))
    device.output().print(*kernel.plan);
  device.faults().collect();
}

/// One attempt at a launch, whose shape has passed `check_shape`.
void run_phases(Device& device, BoundKernel& kernel, const abi::Domain& shape, const abi::Module& module,
                const void* root, bool is_lazy) {
  const abi::Plan& plan = *kernel.plan;
  const abi::CallSite& site = *kernel.site;
  LazyTransfers& lazy = LazyTransfers::of_this_thread();
  Scratch scratch; // NOLINT(cppcoreguidelines-pro-type-member-init): clearing it would slow every launch.

  // Read the host's side, and prove. That may bring data back from any device, so no device's lock is held yet.
  const std::scoped_lock kernel_lock(kernel.launching);
  if (!plan.folded.empty())
    kernel.folded = folded_ranges(shape, plan);
  const abi::Domain domain = with_members(shape, plan, site);
  Reach reach(plan, site, module, root, lazy, &scratch.memory);
  ArgumentBlock block(device, kernel, domain, reach, lazy);
  std::optional<LaunchLevels> levels;
  if (!kernel.levels && plan.has_levels())
    kernel.levels = std::make_unique<BoundLevels>(module, site, plan);
  if (kernel.levels)
    levels.emplace(device, kernel, domain, reach, block, lazy);
  LaunchProver prover(kernel, kernel.proofs, kernel.precedents, domain, reach, block, lazy);
  Proof& first_proof = prover.prove();
  Proof& proof = levels && levels->check(first_proof) ? prover.prove() : first_proof;
  // A second proof costs time, so it is tried only where it could save the wait.
  bool may_fault = proof.may_fault && (!is_lazy || prints(kernel) || !prover.passes_with_its_indices(proof));
  if (levels)
    levels->leave_other_devices();
  if (lazy.uses_other_devices(device))
    for (const ReachedLeaf& reached : reach.leaves)
      if (reached.part.size() != 0)
        lazy.vacate_other_devices(device, reached.part, reached.written.size() != 0);

  const auto thread_lock = lazy.acquire();
  const auto device_lock = device.acquire();
  device.faults().collect();
  try {
    const ScopeUse use = use_in_scope(device, kernel, reach);
    InStreamOrder order(device, use.needs, [&] { return use.obstacle; });
    const bool queues_inspection =
        !proof.doubts.empty() && use.needs != InStreamOrder::Needs::host && (use.has_lent || order.takes_detour());
    may_fault |= queues_inspection;

    // Prepare. None of the launch's arrays is sent yet, so a refusal costs no copy.
    if (levels)
      levels->settle();
    Placement placement(device, lazy, kernel, reach);
    order.divert();
    abi::Assumptions known = queues_inspection ? 0 : true_assumptions(proof, prover.has_aliases());
    if (plan.variants.front().reshapes())
      block.store_parts();
    if (levels)
      known |= levels->take_addresses(proof);
    std::optional<Reshaped> reshaped = choose_reshaped(device, kernel, domain, block.words, known);
    if (block.lacks_values() &&
        block.store_promised(lazy.promises, suits_late_values(device, plan, domain, proof, reshaped))) {
      reshaped.reset();
      known = 0;
    }
    if (!order.takes_detour())
      device.scalars().flush();
    auto [variant, geometry] = reshaped ? VariantChoice{reshaped->variant, reshaped->arrangement.layout.geometry}
                                        : choose_variant(device, kernel, domain, known);
    const Arenas arenas = plan.has_arena() ? allocate_arenas(device, kernel, proof, variant, geometry) : Arenas();
    const Allocation partials = allocate_partials(device, kernel, geometry, reshaped);
    block.store_addresses(partials.data(), arenas, tag_for(kernel, may_fault, queues_inspection ? &domain : nullptr),
                          may_fault);
    const LoadedKernel& code = device.kernels().load(kernel, variant);

    // Run.
    send_data(device, kernel, placement, proof);
    if (levels)
      levels->send();
    const InspectedLaunch doubted{device, kernel, domain, reach, proof, prover.aliases(), block.words};
    const Allocation verdict = queues_inspection ? queue_inspection(doubted) : Allocation();
    if (!proof.doubts.empty() && !queues_inspection)
      inspect(doubted, lazy);
    if (reshaped)
      geometry = lead_up_to_last_phase(device, kernel, *reshaped, block);
    const Allocation spilled = spill_if_large(device, kernel, block.words);
    const Outlook outlook = decide_whether_to_wait(device, kernel, placement, may_fault, is_lazy);
    const abi::Domain& covered = reshaped ? reshaped->arrangement.domain : domain;
    placement.note_start();
    start_kernel(device, {code, covered, plan, geometry, block.words, outlook.is_awaited, is_lazy}, kernel, reach,
                 outlook, variant);
    hear_from_kernel(device, kernel, outlook);
    placement.conclude(proof, outlook.is_awaited);
  } catch (const Failure&) {
    lazy.shelf_for(device).drop_unfilled();
    throw;
  }
}

} // namespace

void launch(const abi::Site& site, Device& device, const abi::Domain& domain, const void* root, bool is_lazy) {
  BoundKernel& kernel = device.kernels().bind(immortal<Programs>().of(*site.module), site.index);
  if (!check_shape(domain, *kernel.plan, *kernel.site))
    return;
  const auto attempt = [&] {
    run_phases(device, kernel_or_understudy(device, kernel, domain, *site.module, root), domain, *site.module, root,
               is_lazy);
  };
  if (is_lazy) {
    with_room(attempt);
    return LazyTransfers::of_this_thread().sync_if_aliased();
  }
  try {
    with_room(attempt);
    if (LazyTransfers* lazy = LazyTransfers::if_pending())
      lazy->sync();
  } catch (...) {
    LazyTransfers::of_this_thread().abandon();
    throw;
  }
}

} // namespace ferry::runtime
