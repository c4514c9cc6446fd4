#include "levels/watch.hpp"

namespace ferry::runtime {

Watch::Watch(std::span<const HostRange> ranges)
    : atlas_(Atlas::of(ranges)), has_merged_(atlas_.pieces().size() != ranges.size()) {
  if (!ranges.empty())
    unchanged_.add(atlas_.extent());
}

const RangeSet* Watch::obstacles(abi::Touch how) const {
  static const RangeSet& nothing = *new RangeSet;
  if (how == abi::Touch::dispose)
    return nullptr;
  return how == abi::Touch::read ? &nothing : &unchanged_;
}

void Watch::vacate(HostRange host, abi::Touch how, bool exactly) {
  if (!atlas_.meets(host, obstacles(how)))
    return;
  if (how == abi::Touch::dispose || has_merged_)
    return lose();
  const HostRange part = atlas_.packed_hull(host, &unchanged_);
  unchanged_.remove(exactly ? part : Friction::with_margin(part, friction.touches++));
  has_changes_ = true;
}

void Watch::lose() {
  atlas_ = {};
  unchanged_ = {};
  is_lost_ = true;
}

std::vector<std::pair<std::size_t, HostRange>> Watch::take_changes() {
  std::vector<std::pair<std::size_t, HostRange>> changes;
  friction = {};
  if (!std::exchange(has_changes_, false))
    return changes;
  const HostRange all = atlas_.extent();
  for (HostRange run = unchanged_.first_absent(all); run.size() != 0; run = unchanged_.first_absent(all)) {
    atlas_.for_each_in(
        run, [&](std::size_t number, HostRange host, std::uint64_t /*offset*/) { changes.emplace_back(number, host); });
    unchanged_.add(run);
  }
  return changes;
}

} // namespace ferry::runtime
