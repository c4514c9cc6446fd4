// The emulated machine: a processor, and the GPUs that the environment asks for.
#pragma once

#include "hsa/api.hpp"

#include <deque>
#include <mutex>
#include <string>

namespace emulator {

struct Agent;

struct Pool {
  const Agent& owner;
  hsa_amd_segment_t segment;
  std::uint32_t flags;
  std::uint64_t capacity;
  std::uint64_t used = 0;
};

struct Agent {
  std::string architecture; ///< Empty for the processor.
  std::size_t serial = 0;   ///< Tells GPUs apart, whichever of them are visible.
  std::deque<Pool> pools;

  std::mutex running; ///< A GPU runs one kernel at a time.
  std::uint64_t next_seed = 0;

  [[nodiscard]] bool is_gpu() const { return !architecture.empty(); }
};

} // namespace emulator
