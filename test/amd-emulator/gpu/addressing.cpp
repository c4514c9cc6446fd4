#include "gpu/addressing.hpp"

#include "gpu/violation.hpp"

namespace emulator {
namespace {

std::byte* within(std::span<std::byte> memory, u32 offset, unsigned size, const char* name) {
  if (u64{offset} + size > memory.size())
    throw Violation("the ", size, " bytes at ", offset, " are outside the ", memory.size(), " bytes of ", name);
  return memory.data() + offset;
}

const Allocation& allocation_for(Wave& wave, u64 address, unsigned size, Effect effect) {
  const Allocation& allocation = wave.memory->find(address, size);
  if (allocation.kind == Allocation::Kind::code && effect != Effect::reads)
    throw Violation("the kernel writes its own code object");
  if (allocation.kind == Allocation::Kind::host && effect == Effect::updates)
    throw Violation("this atomic update does not work on the host's memory");
  return allocation;
}

/// Returns what all lanes add to their own parts.
u64 common_part(const Wave& wave, const Address& address) {
  const u64 scalar = wave.read(address.of_wave, 4);
  // A buffer's scalar offset counts the bytes of the whole wave, since the lanes' words lie interleaved.
  return (address.addressing == Addressing::buffer ? scalar / lane_count : scalar) + address.offset;
}

} // namespace

void locate(Wave& wave, const Address& address, unsigned size, Effect effect, Targets& targets) {
  static constexpr Lanes zeros{};
  const Lanes& low = address.of_lane.count > 0 ? wave.vector(address.of_lane.first) : zeros;
  const Lanes& high = address.of_lane.count > 1 ? wave.vector(address.of_lane.first + 1) : zeros;
  const u64 common = common_part(wave, address);
  const Addressing addressing = address.addressing;
  const std::size_t scratch_size = wave.scratch.size() / lane_count;
  const Allocation* allocation = nullptr;

  for_each_lane(wave.exec(), [&](unsigned lane) {
    const u64 flat = common + (low[lane] | (u64{high[lane]} << 32));
    if (effect > Effect::writes && flat % size != 0)
      throw Violation("an atomic update is not aligned");
    const u64 aperture = addressing == Addressing::flat ? flat >> 32 << 32 : 0;
    if (addressing == Addressing::ds || aperture == shared_aperture) {
      targets.of_lane[lane] = within(wave.lds, flat, size, "LDS");
      targets.touches_lds = true;
      return;
    }
    targets.touches_memory = true;
    if (addressing == Addressing::scratch || addressing == Addressing::buffer || aperture == private_aperture) {
      if (effect > Effect::writes)
        throw Violation("atomic updates do not work on scratch");
      targets.of_lane[lane] = within(wave.scratch.subspan(lane * scratch_size, scratch_size), flat, size, "scratch");
      return;
    }
    if (allocation == nullptr || !allocation->holds(flat, size))
      allocation = &allocation_for(wave, flat, size, effect);
    targets.of_lane[lane] = allocation->at(flat);
  });
}

} // namespace emulator
