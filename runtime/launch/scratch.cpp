#include "launch/scratch.hpp"

#include "core/process.hpp"
#include "core/settings.hpp"
#include "launch/argument_block.hpp"

namespace ferry::runtime {
namespace {

/// See `abi::Leaf::is_scratch`. Where the proof gives no useful bound, `FERRY_SCRATCH` stands in for it.
std::uint64_t room_for(const abi::Plan& plan, const Proof& proof) {
  constexpr auto most = static_cast<std::int64_t>(abi::max_scratch);
  std::uint64_t room = abi::scratch_granule;
  bool is_open = false;
  for (std::size_t leaf = 0; leaf < plan.leaves.size(); ++leaf)
    if (plan.leaves[leaf].is_scratch) {
      const std::int64_t one = proof.usage[leaf].read.end;
      const std::int64_t all = proof.usage[leaf].written.end;
      is_open |= all > one || all > most;
      room += std::max<std::int64_t>(all <= most ? all : one * static_cast<int>(one <= most), 0);
    }
  room += is_open ? immortal<Settings>().scratch : 0;
  return std::min((room + abi::frame_alignment - 1) & -abi::frame_alignment, abi::max_scratch);
}

/// Returns false if there is only one thread.
bool halve(Geometry& geometry) {
  for (auto* sizes : {&geometry.grid, &geometry.block})
    if (std::uint32_t& largest = *std::ranges::max_element(*sizes); largest > 1) {
      largest = (largest + 1) / 2;
      geometry.covers = false;
      return true;
    }
  return false;
}

} // namespace

ScratchMemory allocate_scratch(Device& device, const BoundKernel& kernel, const Proof& proof,
                               const abi::Variant& variant, Geometry& geometry) {
  ScratchMemory scratch{.room = room_for(*kernel.plan, proof)};
  if (variant.mapping == abi::Mapping::task_loop)
    return scratch;
  constexpr std::uint64_t most_bytes = std::uint64_t{4} << 30;
  constexpr std::uint64_t threads_of_processor = 2048; // More would only wait their turn.
  const std::uint64_t most_threads =
      std::min(most_bytes / scratch.room, threads_of_processor * device.backend().processors());
  while (geometry.blocks() > most_threads / geometry.threads())
    halve(geometry);
  const auto bytes = [&] { return geometry.blocks() * geometry.threads() * scratch.room; };
  do
    scratch.all = device.allocator().allocate(bytes());
  while (scratch.all.data() == nullptr && halve(geometry));
  if (scratch.all.data() == nullptr)
    scratch.all = allocate_or_fail(device, kernel, bytes(), "local vectors and arrays");
  return scratch;
}

} // namespace ferry::runtime
