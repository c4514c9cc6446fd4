// The two sides that are timed: the plain loops with Ferry, and the experts' versions.
#pragma once

#include "loops/data.hpp"
#include "variant.hpp"

namespace loops {

/// Puts the arrays on the device, calls `use`, and brings `out` back.
void with_ferry(Loop loop, const Inputs& in, Outputs& out, const std::function<void(const Repeat&)>& use);

/// A tuned kernel or a library's call, with its data on the GPU.
struct Expert {
  std::string name; ///< Such as "CUDA: 32 lanes", which is its kind and its tuning.
  Repeat repeat;
  std::function<void(Outputs&)> compute; ///< Runs once, on a copy of these outputs, and brings that back.
};

/// Every candidate for this size. They move 16 bytes at a time, so there are none unless 4 divides each extent.
/// `out` gives only the lengths of the results.
std::vector<Expert> experts_for(Loop loop, const Inputs& in, const Outputs& out);

} // namespace loops
