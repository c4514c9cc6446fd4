// What the host finds out by reading an array of indices. It reads a large one on all cores.
#pragma once

#include "core/range_set.hpp"
#include "prover/linear.hpp"

#include <ferry/abi/runtime.hpp>

namespace ferry::runtime {

/// Returns the least and the greatest of the integers of that width at every `stride` bytes, read as signed.
prover::Interval range_of_numbers(HostRange host, std::size_t stride, unsigned bits);

/// See `ferry_v1_check_scatter`.
void check_scatter(const abi::ScatterList& list, abi::Place place);

} // namespace ferry::runtime
