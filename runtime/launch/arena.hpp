// Finds the memory for what a kernel's threads allocate.
#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

struct Arenas {
  std::uint64_t room = 0; ///< For each thread.
  Allocation all;         ///< It is empty if the variant runs as tasks, which bring their own.
};

/// Makes the grid smaller where its threads would need too much.
Arenas allocate_arenas(Device& device, const BoundKernel& kernel, const Proof& proof, const abi::Variant& variant,
                       Geometry& geometry);

} // namespace ferry::runtime
