// The loops' sizes and inputs.
#pragma once

#include "loops/data.hpp"

#include <span>
#include <string_view>

namespace loops {

/// How the host runs a loop to learn its results.
enum class Reference : unsigned char {
  serial,   ///< Every index, in order.
  threaded, ///< Every index, on all cores.
  sampled,  ///< A few indices of each dimension, because all of them would take minutes.
};

struct Problem {
  std::string_view name;
  Loop loop;
  Reference reference; ///< At the sizes that are timed. The small one is always run serially.
  Size square, skewed, small;
};

std::span<const Problem> problems();

/// Fills `in`, and gives `out` its lengths. Both keep their storage, since fresh pages are slow to come by.
void generate(Loop loop, Size size, Inputs& in, Outputs& out);

} // namespace loops
