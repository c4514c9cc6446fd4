// How much of an array a launch is sure to overwrite.
#pragma once

#include "prover/usage.hpp"

#include <vector>

namespace ferry::prover {

/// The bytes that one write covers over the whole launch: `size` bytes at `start`, repeated along each axis.
struct Pattern {
  struct Axis {
    Wide stride, count;
    auto operator<=>(const Axis&) const = default;
  };

  std::vector<Axis> axes;
  Wide start, size;

  auto operator<=>(const Pattern&) const = default;
};

/// Tells `usage` of the runs that the patterns cover between them without a gap. It may miss some.
void add_covered(std::vector<Pattern> patterns, Usage& usage);

} // namespace ferry::prover
