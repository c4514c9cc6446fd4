// Runs a few terms of floating-point arithmetic on a stack. `chains/ptx_calculator.hpp` does the same on a GPU.
#pragma once

#include <ferry/abi/lazy.hpp>

#include <array>
#include <span>

namespace ferry::runtime {

/// A `load` or a `store` has an address in its bits. There is no `operand`, and the unused terms are `end`.
using Calculation = std::array<abi::Term, 32>;

void calculate(std::span<const abi::Term> terms);

} // namespace ferry::runtime
