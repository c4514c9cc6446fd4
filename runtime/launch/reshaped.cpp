#include "launch/reshaped.hpp"

#include "core/process.hpp"
#include "core/settings.hpp"
#include "core/traffic.hpp"

namespace ferry::runtime {

std::optional<Reshaped> choose_reshaped(Device& device, BoundKernel& kernel, const abi::Domain& domain,
                                        std::span<const std::uint64_t> block, abi::Assumptions known) {
  const abi::Plan& plan = *kernel.plan;
  if (!plan.variants.front().reshapes())
    return std::nullopt;
  const std::optional<std::uint32_t> seed = immortal<Settings>().schedule_seed;
  std::optional<std::mt19937> dice;
  if (seed)
    dice.emplace(*seed + (65'537 * counters().launches));
  const Circumstances given{.plan = plan,
                            .domain = domain,
                            .block = block,
                            .processors = device.backend().processors(),
                            .allows_phases = plan.block_size <= device.backend().traits().max_block_bytes,
                            .dice = dice ? &*dice : nullptr};

  const auto count = static_cast<std::size_t>(std::ranges::count_if(plan.variants, &abi::Variant::reshapes));
  const std::size_t first = dice ? (*dice)() % count : 0;
  for (std::size_t k = 0; k < count; ++k) {
    const abi::Variant& variant = plan.variants[(first + k) % count];
    const auto max_threads = [&] { return device.kernels().load(kernel, variant).max_threads; };
    if (variant.is_allowed_by(known))
      if (const std::optional<Arrangement> made = arrange(variant, given, std::cref(max_threads)))
        return Reshaped{.variant = variant, .arrangement = *made};
  }
  return std::nullopt;
}

const Geometry& lead_up_to_last_phase(Device& device, BoundKernel& kernel, const Reshaped& chosen,
                                      ArgumentBlock& block) {
  const abi::Schedule& schedule = chosen.variant.schedule;
  const Arrangement& made = chosen.arrangement;
  trace_schedule(chosen.variant, *kernel.site, made.layout.geometry.blocks(), made.layout.geometry.threads(),
                 1U << made.layout.lanes_log2, made.splits);
  const auto enter = [&](std::uint32_t phase) -> const Geometry& {
    const Layout& layout = phase != 0 && phase == schedule.phases ? made.last : made.layout;
    block.store_schedule(schedule, made.domain,
                         {layout.lanes_log2, layout.abreast_log2, made.splits, phase, made.lead});
    return layout.geometry;
  };
  if (made.splits == 1)
    return enter(0);
  const std::uint32_t last = schedule.phases - (schedule.needs_last_phase ? 0 : 1);
  for (std::uint32_t phase = 1; phase < last; ++phase)
    device.queue().launch_ahead({device.kernels().load(kernel, chosen.variant), made.domain, *kernel.plan, enter(phase),
                                 block.words, false, /*may_be_held=*/true},
                                kernel);
  return enter(last);
}

} // namespace ferry::runtime
