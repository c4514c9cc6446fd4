// The operands of a summary's node, as a range that holds its own copy of them.
#pragma once

#include <ferry/abi/summary.hpp>

#include <array>

namespace ferry::prover {

class Operands {
public:
  explicit Operands(const abi::Node& node) : all_{node.a, node.b, node.c}, count_(abi::operand_count(node.op)) {}

  [[nodiscard]] const std::uint32_t* begin() const { return all_.data(); }
  [[nodiscard]] const std::uint32_t* end() const { return all_.data() + count_; }

private:
  std::array<std::uint32_t, 3> all_;
  unsigned count_;
};

} // namespace ferry::prover
