#include "launch/understudy.hpp"

#include "devices/stream_scope.hpp"
#include "launch/proof.hpp"
#include "launch/shape.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

namespace ferry::runtime {

BoundKernel& kernel_or_understudy(Device& device, BoundKernel& kernel, const abi::Domain& shape,
                                  const abi::Module& module, const void* root) {
  if (!kernel.understudy || current_scope() == nullptr) [[likely]]
    return kernel;
  BoundKernel& understudy = *kernel.understudy;
  LazyTransfers& lazy = LazyTransfers::of_this_thread();
  auto& holdings = immortal<Holdings>();
  const std::scoped_lock lock(understudy.launching);
  Reach reach(*understudy.plan, *kernel.site, module, root, lazy, std::pmr::new_delete_resource());
  const auto needs_fetching = [&](const ReachedLeaf& reached) {
    return reached.leaf->extent == abi::none && !reached.leaf->written && reached.part.size() != 0 &&
           holdings.lacks_host_copy(reached.part);
  };
  if (std::ranges::none_of(reach.leaves, needs_fetching))
    return kernel;

  const abi::Domain domain = with_members(shape, *understudy.plan, *kernel.site);
  ArgumentBlock block(device, understudy, domain, reach, lazy);
  LaunchProver prover(understudy, understudy.proofs, understudy.precedents, domain, reach, block, lazy);
  // With an array of the host's the launch waits anyway, and the kernel itself may need to copy less of it.
  const auto needs_copy = [&](const ReachedLeaf& reached) {
    return reached.part.size() != 0 && !holdings.overlaps(reached.part);
  };
  return prover.would_accept() && std::ranges::none_of(reach.leaves, needs_copy) ? understudy : kernel;
}

} // namespace ferry::runtime
