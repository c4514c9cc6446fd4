#include "launch/row_aliases.hpp"

#include "core/failure.hpp"
#include "core/traffic.hpp"
#include "launch/argument_block.hpp"

namespace ferry::runtime {
namespace {

class RowAliasFinder {
public:
  RowAliasFinder(BoundKernel& kernel, std::span<const LevelUse> levels, Reach& reach)
      : kernel_(kernel), plan_(*kernel.plan), levels_(levels), reach_(reach) {}

  void run() {
    for (std::uint32_t writer = 0; writer < levels_.size(); ++writer) {
      if (!plan_.leaves[writer].written)
        continue;
      for (std::uint32_t other = 0; other < levels_.size(); ++other)
        if (other != writer && (is_level(writer) || is_level(other)))
          compare(writer, other);
      is_level(writer) ? check_values(writer) : check_followed(writer);
    }
    for (std::uint32_t leaf = 0; leaf < levels_.size(); ++leaf)
      if (const bool is_joined = is_aliased(leaf); is_level(leaf) && (is_joined || needs_rows_apart(leaf)))
        check_rows(levels_[leaf], is_joined);
  }

private:
  [[nodiscard]] bool is_level(std::uint32_t leaf) const { return levels_[leaf].leaf != nullptr; }
  [[nodiscard]] bool is_aliased(std::uint32_t leaf) const {
    return std::ranges::any_of(reach_.row_aliases,
                               [&](const RowAlias& known) { return known.leaf == leaf || known.level == leaf; });
  }

  [[nodiscard]] std::string spell(std::uint32_t leaf, std::uint32_t entry) const {
    return is_level(leaf) ? levels_[leaf].spell(entry, *kernel_.site)
                          : plan_.leaves[leaf].name.spell(kernel_.site->arguments);
  }

  [[noreturn]] void refuse(const std::string& other, const std::string& written, const char* way_out) const {
    fail(location(*kernel_.site), ": '", other, "' overlaps '", written, "', which kernel '", plan_.name,
         "' writes: ", way_out);
  }

  /// Atomic updates may share memory, unless the kernel also reads it in the plain way.
  [[nodiscard]] bool has_plain_access(std::uint32_t leaf) const {
    return std::ranges::any_of(plan_.summary.accesses, [&](const abi::Access& access) {
      return access.leaf == leaf && !is_atomic(access.kind) && !is_exempt(access.kind);
    });
  }
  [[nodiscard]] bool needs_rows_apart(std::uint32_t leaf) const {
    return !levels_[leaf].written.is_empty() && has_plain_access(leaf);
  }

  void check_rows(const LevelUse& level, bool takes_all) const {
    if (level.table().shape->is_in_linked)
      return;
    const Entries written = takes_all ? level.table().all() : level.written;
    const Entries used = takes_all ? written : level.used;
    const auto refuse_pair = [&](const LevelUse& holder, std::pair<std::uint32_t, std::uint32_t> pair) {
      refuse(holder.spell(pair.second, *kernel_.site), holder.spell(pair.first, *kernel_.site),
             "give each pointer memory of its own");
    };
    for (const auto& pair : level.table().aliases(used))
      if (written.has(pair.first) || written.has(pair.second))
        refuse_pair(level, pair);
    for (const LevelUse* above = level.parent; above != nullptr; above = above->parent)
      for (const auto& pair : above->table().aliases(above->used))
        refuse_pair(*above, pair);
  }

  [[nodiscard]] Side side_of(std::uint32_t leaf, bool writes, bool is_whole) const {
    const ReachedLeaf& reached = reach_.leaves[leaf];
    const abi::MemberUse& members = reached.leaf->members;
    const Pattern pattern{reached.origin, members.stride, writes ? members.changed : members.touched};
    const LevelUse& level = levels_[leaf];
    const HostRange part = writes ? reached.written : reached.part;
    if (!is_level(leaf))
      return {.flat = is_whole && part.size() != 0 ? reached.host : part, .pattern = pattern};
    if (is_whole)
      return {.table = &level.table(), .entries = level.table().all(), .pattern = pattern};
    return {.table = &level.table(),
            .entries = writes ? level.written : level.used,
            .in_row = level.in_row,
            .pattern = pattern};
  }

  [[nodiscard]] std::optional<std::pair<std::uint32_t, std::uint32_t>> meeting(const Side& first,
                                                                               const Side& second) const {
    constexpr std::size_t most_remembered = 256;
    auto& known = kernel_.levels->meetings;
    const std::pair key(first.key(), second.key());
    if (const auto found = known.find(key); found != known.end())
      return found->second;
    if (known.size() == most_remembered)
      known.clear();
    return known[key] = find_meeting(first, second);
  }

  /// If a flat array lies in one row, the prover can take it for a part of that.
  bool place_in_row(std::uint32_t leaf, std::uint32_t level_leaf, std::uint32_t entry) {
    const LevelUse& level = levels_[level_leaf];
    const Row& row = level.table().rows[entry];
    const ReachedLeaf& flat = reach_.leaves[leaf];
    if (is_level(leaf) || !level.is_at_top() || !level.table().bytes_of(row).contains(flat.part))
      return false;
    const prover::Wide shift =
        ((level.first_number() + entry) * level.pitch()) + static_cast<std::int64_t>(flat.origin - row.pointer);
    return join(leaf, level_leaf, static_cast<std::int64_t>(shift));
  }

  /// Each leaf may be in one level, which is not itself in another.
  bool join(std::uint32_t leaf, std::uint32_t level, std::int64_t shift) {
    for (const RowAlias& known : reach_.row_aliases)
      if (known.leaf == leaf || known.leaf == level || known.level == leaf)
        return known.leaf == leaf && known.level == level;
    reach_.row_aliases.push_back({.leaf = leaf, .level = level, .shift = shift});
    return true;
  }

  /// Returns whether the two are one level, and tells the prover so.
  bool join_levels(std::uint32_t first, std::uint32_t second) {
    if (!is_level(first) || !is_level(second) || &levels_[first].table() != &levels_[second].table())
      return false;
    const auto lowest = static_cast<std::uint32_t>(
        std::ranges::find_if(
            levels_,
            [&](const LevelUse& some) { return some.leaf != nullptr && &some.table() == &levels_[first].table(); }) -
        levels_.begin());
    return std::ranges::all_of(std::array{first, second}, [&](std::uint32_t leaf) {
      const prover::Wide rows = levels_[lowest].first_number() - levels_[leaf].first_number();
      return leaf == lowest || join(leaf, lowest, static_cast<std::int64_t>(rows * levels_[leaf].pitch()));
    });
  }

  [[nodiscard]] bool are_only_updated(std::uint32_t first, std::uint32_t second) const {
    return is_level(first) && is_level(second) &&
           std::ranges::all_of(plan_.summary.accesses, [&](const abi::Access& access) {
             return (access.leaf != first && access.leaf != second) || is_atomic(access.kind);
           });
  }

  void compare(std::uint32_t writer, std::uint32_t other) {
    // The answer for all of the two lasts longer.
    const Side whole = side_of(writer, true, true);
    const Side whole_other = side_of(other, false, true);
    if (!whole.hull().overlaps(whole_other.hull()) || join_levels(writer, other) || !meeting(whole, whole_other))
      return;
    const auto found = meeting(side_of(writer, true, false), side_of(other, false, false));
    if (found && !are_only_updated(writer, other) &&
        !(is_level(writer) ? place_in_row(other, writer, found->first) : place_in_row(writer, other, found->second)))
      refuse(spell(other, found->second), spell(writer, found->first),
             "write to a copy or to other members, or use std::atomic_ref");
  }

  /// A launch value is read once, before the launch.
  void check_values(std::uint32_t writer) {
    const LevelUse& level = levels_[writer];
    for (const abi::Value* value : kernel_.values.copied)
      if (const Side read{.flat = value->borrowed ? range_of(*value, reach_) : HostRange()};
          read.flat.overlaps(level.table().hull) && meeting(side_of(writer, true, true), read))
        if (const auto found = meeting(side_of(writer, true, false), read))
          refuse(value->name.spell(kernel_.site->arguments), spell(writer, found->first), "pass a copy of it");
  }

  /// So are the pointers that lead to a level.
  void check_followed(std::uint32_t writer) const {
    for (const LevelUse& level : levels_)
      for (const abi::RowSource& source :
           level.leaf != nullptr ? std::span(level.leaf->level.sources) : std::span<const abi::RowSource>())
        if (source.leaf != abi::none && source.leaf != writer && !is_level(source.leaf)) {
          const ReachedLeaf& holder = reach_.leaves[source.leaf];
          if (holder.read.overlaps(reach_.leaves[writer].written) &&
              may_change_pointers(reach_.leaves[writer], holder.origin, source, *level.table().shape))
            refuse(spell(source.leaf, 0), spell(writer, 0), "the pointers that a kernel follows must stay as they are");
        }
  }

  BoundKernel& kernel_;
  const abi::Plan& plan_;
  std::span<const LevelUse> levels_;
  Reach& reach_;
};

} // namespace

void find_row_aliases(BoundKernel& kernel, std::span<const LevelUse> levels, Reach& reach) {
  RowAliasFinder(kernel, levels, reach).run();
}

bool may_change_pointers(const ReachedLeaf& writer, std::uintptr_t origin, const abi::RowSource& source,
                         const LevelShape& shape) {
  const abi::MemberUse& members = writer.leaf->members;
  return std::ranges::any_of(source.slots, [&](std::uint64_t slot) {
    const abi::Member pointers{.begin = slot,
                               .end = slot + std::max<std::uint64_t>(shape.container_size, sizeof(void*))};
    return may_meet(writer.written, {writer.origin, members.stride, members.changed},
                    {origin, source.stride, {&pointers, 1}});
  });
}

} // namespace ferry::runtime
