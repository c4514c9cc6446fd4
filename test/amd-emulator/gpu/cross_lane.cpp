// The instructions for which it matters which lane is which.

#include "gpu/operation.hpp"

namespace emulator {
namespace {

u32 word_in_lane(Wave& wave, const Operand& operand, unsigned lane) {
  return operand.is_vector() ? wave.vector(operand.first)[lane] : static_cast<u32>(wave.read(operand, 4));
}

/// Adds to each lane the number of a mask's bits that stand for lower lanes. The mask starts at lane `first`.
Operation bind_count_below(const std::vector<Operand>& operands, unsigned first) {
  return [operands, first](Wave& wave) {
    for_each_lane(wave.exec(), [&](unsigned lane) {
      const u64 mask = u64{word_in_lane(wave, operands[1], lane)} << first;
      wave.vector(operands[0].first)[lane] =
          std::popcount(mask & ((u64{1} << lane) - 1)) + word_in_lane(wave, operands[2], lane);
    });
  };
}

/// Each lane names another, and gets its word. A lane that is switched off gives zero.
Operation bind_shuffle(Assembly& assembly) {
  const Operand result = assembly.take_result();
  return [result, filled = result.registers(), addresses = assembly.operands.at(0), words = assembly.operands.at(1),
          offset = assembly.take_number("offset")](Wave& wave) {
    const Lanes given = wave.vector(words.first);
    for_each_lane(wave.exec(), [&](unsigned lane) {
      const unsigned other = (wave.vector(addresses.first)[lane] + offset) / 4 % lane_count;
      wave.vector(result.first)[lane] = lane_bit(wave.exec(), other) != 0 ? given[other] : 0;
    });
    wave.waits.issue(Path::lds, filled);
  };
}

} // namespace

Operation bind_cross_lane(Assembly& assembly) {
  const std::string& name = assembly.mnemonic;
  const std::vector<Operand>& operands = assembly.operands;
  if (name == "v_readfirstlane_b32")
    return [operands](Wave& wave) {
      wave.write(operands[0], word_in_lane(wave, operands[1], std::countr_zero(wave.exec()) % lane_count));
    };
  if (name == "v_readlane_b32")
    return [operands](Wave& wave) {
      wave.write(operands[0], word_in_lane(wave, operands[1], wave.read(operands[2], 4) % lane_count));
    };
  if (name == "v_writelane_b32")
    return [operands](Wave& wave) {
      wave.vector(operands[0].first)[wave.read(operands[2], 4) % lane_count] = wave.read(operands[1], 4);
    };
  if (name == "v_swap_b32")
    return [operands](Wave& wave) {
      for_each_lane(wave.exec(), [&](unsigned lane) {
        std::swap(wave.vector(operands[0].first)[lane], wave.vector(operands[1].first)[lane]);
      });
    };
  if (name == "v_mbcnt_lo_u32_b32" || name == "v_mbcnt_hi_u32_b32")
    return bind_count_below(operands, name == "v_mbcnt_lo_u32_b32" ? 0 : 32);
  return name == "ds_bpermute_b32" ? bind_shuffle(assembly) : Operation();
}

} // namespace emulator
