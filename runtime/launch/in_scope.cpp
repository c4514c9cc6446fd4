#include "launch/in_scope.hpp"

#include "memory/holdings.hpp"

namespace ferry::runtime {

ScopeUse use_in_scope(const Device& device, std::span<const ReachedLeaf> leaves, const abi::CallSite& site) {
  ScopeUse use;
  if (scope_for(device) == nullptr) [[likely]]
    return use;
  use.needs = InStreamOrder::Needs::lent_memory;
  for (const ReachedLeaf& reached : leaves) {
    if (reached.part.size() == 0)
      continue;
    const std::optional<HeldArray::Kind> kind = immortal<Holdings>().kind_at(reached.part);
    if (!kind)
      return {.obstacle = text(location(site), ": '", reached.leaf->name.spell(site.arguments),
                               "' is the host's, and is not lent, staged or in a Buffer, so it needs a copy")};
    const bool is_lent = *kind >= HeldArray::Kind::lent_read_only;
    use.has_lent |= is_lent;
    if (!is_lent)
      use.needs = InStreamOrder::Needs::device_memory;
  }
  return use;
}

ScopeUse use_in_scope(const Device& device, const BoundKernel& kernel, const Reach& reach) {
  const abi::Plan& plan = *kernel.plan;
  if (scope_for(device) == nullptr || (plan.formats.empty() && !plan.has_levels())) [[likely]]
    return use_in_scope(device, reach.leaves, *kernel.site);
  return {.obstacle = text(location(*kernel.site), ": kernel '", plan.name, "' needs the host to ",
                           plan.has_levels() ? "follow the pointers in its arrays" : "print")};
}

} // namespace ferry::runtime
