// Checks a launch's shape, and lays it on a GPU's grid.
#pragma once

#include "devices/backend.hpp"
#include "devices/messages.hpp"

namespace ferry::runtime {

/// Fails on a shape that makes no sense, or that the kernel's index types cannot hold. Returns whether it has any
/// index.
bool check_shape(const abi::Domain& domain, const abi::Plan& plan, const abi::CallSite& site);

Ranges own_ranges(const abi::Domain& domain, const abi::Plan& plan);
Ranges folded_ranges(const abi::Domain& domain, const abi::Plan& plan);

/// The shape of a kernel that takes a team counts teams. This returns the shape that counts their members instead, and
/// leaves the shape of any other kernel as it is.
abi::Domain with_members(abi::Domain domain, const abi::Plan& plan, const abi::CallSite& site);

struct GridTraits {
  std::uint32_t processors = usual_processors;
  std::uint32_t most_threads = max_block_threads; ///< Of a block. It is less if a thread needs many registers.
  bool goes_on_along_z = false; ///< With two dimensions, the kernel numbers its rows of blocks through y and z.
};

/// Chooses the blocks and the grid for a shape that has passed `check_shape` and is not empty.
Geometry choose_geometry(const abi::Domain& domain, std::size_t rank, const abi::Plan& plan,
                         std::uint32_t indices_per_thread, GridTraits traits = {});

} // namespace ferry::runtime
