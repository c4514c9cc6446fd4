#include "launch/variant.hpp"

#include "core/traffic.hpp"
#include "launch/shape.hpp"

#include <cstring>

namespace ferry::runtime {

std::optional<VariantChoice> cheapest_variant(const abi::Plan& plan, const abi::Domain& domain, abi::Assumptions known,
                                              const std::function<std::uint32_t(const abi::Variant&)>& max_threads,
                                              std::uint32_t processors) {
  std::optional<VariantChoice> best;
  for (const abi::Variant& variant : plan.variants) {
    if ((best && best->variant.cost <= variant.cost) || !variant.is_allowed_by(known) || variant.reshapes())
      continue;
    Geometry geometry = choose_geometry(domain, plan.indices.size(), plan, variant.indices_per_thread, {processors});
    if (!geometry.covers && variant.mapping == abi::Mapping::grid_cover)
      continue;
    const std::uint32_t most = max_threads(variant);
    if (most != 0 && most < max_block_threads && variant.mapping != abi::Mapping::grid_cover)
      geometry = choose_geometry(domain, plan.indices.size(), plan, variant.indices_per_thread,
                                 {.processors = processors, .most_threads = most});
    if (geometry.threads() <= most)
      best.emplace(variant, geometry);
  }
  return best;
}

std::optional<VariantChoice> find_variant(Device& device, BoundKernel& kernel, const abi::Domain& domain,
                                          abi::Assumptions known) {
  BoundKernel::Choice& latest = kernel.latest_choice;
  if (latest.variant != nullptr && latest.known == known && std::memcmp(&latest.domain, &domain, sizeof domain) == 0)
    return VariantChoice{*latest.variant, latest.geometry};
  const auto max_threads = [&](const abi::Variant& variant) {
    return device.kernels().load(kernel, variant).max_threads;
  };
  const std::optional<VariantChoice> choice =
      cheapest_variant(*kernel.plan, domain, known, std::cref(max_threads), device.backend().processors());
  if (choice)
    latest = {.domain = domain, .known = known, .variant = &choice->variant, .geometry = choice->geometry};
  return choice;
}

VariantChoice choose_variant(Device& device, BoundKernel& kernel, const abi::Domain& domain, abi::Assumptions known) {
  if (const std::optional<VariantChoice> choice = find_variant(device, kernel, domain, known))
    return *choice;
  const abi::Variant& general = kernel.plan->variants.back();
  fail(location(*kernel.site), ": kernel '", kernel.plan->name,
       "' needs so many registers, or the device is so small, that a block takes at most ",
       device.kernels().load(kernel, general).max_threads, " threads, not ",
       choose_geometry(domain, kernel.plan->indices.size(), *kernel.plan, general.indices_per_thread).threads());
}

} // namespace ferry::runtime
