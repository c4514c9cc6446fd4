// Decides how a launch can keep the order of the thread's `StreamScope`.
#pragma once

#include "devices/stream_scope.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

struct ScopeUse {
  InStreamOrder::Needs needs = InStreamOrder::Needs::host;
  bool has_lent = false;
  std::string obstacle; ///< Why it needs the host.
};

/// Outside a scope it looks at nothing.
ScopeUse use_in_scope(const Device& device, std::span<const ReachedLeaf> leaves, const abi::CallSite& site);
ScopeUse use_in_scope(const Device& device, const BoundKernel& kernel, const Reach& reach);

} // namespace ferry::runtime
