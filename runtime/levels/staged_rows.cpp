#include "levels/staged_rows.hpp"

#include "host/blocks.hpp"
#include "host/pages.hpp"
#include "launch/parts.hpp"
#include "levels/lookup.hpp"
#include "memory/holdings.hpp"

namespace ferry::runtime {
namespace {

/// An object in the middle of a block may lie beside anything, such as the counts of a `shared_ptr`.
HostRange staged_for(const Table& table, const Row& row, const abi::Leaf& leaf) {
  if (row.is_empty() || leaf.level.rows == abi::Rows::containers)
    return table.bytes_of(row);
  const HostRange block = Blocks::starting_at(row.pointer);
  if (block.size() != 0 || table.shape->has_objects())
    return block;
  const HostRange array = known_array_around(row.pointer);
  return !leaf.written || is_accessible(array, true) ? array : HostRange();
}

/// The pieces go in the order of their first rows, so that regular rows lie as a flat array's would.
StagedRows gather_rows(const Table& table, const abi::Leaf& leaf, const auto& is_taken) {
  std::vector<HostRange> ranges;
  for (const Row& row : table.rows)
    if (const HostRange own = staged_for(table, row, leaf); own.size() != 0)
      ranges.push_back(own);
  StagedRows found{.leaf = &leaf};
  std::erase_if(ranges, [&](HostRange own) {
    if (is_taken(own))
      return true;
    if (!immortal<Holdings>().overlaps(own))
      return false;
    found.shared.push_back(own);
    return true;
  });
  found.atlas = Atlas::of(ranges, leaf.alignment);
  return found;
}

} // namespace

std::vector<StagedRows> find_staged_rows(const abi::Plan& plan, const abi::Module& module, const Reach& reach,
                                         std::span<const LeafGroup> flat, LazyTransfers& lazy) {
  std::vector<StagedRows> all;
  const auto is_taken = [&](HostRange own) {
    return std::ranges::any_of(flat, [&](const LeafGroup& group) { return group.host.overlaps(own); }) ||
           std::ranges::any_of(all, [&](const StagedRows& rows) { return rows.atlas.meets(own, nullptr); });
  };
  for (const Component& component : find_components(plan, module)) {
    RowReader reader(lazy);
    std::vector<Root> roots;
    for (const abi::RowSource* source : component.sources)
      if (source->leaf == abi::none) {
        roots.push_back(pointer_root(*source, reach, reader));
      } else {
        const ReachedLeaf& array = reach.leaves[source->leaf];
        const std::uintptr_t first = array.host.begin + ((array.origin - array.host.begin) % source->stride);
        const std::uint64_t count = array.part.size() != 0 ? (array.host.end - first) / source->stride : 0;
        roots.push_back({.elements = {.begin = first, .end = first + (count * source->stride)}});
      }
    const Blueprint* blueprint = component.blueprint;
    const Scan scan(blueprint->undivided != nullptr ? *blueprint->undivided : *blueprint, std::move(roots), {}, reader);
    for (std::size_t level = 0; level < scan.tables.size(); ++level)
      all.push_back(gather_rows(scan.tables[level], plan.leaves[component.leaves[level]], is_taken));
  }
  return all;
}

} // namespace ferry::runtime
