// Runs a few terms of floating-point arithmetic on a stack: on the host, or in one thread of an NVIDIA GPU.
#pragma once

#include <ferry/abi/lazy.hpp>

#include <array>
#include <span>

namespace ferry::runtime {

/// A `load` or a `store` has an address in its bits. There is no `operand`. It is the calculator's argument block.
using Calculation = std::array<abi::Term, 32>;

void calculate(std::span<const abi::Term> terms);

/// Has one entry, which takes a `Calculation` that has an `end`. It is for sm_70, in the form of the compiler's PTX.
extern const char* const calculator_ptx;
inline constexpr const char* calculator_entry = "ferry_calculator";

} // namespace ferry::runtime
