#pragma once

#include "prover/evaluator.hpp"

namespace ferry::prover {

/// The bytes that one access of the summary touches, for every index.
struct Footprint {
  Form offset, size;
  Interval span; ///< Of all its bytes.
  Excerpt known; ///< It covers the indices too.
};

/// Under what the evaluator has assumed.
Footprint footprint_of(const abi::Access& access, Evaluator& evaluator);

/// Whether two different indices may touch a common byte, one through each footprint. They may be the same one.
bool may_collide(const Footprint& a, const Footprint& b, std::size_t rank);
/// The same, thoroughly, for the cases of two accesses, or of one twice.
bool may_collide(std::span<const Footprint> ones, std::span<const Footprint> others, std::size_t rank,
                 std::int64_t& steps_left);

} // namespace ferry::prover
