// The results that both sides must give, from the plain loops on the host.
#pragma once

#include "loops/problems.hpp"

namespace loops {

class Expected {
public:
  /// `out` gives only the lengths of the results.
  void compute(Loop loop, Reference reference, const Inputs& in, const Outputs& out);

  /// Whether `got`, which was poisoned before its loop ran, is right but for the order of its sums.
  [[nodiscard]] bool matches(const Outputs& got) const;

private:
  Outputs wanted_;
  bool is_sampled_ = false;
  int longest_sum_ = 0;
};

/// Gives every element a value that shows whether a loop has written it.
void poison(Outputs& out);

} // namespace loops
