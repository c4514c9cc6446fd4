// Finds the rows that a `preload` keeps on a device.
#pragma once

#include "launch/reach.hpp"
#include "memory/atlas.hpp"

namespace ferry::runtime {

struct StagedRows {
  const abi::Leaf* leaf;
  Atlas atlas;                   ///< The rows that nothing holds yet.
  std::vector<HostRange> shared; ///< Those that other handles hold, at least in part.
};

/// Returns the rows of each of the plan's levels, but for those in `flat`. Through a raw pointer, it takes the whole
/// array or heap block, and nothing if that is not known. The caller holds no lock.
std::vector<StagedRows> find_staged_rows(const abi::Plan& plan, const abi::Module& module, const Reach& reach,
                                         std::span<const LeafGroup> flat, LazyTransfers& lazy);

} // namespace ferry::runtime
