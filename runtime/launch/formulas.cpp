#include "launch/formulas.hpp"

#include "launch/argument_block.hpp"

namespace ferry::runtime {
namespace {

std::int64_t sign_extended(std::uint64_t word, unsigned bits) {
  return static_cast<std::int64_t>(word << (64 - bits)) >> (64 - bits);
}

/// An operation that is undefined in LLVM gives some number here. The kernel does not come to it either.
std::uint64_t apply(abi::Op op, std::uint64_t a, std::uint64_t b, std::uint64_t c, unsigned operand_bits) {
  const std::int64_t signed_a = sign_extended(a, operand_bits);
  const std::int64_t signed_b = sign_extended(b, operand_bits);
  using enum abi::Op;
  switch (op) {
  case sext:
    return signed_a;
  case add:
    return a + b;
  case sub:
    return a - b;
  case mul:
    return a * b;
  case udiv:
    return b == 0 ? 0 : a / b;
  case urem:
    return b == 0 ? 0 : a % b;
  case sdiv:
    return signed_b == 0 || signed_b == -1 ? 0 - a : signed_a / signed_b;
  case srem:
    return signed_b == 0 || signed_b == -1 ? 0 : signed_a % signed_b;
  case shl:
    return a << (b % 64);
  case lshr:
    return a >> (b % 64);
  case ashr:
    return signed_a >> (b % 64);
  case bit_and:
    return a & b;
  case bit_or:
    return a | b;
  case bit_xor:
    return a ^ b;
  case eq:
    return a == b;
  case ult:
    return a < b;
  case slt:
    return signed_a < signed_b;
  case select:
    return a != 0 ? b : c;
  default: // `trunc` and `zext`.
    return a;
  }
}

} // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing the room would slow every launch.
Formulas::Formulas(const abi::Schedule& schedule, std::span<const std::uint64_t> block) {
  values_.resize(schedule.nodes.size());
  for (std::size_t k = 0; const abi::Node& node : schedule.nodes) {
    std::uint64_t word = node.number;
    if (node.op == abi::Op::input)
      word = value_of(schedule.inputs[node.number], block);
    else if (node.op != abi::Op::constant)
      word = apply(node.op, values_[node.a], values_[node.b], values_[node.c], schedule.nodes[node.a].bits);
    values_[k++] = word & (UINT64_MAX >> (64 - node.bits));
  }
}

} // namespace ferry::runtime
