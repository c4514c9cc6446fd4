// Chooses which variant runs a launch as the kernel was written: the cheapest one whose condition holds.
#pragma once

#include "devices/device.hpp"

#include <functional>
#include <optional>

namespace ferry::runtime {

struct VariantChoice {
  const abi::Variant& variant;
  Geometry geometry;
};

/// `known` has the assumptions that are true of the launch. `max_threads` gives the size of a variant's largest block.
/// It may have to load the variant, so it is asked only about one that would otherwise be the best so far.
std::optional<VariantChoice> cheapest_variant(const abi::Plan& plan, const abi::Domain& domain, abi::Assumptions known,
                                              const std::function<std::uint32_t(const abi::Variant&)>& max_threads,
                                              std::uint32_t processors = usual_processors);

/// The same, for a kernel on a device whose lock the caller holds.
std::optional<VariantChoice> find_variant(Device& device, BoundKernel& kernel, const abi::Domain& domain,
                                          abi::Assumptions known);

/// Like `find_variant`, but fails if the launch asks for a block that is too large for every variant.
VariantChoice choose_variant(Device& device, BoundKernel& kernel, const abi::Domain& domain, abi::Assumptions known);

} // namespace ferry::runtime
