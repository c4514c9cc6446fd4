#pragma once

#include "prover/knowledge.hpp"

namespace ferry::prover {

/// The bytes that one access of the summary touches, for every index.
struct Footprint {
  Form offset, size;
  Interval span; ///< Of all its bytes.
  Excerpt known; ///< It covers the indices too.
};

/// Whether two different indices may touch a common byte, one through each footprint. They may be the same one.
bool may_collide(const Footprint& a, const Footprint& b, std::size_t rank);

} // namespace ferry::prover
