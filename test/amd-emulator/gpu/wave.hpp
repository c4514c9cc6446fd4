// The state of one wave: 64 threads that run each instruction together.
#pragma once

#include "gpu/assembly.hpp"
#include "gpu/memory.hpp"
#include "gpu/waits.hpp"

#include <span>

namespace emulator {

struct Wave {
  enum class State : u8 { ready, at_barrier, ended };

  State state = State::ended;
  u64 threads = 0; ///< A bit for each lane that has a thread.
  u64 pc = 0;      ///< While an instruction runs, the address of the next one.
  std::array<u32, reg::first_vector> scalars;
  std::array<Lanes, reg::count - reg::first_vector> vectors;
  /// What `s_set_gpr_idx_on` adds to the register numbers of a move.
  unsigned source_index = 0, result_index = 0;
  Waits waits;

  bool is_gfx90a = false;
  AllocationCache* memory = nullptr;
  std::span<std::byte> lds;     ///< Shared with the other waves of the block.
  std::span<std::byte> scratch; ///< Each lane's private memory, end to end.

  Lanes& vector(unsigned number) { return vectors.at(number - reg::first_vector); }
  [[nodiscard]] u64 pair(unsigned first) const { return scalars[first] | (u64{scalars[first + 1]} << 32); }
  void set_pair(unsigned first, u64 value) {
    scalars[first] = static_cast<u32>(value);
    scalars[first + 1] = value >> 32;
  }
  [[nodiscard]] u64 exec() const { return pair(reg::exec); }

  /// Reads an operand that is the same for every lane.
  [[nodiscard]] u64 read(const Operand& operand, unsigned bytes, bool is_floating = false) const {
    if (operand.kind != Operand::Kind::registers)
      return operand.constant(bytes, is_floating);
    return operand.count == 1 ? scalars[operand.first] : pair(operand.first);
  }
  /// Writes one scalar register, or two.
  void write(const Operand& operand, u64 value) {
    if (operand.count == 1)
      scalars[operand.first] = static_cast<u32>(value);
    else
      set_pair(operand.first, value);
  }
};

} // namespace emulator
