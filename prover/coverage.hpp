// How much of an array a launch is sure to overwrite.
#pragma once

#include "prover/linear.hpp"

#include <vector>

namespace ferry::prover {

/// `size` bytes at `start`, repeated along each of some axes.
struct Pattern {
  struct Axis {
    Wide stride, count;
    auto operator<=>(const Axis&) const = default;
  };

  std::vector<Axis> axes;
  Wide start, size;

  auto operator<=>(const Pattern&) const = default;
};

/// How many bytes, from the first on, the patterns cover between them without a gap. It may say too few.
Wide covered_prefix(std::vector<Pattern> patterns);

} // namespace ferry::prover
