#include "launch/launch.hpp"

#include "core/process.hpp"
#include "launch/argument_block.hpp"
#include "launch/fusion.hpp"
#include "launch/placement.hpp"
#include "launch/proof.hpp"
#include "launch/shape.hpp"

namespace ferry::runtime {
namespace {

class Launch {
public:
  /// Reads the host's side of the arguments. The caller holds no lock.
  Launch(Device& device, BoundKernel& kernel, const abi::Domain& domain, const abi::Module& module, const void* root)
      : device_(device), kernel_(kernel), plan_(*kernel.plan), site_(*kernel.site),
        domain_(with_members(domain, plan_, site_)), reach_(plan_, site_, module, root, lazy_, &memory_),
        has_aliases_(has_written_aliases(reach_.leaves, site_, plan_.name)) {
    for (const abi::Value& value : plan_.values)
      if (value.kind == abi::ValueKind::bytes) {
        check_unwritten(value);
        lazy_.read(range_of(value, reach_));
      }
    for (const ReachedLeaf& reached : reach_.leaves)
      if (reached.leaf->accessed && reached.host.size() != 0)
        lazy_.release_elsewhere(device, reached.host, reached.leaf->written);
  }

  void run(const Program& program, bool is_lazy) {
    const auto thread_lock = lazy_.acquire();
    const auto device_lock = device_.acquire();
    device_.collect_fault();
    try {
      run_locked(program, is_lazy);
    } catch (const Failure&) {
      lazy_.shelf_for(device_).drop_unfilled();
      throw;
    }
  }

private:
  void run_locked(const Program& program, bool is_lazy) {
    Placement placement(device_, lazy_, kernel_, reach_);
    const bool reduces = plan_.partial_bytes != 0;
    const Geometry geometry = choose_geometry(domain_, plan_);
    const std::uint64_t blocks = std::uint64_t{geometry.grid[0]} * geometry.grid[1] * geometry.grid[2];
    const Allocation partials =
        reduces ? allocate(plan_.partial_bytes * std::max<std::uint64_t>(ample_blocks, blocks), "partial results")
                : Allocation();

    std::pmr::vector<std::uint64_t> block(plan_.block_size / sizeof(std::uint64_t), &memory_);
    const std::uint64_t stack_limit =
        plan_.recursive ? device_.load(program, kernel_, abi::Variant::general).stack_limit : 0;
    ArgumentBlock{.device = device_,
                  .kernel = kernel_,
                  .domain = domain_,
                  .reach = reach_,
                  .partials = partials.data(),
                  .stack_limit = stack_limit}
        .fill(block);

    BoundKernel::Proof& proof = prove_launch(kernel_, domain_, reach_, block);
    const bool is_cpu = device_.id().family == abi::Family::cpu;
    // Only a block that the launch has chosen can be too large for the tuned variant's registers.
    const bool is_tuned = proof.hoisted_checks_pass && !has_aliases_ && (geometry.covers || reduces || is_cpu) &&
                          geometry.threads() <= device_.load(program, kernel_, abi::Variant::tuned).max_threads;
    const LoadedKernel& code = device_.load(program, kernel_, is_tuned ? abi::Variant::tuned : abi::Variant::general);
    if (geometry.threads() > code.max_threads)
      fail(location(site_), ": kernel '", plan_.name, "' needs so many registers that a block takes at most ",
           code.max_threads, " threads, not ", geometry.threads());

    const Allocation spilled = plan_.block_size > abi::max_direct_block && !is_cpu ? spill(block) : Allocation();
    const bool prints = !plan_.formats.empty();
    if (prints)
      device_.reserve_output();
    placement.send(proof);

    // A fault may come late only if handles hold all that the kernel writes.
    const bool must_not_fault = !placement.writes_only_held();
    const bool waits_anyway =
        prints || placement.has_results() || is_exiting() || (must_not_fault && (!is_lazy || device_.may_fault()));
    const bool may_fault = proof.may_fault && (waits_anyway || !must_not_fault || has_aliases_ ||
                                               !passes_with_its_indices(kernel_, proof, domain_, reach_, placement));
    const bool waits = waits_anyway || (must_not_fault && may_fault);
    const KernelLaunch request{.kernel = code, .domain = domain_, .plan = plan_, .geometry = geometry, .block = block};
    const Device::Outlook outlook{.may_fault = may_fault, .is_awaited = waits};
    if (is_tuned)
      launch_or_hold(device_, request, kernel_, reach_, outlook);
    else
      device_.launch(request, kernel_, outlook);
    if (waits)
      device_.wait();
    if (prints)
      device_.print_output(plan_);
    device_.collect_fault();
    placement.conclude(proof, waits);
  }

  void check_unwritten(const abi::Value& value) const {
    if (!value.borrowed)
      return;
    for (const ReachedLeaf& reached : reach_.leaves)
      if (reached.leaf->written && range_of(value, reach_).overlaps(reached.host))
        fail(location(site_), ": '", value.name.spell(site_.arguments), "' overlaps '",
             reached.leaf->name.spell(site_.arguments), "', which kernel '", plan_.name, "' writes: pass a copy of it");
  }

  Allocation allocate(std::size_t bytes, const char* purpose) {
    Allocation memory = device_.allocator().allocate(bytes);
    if (memory.data() == nullptr)
      fail_for_memory(location(site_), ": ", device_.name(), " has no memory left for the ", purpose, " of kernel '",
                      plan_.name, "'");
    return memory;
  }

  /// Moves the block to device memory, and leaves its address in its place.
  Allocation spill(std::pmr::vector<std::uint64_t>& block) {
    Allocation memory = allocate(plan_.block_size, "arguments");
    device_.backend().upload(memory.data(), block.data(), plan_.block_size);
    block.assign(1, reinterpret_cast<std::uintptr_t>(memory.data()));
    return memory;
  }

  Device& device_;
  BoundKernel& kernel_;
  const abi::Plan& plan_;
  const abi::CallSite& site_;
  abi::Domain domain_;
  LazyTransfers& lazy_ = LazyTransfers::of_this_thread();

  // The usual launch makes no call to the heap.
  std::array<std::byte, 4096> scratch_; // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::pmr::monotonic_buffer_resource memory_{scratch_.data(), scratch_.size(), std::pmr::new_delete_resource()};
  Reach reach_;
  bool has_aliases_;
};

} // namespace

void launch(const abi::Site& site, Device& device, const abi::Domain& domain, const void* root, bool is_lazy) {
  const Program& program = immortal<Programs>().of(*site.module);
  BoundKernel& kernel = device.bind(program, site.index);
  if (!check_shape(domain, *kernel.plan, *kernel.site))
    return;
  const auto attempt = [&] { Launch(device, kernel, domain, *site.module, root).run(program, is_lazy); };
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
