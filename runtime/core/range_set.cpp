#include "core/range_set.hpp"

#include <cassert>

namespace ferry::runtime {

bool RangeSet::add(HostRange range) {
  auto at = begins_.lower_bound(range.begin);
  if (at != begins_.end() && at->second <= range.begin && range.end <= at->first)
    return false;
  for (; at != begins_.end() && at->second <= range.end; at = begins_.erase(at))
    range = range.hull({.begin = at->second, .end = at->first});
  begins_.emplace_hint(at, range.end, range.begin);
  return true;
}

void RangeSet::remove(HostRange range) {
  for (auto at = begins_.upper_bound(range.begin); at != begins_.end() && at->second < range.end;) {
    if (at->second < range.begin)
      begins_.emplace_hint(at, range.begin, at->second);
    if (at->first > range.end)
      at->second = range.end;
    else
      at = begins_.erase(at);
  }
}

HostRange RangeSet::first_present(HostRange range) const {
  const auto at = begins_.upper_bound(range.begin);
  return at != begins_.end() && at->second < range.end ? range.within({.begin = at->second, .end = at->first})
                                                       : HostRange();
}

HostRange RangeSet::first_absent(HostRange range) const {
  auto at = begins_.upper_bound(range.begin);
  if (at != begins_.end() && at->second <= range.begin)
    range.begin = (at++)->first;
  if (at != begins_.end())
    range.end = std::min(range.end, at->second);
  return range.begin < range.end ? range : HostRange();
}

HostRange RangeSet::gap_around(HostRange range) const {
  assert(!overlaps(range) && "only a range outside the set lies in a gap");
  const auto above = begins_.upper_bound(range.begin);
  return {.begin = above != begins_.begin() ? std::prev(above)->first : all_memory.begin,
          .end = above != begins_.end() ? above->second : all_memory.end};
}

} // namespace ferry::runtime
