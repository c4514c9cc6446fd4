#include "launch/formulas.hpp"

#include "prover/arithmetic.hpp"

namespace ferry::runtime {

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing the room would slow every launch.
Formulas::Formulas(const abi::Schedule& schedule, std::span<const std::uint64_t> block) {
  values_.resize(schedule.nodes.size());
  for (std::size_t k = 0; const abi::Node& node : schedule.nodes) {
    const auto operand = [&](std::uint32_t id) { return prover::wrap(values_[id], schedule.nodes[id].bits); };
    std::int64_t word = node.number;
    if (node.op == abi::Op::input)
      word = schedule.inputs[node.number].value_in(block);
    else if (node.op != abi::Op::constant) // The kernel does not come to an operation that is undefined.
      word = prover::apply(node, schedule.nodes[node.a].bits, operand(node.a), operand(node.b), operand(node.c))
                 .value_or(0);
    values_[k++] = prover::as_unsigned(word, node.bits);
  }
}

} // namespace ferry::runtime
