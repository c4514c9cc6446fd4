// Finds the structure that a launch needs: one that the shelf has, if the host has changed none of its pointers.
#pragma once

#include "launch/reach.hpp"
#include "levels/scattered.hpp"

namespace ferry::runtime {

struct FoundStructure {
  std::shared_ptr<Structure> structure;
  std::shared_ptr<Structure> older; ///< The shelf's, if this one takes its place.
};

/// The caller holds no lock. The parts of the flat leaves must say which of their elements the call follows. It
/// adds the structure to those that the call has found so far, which it may share with them.
void find_structure(const Component& component, const Blueprint& blueprint, std::span<const Subscripts> used,
                    const Reach& reach, Device& device, LazyTransfers& lazy, Label label,
                    std::pmr::vector<FoundStructure>& so_far);

/// The root for a source that lies in a host object.
Root pointer_root(const abi::RowSource& source, const Reach& reach, RowReader& reader);

} // namespace ferry::runtime
