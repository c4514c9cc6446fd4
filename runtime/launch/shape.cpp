#include "launch/shape.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ferry::runtime {
namespace {

// These limits are by axis, x first. They hold on every GPU, and are asked of the CPU devices too so that programs stay
// portable.
constexpr std::array<std::int64_t, abi::max_rank> max_block = {1024, 1024, 64};
constexpr std::int64_t max_blocks_across = 65'535;
/// Keeps a thread's position along x within 32 bits.
constexpr std::int64_t max_threads_along = std::int64_t{1} << 31;
/// Leaves room for a thread to go past the end without overflow.
constexpr std::int64_t max_indices_along = std::int64_t{1} << 62;

void check_choices(const abi::Domain& domain, std::size_t rank, const abi::CallSite& site) {
  std::uint64_t threads = 1;
  for (std::size_t d = 0; d < rank; ++d) {
    const std::size_t axis = rank - 1 - d;
    const std::int64_t block = domain.block[d];
    threads *= static_cast<std::uint64_t>(std::clamp<std::int64_t>(block, 1, max_block_threads));
    if (block < 0 || block > max_block.at(axis) || threads > max_block_threads)
      fail(location(site), ": a block takes 1 to ", max_block_threads, " threads, at most ", max_block[2],
           " of them in the first of three dimensions");
    const std::int64_t most = axis == 0 ? max_threads_along / max_block_threads : max_blocks_across;
    if (domain.grid[d] < 0 || domain.grid[d] > most)
      fail(location(site), ": a grid takes 1 to ", most, " blocks in dimension ", d + 1);
  }
}

/// A reduction's blocks should all run at once, and equally many on each processor. More of them keep more loads in
/// flight, but a short launch does not make up for combining their results.
/// With several dimensions, the blocks cannot be dealt out so evenly, and a long launch does better with many.
std::uint64_t blocks_for_batches(double indices, bool may_be_many, std::uint32_t processors) {
  constexpr double long_launch = 1 << 23;
  if (may_be_many && indices >= long_launch)
    return std::uint64_t{2} * ample_blocks;
  return std::min(processors * (indices < long_launch ? 4 : 6), ample_blocks);
}

void check_range(std::int64_t begin, std::int64_t end, const abi::CallSite& site) {
  if (begin == abi::unrepresentable || end == abi::unrepresentable ||
      (end > begin && static_cast<std::uint64_t>(end) - begin > max_indices_along))
    fail(location(site), ": the shape has too many indices; an unsigned number such as 'size() - 1' may have wrapped");
  if (end < begin && begin == 0)
    fail(location(site), ": the shape has a negative count, ", end);
  if (end < begin)
    fail(location(site), ": the shape has a reversed range, from ", begin, " to ", end);
}

/// Calls `visit(begin, end, type)` for each dimension that the user has given.
void for_each_dimension(const abi::Domain& domain, const abi::Plan& plan, const auto& visit) {
  for (std::size_t d = 0; d < plan.folded.size(); ++d) {
    const auto& all = static_cast<const abi::FoldedDomain&>(domain);
    visit(all.folded_begin[d], all.folded_end[d], plan.folded[d]);
  }
  for (std::size_t d = plan.folded.empty() ? 0 : 1; d < plan.indices.size(); ++d)
    visit(domain.begin[d], domain.end[d], plan.indices[d]);
}

} // namespace

bool check_shape(const abi::Domain& domain, const abi::Plan& plan, const abi::CallSite& site) {
  bool is_empty = false;
  for_each_dimension(domain, plan, [&](std::int64_t begin, std::int64_t end, const abi::IndexType& /*type*/) {
    check_range(begin, end, site);
    is_empty = is_empty || begin == end;
  });
  check_choices(domain, plan.indices.size(), site);
  if (is_empty)
    return false;

  std::size_t seen = 0;
  std::uint32_t together = 1;
  for_each_dimension(domain, plan, [&](std::int64_t begin, std::int64_t end, const abi::IndexType& type) {
    if (seen++ < plan.folded.size() && __builtin_mul_overflow(together, end - begin, &together))
      fail(location(site), ": the shape's first ", plan.folded.size(), " dimensions have more than ", UINT32_MAX,
           " indices together");
    for (const std::int64_t index : {begin, end - 1})
      if (index < type.min || index > type.max)
        fail(location(site), ": index ", index, " does not fit parameter ", plan.team.empty() ? seen : 1,
             " of kernel '", plan.name, "', which has type '", type.spelling, "'");
  });
  return true;
}

Ranges own_ranges(const abi::Domain& domain, const abi::Plan& plan) {
  Ranges ranges;
  for (std::size_t d = 0; d < plan.indices.size(); ++d)
    ranges.emplace_back(domain.begin[d], domain.end[d]);
  return ranges;
}

Ranges folded_ranges(const abi::Domain& domain, const abi::Plan& plan) {
  Ranges ranges;
  for_each_dimension(domain, plan, [&](std::int64_t begin, std::int64_t end, const abi::IndexType& /*type*/) {
    ranges.emplace_back(begin, end);
  });
  ranges.resize(plan.folded.size());
  return ranges;
}

abi::Domain with_members(abi::Domain domain, const abi::Plan& plan, const abi::CallSite& site) {
  for (std::size_t d = 0; d < plan.team.size(); ++d) {
    if (domain.block[d] != 0)
      fail(location(site), ": kernel '", plan.name, "' takes a team, whose sizes are those of the block");
    domain.block[d] = plan.team[d];
    domain.begin[d] *= plan.team[d];
    domain.end[d] *= plan.team[d];
  }
  return domain;
}

Geometry choose_geometry(const abi::Domain& domain, std::size_t rank, const abi::Plan& plan,
                         std::uint32_t indices_per_thread, GridTraits traits) {
  // A block of a reduction lives until its slowest warp ends. Where the indices are too heavy for batches, more and
  // smaller blocks keep the GPU full, provided that their partial results are quick to combine.
  constexpr std::uint64_t small_partial = 64;
  const bool is_quick_to_combine = plan.partial_bytes != 0 && plan.partial_bytes <= small_partial;
  const bool is_heavy_reduction = is_quick_to_combine && indices_per_thread == 1;
  const std::uint64_t usual_threads = std::min(
      is_heavy_reduction && traits.most_threads < max_block_threads ? 64U : 256U, std::bit_floor(traits.most_threads));
  constexpr std::uint64_t usual_row = 64; // Leaves a stencil's block some rows to share.
  std::array<std::uint64_t, abi::max_rank> length = {1, 1, 1};
  double indices = 1;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    length[axis] = domain.end[rank - 1 - axis] - domain.begin[rank - 1 - axis];
    indices *= static_cast<double>(length[axis]);
  }

  // A thread takes several indices only if that leaves enough threads to keep a large GPU busy.
  constexpr double enough_threads = 65'536;
  const std::uint64_t several = indices_per_thread;
  std::uint64_t max_blocks = UINT64_MAX;
  constexpr double rounds = 8;
  constexpr double most_reducing_threads = 1 << 21;
  if (is_heavy_reduction)
    max_blocks = std::max<std::uint64_t>(
        static_cast<std::uint64_t>(std::min(indices / rounds, most_reducing_threads)) / usual_threads, ample_blocks);
  else if (plan.partial_bytes != 0)
    max_blocks =
        several > 1 ? blocks_for_batches(indices, is_quick_to_combine && rank > 1, traits.processors) : ample_blocks;
  else if (std::uint64_t& slowest = length[rank - 1]; indices >= enough_threads * static_cast<double>(several) &&
                                                      slowest >= 4 * several && slowest < max_threads_along)
    slowest = (slowest + several - 1) / several;

  const auto fit = [&](std::size_t axis, std::uint64_t most) {
    return static_cast<std::uint32_t>(std::min(std::bit_ceil(length[axis]), most));
  };
  Geometry geometry;
  auto& block = geometry.block;
  block[0] = fit(0, rank == 1 ? usual_threads : std::min(usual_row, usual_threads));
  if (rank > 1) {
    block[1] = fit(1, usual_threads / block[0]);
    block[2] = fit(2, std::min<std::uint64_t>(usual_threads / block[0] / block[1], max_block[2]));
    block[0] = fit(0, usual_threads / block[1] / block[2]);
  }

  // A thread of a reduction can take batches only if the grid covers all axes but the slowest.
  double across = 1;
  for (std::size_t axis = 0; axis + 1 < rank; ++axis)
    across *= std::ceil(static_cast<double>(length[axis]) / block[axis]);
  if (is_quick_to_combine && across * usual_threads <= most_reducing_threads)
    max_blocks = std::max(max_blocks, static_cast<std::uint64_t>(across));

  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::size_t d = rank - 1 - axis;
    if (domain.block[d] != 0)
      block[axis] = static_cast<std::uint32_t>(domain.block[d]);
    const std::uint64_t needed = (length[axis] + block[axis] - 1) / block[axis];
    if (traits.goes_on_along_z && rank == 2 && axis == 1 && needed > max_blocks_across && plan.partial_bytes == 0) {
      geometry.grid[2] = (needed + max_blocks_across - 1) / max_blocks_across;
      geometry.grid[1] = (needed + geometry.grid[2] - 1) / geometry.grid[2];
      break;
    }
    const std::uint64_t most = axis == 0 ? (max_threads_along - 1) / block[0] : max_blocks_across;
    geometry.grid[axis] =
        static_cast<std::uint32_t>(domain.grid[d] != 0 ? domain.grid[d] : std::min({needed, most, max_blocks}));
    max_blocks = std::max<std::uint64_t>(max_blocks / geometry.grid[axis], 1);
    geometry.covers = geometry.covers && geometry.grid[axis] >= needed;
  }
  return geometry;
}

} // namespace ferry::runtime
