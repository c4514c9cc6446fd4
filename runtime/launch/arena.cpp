#include "launch/arena.hpp"

#include "core/process.hpp"
#include "core/settings.hpp"
#include "launch/argument_block.hpp"

namespace ferry::runtime {
namespace {

/// See `abi::Leaf::is_arena`. Where the proof gives no useful bound, `FERRY_ARENA` stands in for it.
std::uint64_t room_for(const abi::Plan& plan, const Proof& proof) {
  constexpr auto most = static_cast<std::int64_t>(abi::max_arena);
  std::uint64_t room = abi::arena_granule;
  bool is_open = false;
  for (std::size_t leaf = 0; leaf < plan.leaves.size(); ++leaf)
    if (plan.leaves[leaf].is_arena) {
      const std::int64_t one = proof.usage[leaf].read.end;
      const std::int64_t all = proof.usage[leaf].written.end;
      is_open |= all > one || all > most;
      room += std::max<std::int64_t>(all <= most ? all : one * static_cast<int>(one <= most), 0);
    }
  room += is_open ? immortal<Settings>().arena : 0;
  return std::min((room + abi::frame_alignment - 1) & -abi::frame_alignment, abi::max_arena);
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

Arenas allocate_arenas(Device& device, const BoundKernel& kernel, const Proof& proof, const abi::Variant& variant,
                       Geometry& geometry) {
  Arenas arenas{.room = room_for(*kernel.plan, proof)};
  if (variant.mapping == abi::Mapping::task_loop)
    return arenas;
  constexpr std::uint64_t most_bytes = std::uint64_t{4} << 30;
  constexpr std::uint64_t threads_of_processor = 2048; // More would only wait their turn.
  const std::uint64_t most_threads =
      std::min(most_bytes / arenas.room, threads_of_processor * device.backend().processors());
  while (geometry.blocks() > most_threads / geometry.threads())
    halve(geometry);
  const auto bytes = [&] { return geometry.blocks() * geometry.threads() * arenas.room; };
  do
    arenas.all = device.allocator().allocate(bytes());
  while (arenas.all.data() == nullptr && halve(geometry));
  if (arenas.all.data() == nullptr)
    arenas.all = allocate_or_fail(device, kernel, bytes(), "local vectors and arrays");
  return arenas;
}

} // namespace ferry::runtime
