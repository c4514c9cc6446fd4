// Runs one launch of a kernel: starts its waves as the hardware would, and lets them take turns.
#pragma once

#include "gpu/code.hpp"

namespace emulator {

/// What an HSA packet asks for.
struct Launch {
  Code& code;
  const Code::Symbol& kernel;
  std::array<u32, 3> block, grid; ///< Both count threads.
  u32 lds_size, scratch_size;     ///< For a block, and for a thread.
  u64 packet_address, arguments_address;
  u64 seed; ///< Decides the order in which waves run.
};

/// Returns when every wave has ended. A `Violation` ends the process.
void dispatch(const Launch& launch);

} // namespace emulator
