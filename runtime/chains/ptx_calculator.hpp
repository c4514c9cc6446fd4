// The calculator for NVIDIA's GPUs: as a kernel of its own, or at the head of a chain's.
#pragma once

#include "devices/calculator.hpp"

#include <string>

namespace ferry::runtime {

inline constexpr const char* calculator_entry = "ferry_calculator";

/// Returns a module for sm_70, in the form of the compiler's. Its entry takes a `Calculation`, and runs in one thread.
std::string write_calculator();

/// Returns statements with which each block does a calculation like that one, whose bits it finds in the parameter at
/// `block`. So no store of the calculation may change what an earlier term has loaded or stored.
std::string write_calculation(const Calculation& terms, std::string_view block);

} // namespace ferry::runtime
