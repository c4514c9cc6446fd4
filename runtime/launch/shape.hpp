// Checks a launch's shape, and lays it on a GPU's grid.
#pragma once

#include "devices/backend.hpp"

namespace ferry::runtime {

/// Fails on a shape that makes no sense, or that the kernel's index types cannot hold. Returns whether it has any
/// index.
bool check_shape(const abi::Domain& domain, const abi::Plan& plan, const abi::CallSite& site);

/// The indices of the members, for a shape that counts teams. Any other stays as it is.
abi::Domain with_members(abi::Domain domain, const abi::Plan& plan, const abi::CallSite& site);

/// The shape has passed `check_shape`, and is not empty. A reduction's grid has at most `ample_blocks` unless the
/// shape asks for more.
Geometry choose_geometry(const abi::Domain& domain, const abi::Plan& plan, std::uint32_t indices_per_thread);

} // namespace ferry::runtime
