#include "levels/watch.hpp"

namespace ferry::runtime {

Watch::Watch(std::span<const HostRange> ranges) {
  const std::vector<std::uint32_t> order = order_by(ranges.size(), [&](std::size_t k) { return ranges[k].begin; });
  std::vector<Atlas::Piece> pieces;
  std::vector<std::uint32_t> by_offset(order.size());
  pieces.reserve(ranges.size());
  for (std::size_t rank = 0; rank < ranges.size(); ++rank) {
    const HostRange range = ranges[order.empty() ? rank : order[rank]];
    if (!order.empty())
      by_offset[order[rank]] = rank;
    if (!pieces.empty() && pieces.back().host.overlaps(range))
      pieces.back().host = pieces.back().host.hull(range);
    else
      pieces.push_back({.host = range});
  }
  has_merged_ = pieces.size() != ranges.size();
  if (has_merged_)
    by_offset.clear();
  std::uint64_t offset = 0;
  for (std::size_t number = 0; number < pieces.size(); ++number) {
    Atlas::Piece& piece = pieces[by_offset.empty() ? number : by_offset[number]];
    piece.offset = std::exchange(offset, offset + piece.host.size());
  }
  atlas_ = Atlas(std::move(pieces), std::move(by_offset));
  if (offset != 0)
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
