#include "launch/level_use.hpp"

namespace ferry::runtime {

using prover::Wide;

namespace {

/// The bytes before its pointer at which the summary's room for a row begins.
Wide lead_of(const LevelUse& level) {
  const std::vector<abi::RowClass>& classes = level.leaf->level.classes;
  return classes.empty() ? -Wide{level.table().least_low} * level.leaf->element_size
                         : std::ranges::max(classes, {}, &abi::RowClass::lead).lead;
}

} // namespace

Wide LevelUse::first_number() const {
  if (table().shape->is_in_linked)
    return 0;
  return parent == nullptr
             ? -Wide{bases.front()}
             : parent->first_number() * parent->table().pitch() * leaf->level.sources.front().slots.size();
}

prover::Usage::Run LevelUse::extent() const {
  if (table().shape->is_in_linked)
    return prover::Usage::Run::anywhere();
  Wide first = first_number();
  Wide end = first + table().rows.size();
  if (parent != nullptr) {
    const prover::Usage::Run above = parent->extent();
    const Wide slots = leaf->level.sources.front().slots.size();
    first = ((above.begin / static_cast<Wide>(parent->leaf->element_size)) - 1) * slots;
    end = ((above.end / static_cast<Wide>(parent->leaf->element_size)) + 1) * slots;
  }
  return prover::Usage::Run::of((first * pitch()) - lead_of(*this), end * pitch());
}

Entries LevelUse::entries_in(prover::Usage::Run offsets) const {
  if (offsets.size() == 0 || !is_at_top() || pitch() == 0)
    return offsets.size() == 0 ? Entries() : table().all();
  const auto entry_at = [&](Wide offset) {
    return std::clamp<Wide>(prover::floor_div(offset + lead_of(*this), pitch()) - first_number(), -1,
                            table().rows.size());
  };
  return {.begin = static_cast<std::uint32_t>(std::max<Wide>(entry_at(offsets.begin), 0)),
          .end = static_cast<std::uint32_t>(std::min<Wide>(entry_at(offsets.end - 1) + 1, table().rows.size()))};
}

bool LevelUse::is_regular() const {
  const Table& own = table();
  return (leaf->is_only_followed || homes().stride()) && (!own.shape->has_pointers || own.first_stride) &&
         (leaf->level.rows != abi::Rows::containers || own.least_high == own.most_high);
}

std::string LevelUse::spell(std::uint32_t entry, const abi::CallSite& site) const {
  std::string name = leaf->name.spell(site.arguments);
  std::size_t end = name.size();
  for (const LevelUse* level = this; level != nullptr && !table().shape->is_in_linked; level = level->parent) {
    const std::size_t slots = level->leaf->level.sources.front().slots.size();
    std::int64_t subscript = (entry - level->bases.front()) / static_cast<std::int64_t>(slots);
    if (level->parent != nullptr) {
      const std::vector<Row>& above = level->parent->table().rows;
      const auto holder = std::ranges::find_if(
          above, [&](const Row& row) { return row.low <= subscript - row.first && subscript - row.first < row.high; });
      entry = holder - above.begin();
      subscript -= holder != above.end() ? holder->first : 0;
    }
    const bool is_in_object = level->parent != nullptr && level->parent->table().shape->has_objects();
    if (const std::size_t at = name.rfind("[...]", end); !is_in_object && at != std::string::npos)
      name.replace((end = at) + 1, 3, std::to_string(subscript));
  }
  return name;
}

} // namespace ferry::runtime
