// Finds the bytes that each lane of a memory instruction touches, and checks that it may touch them.
#pragma once

#include "gpu/wave.hpp"

namespace emulator {

/// An instruction's way to form addresses, which is the first word of its mnemonic.
enum class Addressing : u8 { global, flat, scratch, buffer, ds };

/// What an access does to memory.
enum class Effect : u8 {
  reads,
  writes,
  exchanges, ///< One of the three atomic updates that PCIe carries: an integer's sum, a swap, or a compare-and-swap.
  updates,   ///< Any other atomic update.
};

struct Address {
  Addressing addressing;
  Operand of_lane; ///< The part of the address that is in vector registers, if any.
  Operand of_wave; ///< The part that is in scalar registers, if any.
  i64 offset = 0;
};

/// Where an access goes.
struct Targets {
  std::array<std::byte*, lane_count> of_lane; ///< Set for the lanes that are switched on.
  bool touches_lds = false, touches_memory = false;
};

/// Throws a `Violation` if a lane would leave its allocation, the block's LDS or its own scratch.
void locate(Wave& wave, const Address& address, unsigned size, Effect effect, Targets& targets);

} // namespace emulator
