// One instruction as LLVM's disassembler spells it, taken apart.
//
// LLVM installs no header that says which operand of an `MCInst` is which, but its manual documents the syntax.
#pragma once

#include "gpu/registers.hpp"

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace emulator {

/// Some bits of a word.
struct Field {
  unsigned offset = 0, width = 32;

  [[nodiscard]] u32 mask() const { return (~0U >> (32 - width)) << offset; }
};

struct Operand {
  enum class Kind : u8 {
    off, ///< An address's part that is left out.
    registers,
    integer, ///< A small number, which has the same value in every size.
    literal, ///< The 32 bits that follow the instruction.
    real,    ///< A number such as 0.5, whose bits depend on the size.
  };

  Kind kind = Kind::off;
  unsigned first = 0, count = 0; ///< Of the registers.
  i64 integer = 0;
  double real = 0;
  bool is_negated = false, is_absolute = false, extends_sign = false;

  static Operand of_registers(unsigned first, unsigned count) {
    return {.kind = Kind::registers, .first = first, .count = count};
  }
  [[nodiscard]] bool is_vector() const { return kind == Kind::registers && first >= reg::first_vector; }
  [[nodiscard]] RegisterSet registers() const { return ~(~RegisterSet() << count) << first; }
  /// Returns the bits of a constant, where an instruction reads a number of that size and kind.
  [[nodiscard]] u64 constant(unsigned bytes, bool is_floating) const;
};

class Assembly {
public:
  explicit Assembly(std::string_view line);

  std::string mnemonic; ///< Without the suffix that names the encoding.
  std::vector<Operand> operands;

  /// Removes the first operand of a load, which fills it later and so does not need it to be ready.
  Operand take_result();

  // Each of these removes what it finds. A modifier that nobody takes is one that the emulator does not know.
  std::optional<std::string> take(std::string_view modifier);
  i64 take_number(std::string_view modifier, i64 otherwise = 0);
  /// Returns a list such as `[0,1,1]` with its first entry in the lowest bit.
  unsigned take_bits(std::string_view modifier, unsigned otherwise = 0);
  /// Reads a selection such as `WORD_1`.
  Field take_field(std::string_view modifier);

  [[nodiscard]] bool has_modifiers() const { return !modifiers_.empty(); }

private:
  std::map<std::string, std::string, std::less<>> modifiers_;
};

/// Where LDS and scratch appear among flat addresses.
inline constexpr u64 shared_aperture = u64{2} << 60, private_aperture = u64{3} << 60;

} // namespace emulator
