// Decides whether two accesses of a kernel can touch the same byte from different indices.
#pragma once

#include "prover/evaluator.hpp"

namespace ferry::prover {

/// The bytes that one access of the summary touches, for every index.
struct Footprint {
  Form offset, size;
  Interval span; ///< The least and the greatest byte that it may touch.
  Excerpt known; ///< What is known of the variables in it, and of the indices.
};

/// Returns the access's footprint under what the evaluator has assumed so far, from the origin of its first alias.
Footprint footprint_of(const abi::Access& access, Evaluator& evaluator);

/// Whether two different indices may touch a common byte, one through each footprint. The two footprints may be the
/// same one.
bool may_collide(const Footprint& a, const Footprint& b, const Evaluator& evaluator);
/// Asks the same of each pair of cases of two accesses, with a search that is slower and sees more.
bool may_collide(std::span<const Footprint> ones, std::span<const Footprint> others, const Evaluator& evaluator,
                 std::int64_t& effort_left);

} // namespace ferry::prover
