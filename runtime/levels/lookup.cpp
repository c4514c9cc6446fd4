#include "levels/lookup.hpp"

#include "levels/overlaps.hpp"
#include "memory/lazy_transfers.hpp"

namespace ferry::runtime {
namespace {

/// What a call needs of one root, and what else of it is there.
struct WantedRoot {
  Root needed;
  HostRange array;
  std::uint64_t stride = 0;
  bool may_be_stale = false;

  [[nodiscard]] bool is_in_step(const Root& known) const {
    return known.elements.overlaps(needed.elements) && array.contains(known.elements) &&
           static_cast<std::int64_t>(known.elements.begin - needed.elements.begin) %
                   static_cast<std::int64_t>(stride) ==
               0;
  }
  [[nodiscard]] bool is_like(const Root& known) const { return known == needed || is_in_step(known); }
  [[nodiscard]] bool is_served_by(const Root& known) const { return known.elements.contains(needed.elements); }

  /// Launches that have once used more of an array tend to go on so.
  [[nodiscard]] Root with_margin() const {
    const HostRange part = needed.elements;
    if (part.size() == 0)
      return needed;
    const std::uint64_t margin = std::max(2 * part.size(), 16 * stride);
    return {.elements = {.begin = part.begin - (std::min(margin, part.begin - array.begin) / stride * stride),
                         .end = part.end + (std::min(margin, array.end - part.end) / stride * stride)}};
  }
};

WantedRoot wanted_root(const abi::RowSource& source, const Reach& reach, LazyTransfers& lazy) {
  if (source.leaf == abi::none) {
    RowReader reader(lazy);
    return {.needed = pointer_root(source, reach, reader)};
  }
  const ReachedLeaf& array = reach.leaves[source.leaf];
  if (array.read.size() == 0)
    return {};
  const Pattern pattern{.origin = array.origin, .stride = source.stride};
  const auto element_start = [&](std::uintptr_t address) { return address - place_in_element(address, pattern); };
  const HostRange elements{.begin = element_start(array.read.begin),
                           .end = element_start(array.read.end - 1) + source.stride};
  return {.needed = {.elements = elements},
          .array = array.host.hull(elements),
          .stride = source.stride,
          .may_be_stale = array.leaf->is_pointer};
}

bool is_unchanged(Structure& structure, Device& device, LazyTransfers& lazy) {
  std::vector<std::tuple<std::size_t, std::size_t, HostRange>> changes;
  {
    const auto lock = lazy.acquire();
    const Shelf& shelf = lazy.shelf_for(device);
    if (structure.is_lost() ||
        !std::ranges::all_of(structure.homes, [&](const Homes& own) { return own.are_valid(shelf); }))
      return false;
    // Those of the roots come first, since other changes may be in memory that they no longer lead to.
    for (std::size_t holder = structure.watches.size(); holder-- > 0;) {
      Watch& watch = structure.watches[holder];
      if (!watch.is_intact())
        lazy.note_obstacle(watch.atlas().hull(), abi::Touch::write);
      for (const auto& [range, part] : watch.take_changes())
        changes.emplace_back(holder, range, part);
    }
  }
  if (changes.empty())
    return true;
  RowReader reader(lazy);
  bool agrees = false; // A new scan will meet any failure again.
  try_to([&] {
    agrees = std::ranges::all_of(changes, [&](const auto& change) {
      return structure.scan.agrees(std::get<0>(change), std::get<1>(change), std::get<2>(change), reader);
    });
  });
  if (const auto lock = lazy.acquire(); !agrees && !structure.watches.empty())
    structure.watches.front().lose(); // The launch may yet fail, and leave it on the shelf.
  return agrees;
}

} // namespace

Root pointer_root(const abi::RowSource& source, const Reach& reach, RowReader& reader) {
  const ReachedObject& holder = reach.objects[source.object];
  const std::uintptr_t slot = holder.host.begin + source.slots.front();
  const bool is_there = holder.exists && reader.prepare({.begin = slot, .end = slot + sizeof slot});
  return {.pointer = is_there ? pointer_at(slot) : 0};
}

void find_structure(const Component& component, const Blueprint& blueprint, std::span<const Subscripts> used,
                    const Reach& reach, Device& device, LazyTransfers& lazy, Label label,
                    std::pmr::vector<FoundStructure>& so_far) {
  std::pmr::vector<WantedRoot> wanted(reach.leaves.get_allocator());
  for (const abi::RowSource* source : component.sources)
    wanted.push_back(wanted_root(*source, reach, lazy));

  const auto is_like = [&](const std::shared_ptr<Structure>& known) {
    return known->scan.blueprint == &blueprint && std::ranges::equal(wanted, known->scan.roots, &WantedRoot::is_like);
  };
  const auto own = std::ranges::find_if(so_far, is_like, &FoundStructure::structure);
  FoundStructure found = own != so_far.end() ? *own : FoundStructure();
  if (const auto lock = lazy.acquire(); !found.structure) {
    Scattered& scattered = lazy.shelf_for(device).scattered;
    auto& structures = scattered.structures;
    if (const auto kept = std::ranges::find_if(scattered.parked, is_like);
        kept != scattered.parked.end() && (*kept)->is_still_staged()) {
      for (const Watch& watch : (*kept)->watches)
        lazy.note_obstacle(watch.atlas().hull(), abi::Touch::write);
      structures.splice(structures.begin(), scattered.parked, kept);
    }
    if (const auto known = std::ranges::find_if(structures, is_like); known != structures.end()) {
      found.structure = *known;
      structures.splice(structures.begin(), structures, known);
    }
  }
  const std::shared_ptr<Structure> older = found.structure;
  const bool serves = older && std::ranges::equal(wanted, older->scan.roots, &WantedRoot::is_served_by);
  const auto suits = [](const Table& table, Subscripts some) { return !table.is_read_against(some); };
  if (serves && (own != so_far.end() ||
                 (std::ranges::equal(older->scan.tables, used, suits) && is_unchanged(*older, device, lazy))))
    return so_far.push_back(std::move(found));

  // A launch counts as using all the function pointers that it has a table for.
  const bool has_functions = std::ranges::any_of(
      blueprint.levels, [](const LevelShape& shape) { return shape.level.rows == abi::Rows::functions; });
  std::vector<Root> roots;
  for (const WantedRoot& root : wanted) {
    // Other threads may be changing the elements that the launch does not use. And a raw pointer's array may end in
    // stale ones, whose deeper rows a launch could not tell from its own.
    const bool is_exact = !older || has_functions || serves || lazy.others_may_write() ||
                          (root.may_be_stale && blueprint.levels.size() > 1);
    roots.push_back(is_exact ? root.needed : root.with_margin());
    if (older && root.needed.elements.size() != 0)
      roots.back().elements = roots.back().elements.hull(older->scan.roots[roots.size() - 1].elements);
  }
  RowReader reader(lazy);
  found.older = found.older ? found.older : older;
  const Profile::Timer timer(Profile::Kind::proof, "tables", *label.site);
  if (const std::optional<Failure> failure =
          try_to([&] { found.structure = std::make_shared<Structure>(blueprint, std::move(roots), used, reader); }))
    fail(location(*label.site), ": '", label.spell(), "' cannot move to a device: ", failure->reason());
  for (FoundStructure& earlier : so_far)
    if (earlier.structure == older)
      earlier = found;
  so_far.push_back(std::move(found));
}

} // namespace ferry::runtime
