// The operations of a summary, on numbers.
#pragma once

#include "prover/linear.hpp"

#include <ferry/abi/summary.hpp>

namespace ferry::prover {

constexpr std::uint64_t as_unsigned(std::int64_t number, unsigned bits) {
  return static_cast<std::uint64_t>(number) & (UINT64_MAX >> (64 - bits));
}

/// Applies a node's operation. The operands and the result are sign-extended, and `bits` is the width of the first
/// operand. Returns nothing where the result is undefined, or is not a function of the operands.
constexpr std::optional<std::int64_t> apply(const abi::Node& node, unsigned bits, std::int64_t a, std::int64_t b,
                                            std::int64_t c) {
  const std::uint64_t left = as_unsigned(a, bits);
  const std::uint64_t right = as_unsigned(b, bits);
  const auto result = [&](auto number) { return std::optional(wrap(number, node.bits)); };
  const bool divides_signed = b != 0 && (b != -1 || left != std::uint64_t{1} << (bits - 1));
  using enum abi::Op;
  switch (node.op) {
  case trunc:
  case sext:
    return result(a);
  case zext:
    return result(left);
  case add:
    return result(left + right);
  case sub:
    return result(left - right);
  case mul:
    return result(left * right);
  case udiv:
    return b != 0 ? result(left / right) : std::nullopt;
  case urem:
    return b != 0 ? result(left % right) : std::nullopt;
  case sdiv:
    return divides_signed ? result(a / b) : std::nullopt;
  case srem:
    return divides_signed ? result(a % b) : std::nullopt;
  case shl:
    return right < bits ? result(left << right) : std::nullopt;
  case lshr:
    return right < bits ? result(left >> right) : std::nullopt;
  case ashr:
    return right < bits ? result(a >> right) : std::nullopt;
  case bit_and:
    return result(a & b);
  case bit_or:
    return result(a | b);
  case bit_xor:
    return result(a ^ b);
  case eq:
    return result(a == b);
  case ult:
    return result(left < right);
  case slt:
    return result(a < b);
  case select:
    return a != 0 ? b : c;
  default:
    return std::nullopt;
  }
}

} // namespace ferry::prover
