#include "launch/levels.hpp"

#include "host/class_names.hpp"
#include "launch/placement.hpp"
#include "launch/proof.hpp"
#include "launch/row_aliases.hpp"

#include <bit>

namespace ferry::runtime {
namespace {

constexpr std::uint64_t fact(abi::RowFact kind, abi::Column column = {}) {
  return static_cast<std::uint64_t>(kind) + static_cast<std::uint64_t>(column);
}

} // namespace

LaunchLevels::LaunchLevels(Device& device, BoundKernel& kernel, const abi::Domain& domain, Reach& reach,
                           ArgumentBlock& block, LazyTransfers& lazy)
    : device_(device), kernel_(kernel), reach_(reach), block_(block), lazy_(lazy),
      levels_(reach.leaves.size(), reach.leaves.get_allocator()), only_levels_(reach.leaves.get_allocator()),
      structures_(reach.leaves.get_allocator()), bases_(reach.leaves.get_allocator()) {
  survey(domain);
  find_structures();
  for (const abi::Value* value : kernel.values.of_levels)
    block.store(*value, number_for(*value));
}

/// Proves the launch as if rows had no bounds, and all lay at one place. That shows which pointers it follows, and what
/// it uses of any one row.
void LaunchLevels::survey(const abi::Domain& domain) {
  using enum abi::RowFact;
  for (const abi::Value* value : kernel_.values.of_levels) {
    std::int64_t number = 0;
    if (value->kind == abi::ValueKind::count || value->offset == fact(most, abi::Column::high) ||
        value->offset == fact(most, abi::Column::low))
      number = INT32_MAX;
    else if (value->offset == fact(least, abi::Column::low) || value->offset == fact(least, abi::Column::high))
      number = kernel_.plan->leaves[value->source].level.rows == abi::Rows::arrays ? INT32_MIN : 0;
    block_.store(*value, number);
  }
  BoundLevels& bound = *kernel_.levels;
  const Proof& proof = LaunchProver(kernel_, bound.surveys, bound.precedents, domain, reach_, block_, lazy_).prove();
  for (std::size_t leaf = 0; leaf < levels_.size(); ++leaf) {
    const prover::Usage::Run used = proof.usage[leaf].read.hull(proof.usage[leaf].written);
    const bool is_whole = kernel_.plan->leaves[leaf].level.rows == abi::Rows::objects && used.size() != 0;
    levels_[leaf].in_row = is_whole ? prover::Usage::Run::anywhere() : used;
  }
}

void LaunchLevels::find_structures() {
  const std::vector<Component>& components = kernel_.levels->components;
  const auto start_of = [&](const Component& component) {
    const std::uint32_t leaf = component.sources.front()->leaf;
    return leaf != abi::none ? reach_.leaves[leaf].host : HostRange();
  };
  for (const Component& component : components) {
    // If the launch reads and writes the same rows by two names, both must see them divided.
    const Blueprint* blueprint = component.blueprint;
    for (const Component& other : components)
      if (other.blueprint->undivided == blueprint && start_of(other).overlaps(start_of(component)))
        blueprint = other.blueprint;
    const Label label{.name = &kernel_.plan->leaves[component.leaves.front()].name, .site = kernel_.site};
    std::pmr::vector<Subscripts> used(reach_.leaves.get_allocator());
    for (const std::uint32_t leaf : component.leaves) {
      const auto size = static_cast<std::int64_t>(kernel_.plan->leaves[leaf].element_size);
      const prover::Usage::Run bytes =
          kernel_.plan->leaves[leaf].level.rows == abi::Rows::arrays ? levels_[leaf].in_row : prover::Usage::Run();
      used.push_back(bytes.size() == 0
                         ? Subscripts()
                         : Subscripts{.low = static_cast<std::int64_t>(prover::floor_div(bytes.begin, size)),
                                      .high = static_cast<std::int64_t>(prover::floor_div(bytes.end - 1, size)) + 1});
    }
    find_structure(component, *blueprint, used, reach_, device_, lazy_, label, structures_);
  }
  for (std::size_t k = 0; k < components.size(); ++k)
    take_structure(components[k], *structures_[k].structure);
}

void LaunchLevels::take_structure(const Component& component, Structure& structure) {
  for (std::size_t number = 0; number < component.leaves.size(); ++number) {
    LevelUse& level = *only_levels_.emplace_back(&levels_[component.leaves[number]]);
    level.leaf = &kernel_.plan->leaves[component.leaves[number]];
    level.structure = &structure;
    level.number = number;
    const Table& table = level.table();
    std::pmr::vector<std::int64_t>& bases = bases_.emplace_back(table.first_entries.begin(), table.first_entries.end());
    for (std::size_t k = 0; k < bases.size(); ++k) {
      const abi::RowSource& source = level.leaf->level.sources[k];
      const abi::RowSource& known = table.shape->level.sources[k];
      if (known.leaf != abi::none) {
        level.parent = table.shape->is_in_linked ? nullptr : &levels_[source.leaf];
      } else if (const HostRange elements = structure.scan.roots[known.object].elements; elements.size() != 0) {
        const auto bytes = static_cast<std::int64_t>(reach_.leaves[source.leaf].origin - elements.begin);
        bases[k] += bytes / static_cast<std::int64_t>(source.stride) * std::ssize(source.slots);
      }
    }
    level.bases = bases;
    if (table.bytes == 0 && level.in_row.size() != 0) { // The proof would find a fault, and not know its cause.
      level.used = table.all();
      check_targets(level);
    }
  }
}

std::optional<std::uint64_t> LaunchLevels::number_for(const abi::Value& value) const {
  using enum abi::RowFact;
  const LevelUse& level = levels_[value.source];
  const Table& table = level.table();
  if (value.kind == abi::ValueKind::count)
    return table.rows.size();
  switch (value.offset) {
  case fact(least, abi::Column::low):
    return table.least_low;
  case fact(most, abi::Column::low):
    return table.most_low;
  case fact(least, abi::Column::high):
    return table.least_high;
  case fact(most, abi::Column::high):
    return table.most_high;
  case fact(stride, abi::Column::first):
    return table.first_stride.value_or(0);
  case fact(pitch):
    return table.pitch();
  case fact(shift): {
    // A pointer may stray a little from its row, and come back.
    const std::uint64_t farthest =
        std::max<std::int64_t>({-std::int64_t{table.least_low}, table.most_high, 1}) * level.leaf->element_size;
    const unsigned room = abi::row_pointer_bits - std::bit_width(table.rows.size());
    if (std::cmp_greater(std::bit_width(farthest) + 1, room))
      fail(location(*kernel_.site), ": '", label_of(level).spell(),
           "' has too many rows, or too long ones, for kernel '", kernel_.plan->name,
           "' to keep pointers to them: split it");
    return room;
  }
  default:
    return value.offset >= fact(base) ? std::optional(level.bases[value.offset - fact(base)]) : std::nullopt;
  }
}

void LaunchLevels::check_targets(const LevelUse& level) const {
  const Table& table = level.table();
  const auto problem = std::ranges::lower_bound(table.problems, level.used.begin);
  if (problem == table.problems.end() || !level.used.has(*problem))
    return;
  const Row& row = table.rows[*problem];
  const std::string name = level.spell(*problem, *kernel_.site);
  const bool is_code = row.problem == Row::Problem::unknown_function;
  if (is_code && level.leaf->level.classes.front().size == 0)
    fail(location(*kernel_.site), ": kernel '", kernel_.plan->name, "' cannot call '", name,
         "': its target is no function whose address this file or a 'source=' file takes, with code that a kernel can "
         "run");
  if (row.problem == Row::Problem::unknown_extent)
    fail(location(*kernel_.site), ": Ferry cannot tell how much memory kernel '", kernel_.plan->name,
         "' reaches through the pointer '", name,
         "', which is not in an allocation or a variable that it knows of: keep a std::span instead");
  fail(location(*kernel_.site), ": kernel '", kernel_.plan->name, "' cannot make virtual calls on '", name,
       "', which is ",
       describe_class(is_code ? row.pointer : pointer_at(row.pointer + level.leaf->level.classes.front().table_offset)),
       ": define those functions in this file or in a 'source=' file, with "
       "code that a kernel can run");
}

bool LaunchLevels::check(const Proof& proof) {
  for (LevelUse* level : only_levels_) {
    const prover::Usage& usage = proof.usage[level - levels_.data()];
    level->used = level->leaf->level.rows == abi::Rows::functions ? level->table().all()
                                                                  : level->entries_in(usage.read.hull(usage.written));
    level->written = level->entries_in(usage.written);
    check_targets(*level);
    if (ReachedLeaf& reached = reach_.leaves[level - levels_.data()]; !proof.doubts.empty()) {
      const prover::Usage::Run all = level->extent();
      reached.marked = {.begin = std::max(usage.written.begin, all.begin), .end = std::min(usage.written.end, all.end)};
    }
  }
  find_row_aliases(kernel_, levels_, reach_);
  return !reach_.row_aliases.empty();
}

void LaunchLevels::leave_other_devices() {
  for (std::size_t leaf = 0; leaf < levels_.size(); ++leaf)
    if (ReachedLeaf& reached = reach_.leaves[leaf]; reached.leaf->is_only_followed)
      reached.part = reached.read = {};
  if (!lazy_.uses_other_devices(device_))
    return;
  for (const LevelUse* level : only_levels_) {
    const Table& table = level->table();
    const bool writes = !level->written.is_empty();
    if (!level->leaf->is_only_followed && table.bytes != 0 && lazy_.is_on_other_devices(device_, table.hull, writes))
      for (const Row& row : table.rows) // A home's range may take in any of them.
        if (!row.is_empty())
          lazy_.vacate_other_devices(device_, table.bytes_of(row), writes);
  }
}

/// A flat array that is not a part of one row gets its place first, so that the rows in it are found there.
void LaunchLevels::reserve_flat_arrays(Shelf& shelf) {
  for (const ReachedLeaf& reached : reach_.leaves) {
    const auto has_it = [&](const LevelUse* level) { return level->table().entry_around(reached.host).has_value(); };
    const auto is_near = [&](const LevelUse* level) { return level->table().hull.overlaps(reached.host); };
    if (reached.part.size() != 0 && std::ranges::any_of(only_levels_, is_near) &&
        std::ranges::none_of(only_levels_, has_it) && !immortal<Holdings>().overlaps(reached.part) &&
        shelf.scattered.pack_around(reached.part, reached.leaf->alignment).first == nullptr)
      shelf.place(reached.part, room_for(reached), reached.leaf->alignment,
                  {.name = &reached.leaf->name, .site = kernel_.site});
  }
}

void LaunchLevels::settle() {
  Shelf& shelf = lazy_.shelf_for(device_);
  for (const auto& [structure, older] : structures_)
    if (structure->watches.empty()) {
      shelf.scattered.adopt(structure, older);
      for (const Watch& watch : structure->watches)
        lazy_.note_obstacle(watch.atlas().hull(), abi::Touch::write);
      lazy_.has_other_threads(); // As for an upload.
    }

  const auto is_homeless = [&](const LevelUse* level) {
    return !level->leaf->is_only_followed && (!level->homes().are_assigned() || !level->homes().are_valid(shelf));
  };
  // Making room for one level may move another.
  for (bool is_first = true; is_first || std::ranges::any_of(only_levels_, is_homeless); is_first = false) {
    for (const LevelUse* level : only_levels_)
      if (is_homeless(level)) {
        const Freedom freedom = std::exchange(level->homes().is_new, false) ? Freedom::tidy : Freedom::frugal;
        level->homes().assign(level->table(), shelf, is_first ? freedom : Freedom::timid, label_of(*level));
        lazy_.note_obstacle(level->table().hull, abi::Touch::dispose);
      }
    reserve_flat_arrays(shelf);
  }
  shelf.scattered.drop_empty_packs();
  add_flat_homes();
}

/// Each home that is no pack becomes one more leaf of the launch.
void LaunchLevels::add_flat_homes() {
  for (const LevelUse* level : only_levels_) {
    lazy_.findings.has_shared_rows |= level->table().is_shared;
    for (const Home& home : level->leaf->is_only_followed ? std::span<const Home>() : level->homes().all())
      if (!home.pack)
        reach_.leaves.push_back({.leaf = level->leaf,
                                 .origin = home.range.begin,
                                 .host = home.range,
                                 .part = home.range,
                                 .read = home.range,
                                 .written = level->written.is_empty() ? HostRange() : home.range,
                                 .is_guessed = level->table().shape->may_be_stale});
  }
}

void LaunchLevels::add_pack_use(const LevelUse& level, const Home& home, const prover::Usage& usage) {
  const Table& table = level.table();
  const Homes& homes = level.homes();
  const bool is_dense =
      level.is_at_top() && homes.stride() == table.pitch() && table.most_low == 0 && table.least_low == 0 &&
      table.least_high == table.most_high && table.shape->tables.empty() && usage.read.size() == 0 &&
      usage.certain.contains(prover::Usage::Run::of((level.first_number() + level.written.begin) * level.pitch(),
                                                    (level.first_number() + level.written.end) * level.pitch()));
  reach_.packs.push_back({.pack = home.pack.get(),
                          .used = homes.range_of(table, home, level.used),
                          .written = homes.range_of(table, home, level.written),
                          .is_overwritten = is_dense,
                          .has_other_writers = table.is_shared || (table.shape->may_be_stale && !is_dense),
                          .label = label_of(level)});
}

abi::Assumptions LaunchLevels::take_addresses(const Proof& proof) {
  bool are_regular = true;
  const ReachedLeaf* next_flat = reach_.leaves.data() + levels_.size();
  std::pmr::vector<std::uintptr_t> addresses(reach_.leaves.get_allocator());
  for (const LevelUse* level : only_levels_) {
    const std::size_t leaf = level - levels_.data();
    if (!level->leaf->is_only_followed) {
      addresses.clear();
      for (const Home& home : level->homes().all())
        addresses.push_back(
            reinterpret_cast<std::uintptr_t>(home.pack ? home.pack->data() + home.range.begin : (next_flat++)->device));
      level->homes().set_addresses(level->table(), addresses);
      reach_.leaves[leaf].device = reinterpret_cast<std::byte*>(level->homes().base());
      for (const Home& home : level->homes().all())
        if (home.pack)
          add_pack_use(*level, home, proof.usage[leaf]);
    }
    if (level->leaf->members.changes_addresses && !level->written.is_empty())
      reach_.changed_rows.push_back(level->table().hull);
    are_regular &= !level->leaf->level.may_be_regular() || level->is_regular();
  }
  for (const abi::Value* value : kernel_.values.of_levels)
    block_.store(*value, placed_number_for(*value));
  return are_regular ? abi::rows_are_regular : abi::rows_are_ragged;
}

std::optional<std::uint64_t> LaunchLevels::placed_number_for(const abi::Value& value) const {
  const Homes& homes = levels_[value.source].homes();
  if (value.kind == abi::ValueKind::part_begin)
    return homes.whole().begin - homes.base();
  if (value.kind == abi::ValueKind::part_size)
    return homes.whole().size();
  const bool is_stride =
      value.kind == abi::ValueKind::row_fact && value.offset == fact(abi::RowFact::stride, abi::Column::start);
  return is_stride ? std::optional(homes.stride().value_or(0)) : std::nullopt;
}

void LaunchLevels::send() {
  for (const abi::Value* value : kernel_.values.of_levels)
    if (value->kind == abi::ValueKind::row_fact && value->offset < abi::column_count) {
      const LevelUse& level = levels_[value->source];
      const std::byte* column =
          level.homes().column(level.table(), static_cast<abi::Column>(value->offset), device_, label_of(level));
      block_.store(*value, reinterpret_cast<std::uintptr_t>(column));
    }
}

void note_changed_pointers(Shelf& shelf, const Reach& reach) {
  const auto may_change = [](const ReachedLeaf& writer, const Scan& scan, std::size_t holder) {
    if (const abi::MemberUse& members = writer.leaf->members; holder < scan.tables.size())
      return members.changes_addresses || members.stride != scan.tables[holder].shape->element_size;
    return std::ranges::any_of(scan.blueprint->levels, [&](const LevelShape& shape) {
      return std::ranges::any_of(shape.level.sources, [&](const abi::RowSource& source) {
        return scan.holder_of(source) == holder &&
               may_change_pointers(writer, scan.holders[holder].ranges.front().begin, source, shape);
      });
    });
  };
  for (const std::shared_ptr<Structure>& structure : shelf.scattered.structures)
    for (std::size_t holder = 0; holder < structure->watches.size(); ++holder) {
      Watch& watch = structure->watches[holder];
      for (const HostRange rows : reach.changed_rows)
        watch.vacate(rows, abi::Touch::write, true);
      for (const ReachedLeaf& writer : reach.leaves)
        if (!writer.leaf->is_level() && writer.written.overlaps(watch.atlas().hull()) &&
            may_change(writer, structure->scan, holder))
          watch.vacate(writer.written, abi::Touch::write, true);
    }
}

} // namespace ferry::runtime
