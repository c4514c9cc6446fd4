// The instructions of the matrix units that give 16 by 16 results.
//
// Lane l supplies row l % 16 of the first operand and column l % 16 of the second, both in quarter l / 16 of the depth.
// Its four registers of the result have the rows from 4 (l / 16) on, in that column.

#include "gpu/operation.hpp"
#include "gpu/violation.hpp"

namespace emulator {
namespace {

constexpr unsigned side = 16;

template <class Sum> using Decode = Sum (*)(u64 bits);

template <class Sum> Operation bind_product(Assembly& assembly, unsigned bits, Decode<Sum> decode) {
  return [operands = assembly.operands, bits, decode](Wave& wave) {
    if (wave.exec() != all_lanes) // The hardware ignores the mask, and would read and write the idle lanes too.
      throw Violation("only some of a wave's threads multiply matrices");
    const auto word = [&](const Operand& operand, unsigned number, unsigned lane) {
      return operand.is_vector() ? wave.vector(operand.first + number)[lane]
                                 : static_cast<u32>(operand.constant(4, false));
    };
    const unsigned each = operands[1].count * 32 / bits;
    std::array<std::array<std::array<Sum, 32>, side>, 2> factors{};
    for (unsigned which = 0; which < 2; ++which)
      for (unsigned lane = 0; lane < lane_count; ++lane)
        for (unsigned k = 0; k < each; ++k)
          factors[which][lane % side][(lane / side * each) + k] =
              decode(word(operands[1 + which], k * bits / 32, lane) >> (k * bits % 32));
    std::array<Lanes, 4> results{};
    for (unsigned number = 0; number < results.size(); ++number)
      for (unsigned lane = 0; lane < lane_count; ++lane) {
        auto sum = std::bit_cast<Sum>(word(operands[3], number, lane));
        for (unsigned k = 0; k < 4 * each; ++k)
          sum += factors[0][(lane / side * 4) + number][k] * factors[1][lane % side][k];
        results[number][lane] = std::bit_cast<u32>(sum);
      }
    std::ranges::copy(results, &wave.vector(operands[0].first));
  };
}

} // namespace

Operation bind_matrices(Assembly& assembly) {
  const std::string& name = assembly.mnemonic;
  if (name == "v_mfma_f32_16x16x16bf16_1k" || name == "v_mfma_f32_16x16x16_bf16")
    return bind_product<float>(assembly, 16,
                               [](u64 bits) { return std::bit_cast<float>(static_cast<u32>(bits << 16)); });
  if (name == "v_mfma_f32_16x16x16_f16")
    return bind_product<float>(assembly, 16,
                               [](u64 bits) { return static_cast<float>(std::bit_cast<f16>(static_cast<u16>(bits))); });
  if (name == "v_mfma_i32_16x16x16i8" || name == "v_mfma_i32_16x16x32_i8")
    return bind_product<u32>(assembly, 8, [](u64 bits) { return static_cast<u32>(static_cast<i8>(bits)); });
  return {};
}

} // namespace emulator
