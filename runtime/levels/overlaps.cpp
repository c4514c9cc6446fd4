#include "levels/overlaps.hpp"

namespace ferry::runtime {

std::uint64_t place_in_element(std::uintptr_t address, const Pattern& pattern) {
  const auto stride = static_cast<std::int64_t>(pattern.stride);
  return ((static_cast<std::int64_t>(address - pattern.origin) % stride) + stride) % stride;
}

namespace {

/// Whether some bytes, which start at that place in an element, cover one of the pattern's.
bool covers_member(const Pattern& pattern, std::uint64_t place, std::uint64_t bytes) {
  return std::ranges::any_of(pattern.members, [&](abi::Member member) {
    return (place < member.end && member.begin < place + bytes) || member.begin + pattern.stride < place + bytes;
  });
}

bool is_exact(const Pattern& pattern) {
  return pattern.stride != 0 &&
         std::ranges::all_of(pattern.members, [&](abi::Member member) { return member.end <= pattern.stride; });
}

struct Footprint {
  HostRange bytes;
  std::uintptr_t origin;
  std::uint32_t entry;
};

/// In the order of their addresses, and with no two the same.
std::vector<Footprint> footprints_of(const Side& side, HostRange within) {
  if (side.table == nullptr)
    return {{.bytes = side.flat, .origin = side.pattern.origin, .entry = 0}};
  std::vector<Footprint> all;
  for (std::size_t rank = 0; rank < side.table->rows.size(); ++rank) {
    const std::uint32_t entry = side.table->entry_by_address(rank);
    const Row& row = side.table->rows[entry];
    const HostRange whole = side.table->bytes_of(row);
    const auto edge = [&](std::int64_t offset) {
      return static_cast<std::uintptr_t>(std::clamp<std::int64_t>(static_cast<std::int64_t>(row.pointer) + offset,
                                                                  static_cast<std::int64_t>(whole.begin),
                                                                  static_cast<std::int64_t>(whole.end)));
    };
    if (!side.entries.has(entry) || !whole.overlaps(within))
      continue;
    if (const HostRange used{.begin = edge(side.in_row.begin), .end = edge(side.in_row.end)};
        used.begin < used.end && (all.empty() || all.back().bytes != used))
      all.push_back({.bytes = used, .origin = row.pointer, .entry = entry});
  }
  if (const auto begin_of = [](const Footprint& some) { return some.bytes.begin; };
      !std::ranges::is_sorted(all, {}, begin_of))
    std::ranges::sort(all, {}, begin_of);
  return all;
}

} // namespace

bool may_meet(HostRange common, const Pattern& first, const Pattern& second) {
  const auto is_touched = [&](const Pattern& pattern) {
    return !is_exact(pattern) || covers_member(pattern, place_in_element(common.begin, pattern), common.size());
  };
  if (!is_touched(first) || !is_touched(second))
    return false;
  return !is_exact(first) || !is_exact(second) || first.stride != second.stride ||
         std::ranges::any_of(first.members, [&](abi::Member member) {
           return covers_member(second, place_in_element(first.origin + member.begin, second),
                                member.end - member.begin);
         });
}

std::array<std::uint64_t, 6> Side::key() const {
  const auto members = reinterpret_cast<std::uintptr_t>(pattern.members.data());
  if (table == nullptr)
    return {0, members, flat.begin, flat.end, pattern.origin};
  return {table->serial,
          members,
          entries.begin,
          entries.end,
          static_cast<std::uint64_t>(in_row.begin),
          static_cast<std::uint64_t>(in_row.end)};
}

std::optional<std::pair<std::uint32_t, std::uint32_t>> find_meeting(const Side& first, const Side& second) {
  const std::vector<Footprint> ones = footprints_of(first, second.hull());
  const std::vector<Footprint> others = footprints_of(second, first.hull());
  Pattern own = first.pattern;
  Pattern theirs = second.pattern;
  auto earliest = others.begin();
  for (const Footprint& one : ones) {
    earliest =
        std::find_if(earliest, others.end(), [&](const Footprint& some) { return some.bytes.end > one.bytes.begin; });
    for (auto other = earliest; other != others.end() && other->bytes.begin < one.bytes.end; ++other) {
      std::tie(own.origin, theirs.origin) = std::pair(one.origin, other->origin);
      if (one.bytes.overlaps(other->bytes) && may_meet(one.bytes.within(other->bytes), own, theirs))
        return std::pair(one.entry, other->entry);
    }
  }
  return std::nullopt;
}

} // namespace ferry::runtime
