#include "memory/atlas.hpp"

#include <array>
#include <bit>
#include <numeric>
#include <ranges>

namespace ferry::runtime {

// It is a radix sort. A comparison sort of a million rows would take longer than all the rest of their first copy.
std::vector<std::uint32_t> order_of(std::vector<std::uint64_t> items) {
  const std::uint64_t some = items.front();
  auto [least, most, varying] = std::tuple(some, some, std::uint64_t{0});
  for (const std::uint64_t& key : items) {
    prefetch_beyond(&key);
    std::tie(least, most, varying) = std::tuple(std::min(least, key), std::max(most, key), varying | (key ^ some));
  }
  const int lowest_bit = std::countr_zero(varying);
  const int key_bits = static_cast<int>(std::bit_width((most - least) >> lowest_bit));
  const int position_bits = static_cast<int>(std::bit_width(items.size()));
  std::vector<std::uint32_t> order(items.size());
  if (key_bits + position_bits > 64) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::uint32_t position) { return items[position]; });
    return order;
  }

  // Each item gets its position below its key. One pass counts all the digits.
  constexpr int widest_digit = 13;
  const int digits = (key_bits + widest_digit - 1) / widest_digit;
  const int digit_bits = (key_bits + digits - 1) / digits;
  std::vector<std::uint32_t> starts(static_cast<std::size_t>(digits) << digit_bits);
  const auto start_for = [&](const std::uint64_t& item, int digit) -> std::uint32_t& {
    prefetch_beyond(&item);
    return starts[(digit << digit_bits) +
                  ((item >> (position_bits + (digit * digit_bits))) & ((1U << digit_bits) - 1))];
  };
  for (std::uint64_t position = 0; std::uint64_t& item : items) {
    item = (((item - least) >> lowest_bit) << position_bits) | position++;
    for (int digit = 0; digit < digits; ++digit)
      ++start_for(item, digit);
  }
  for (auto first = starts.begin(); first != starts.end(); first += 1 << digit_bits)
    std::exclusive_scan(first, first + (1 << digit_bits), first, 0U);
  std::vector<std::uint64_t> next = large_vector<std::uint64_t>(digits > 1 ? items.size() : 0);
  for (int digit = 0; digit + 1 < digits; ++digit, items.swap(next)) {
    next.resize(items.size());
    for (const std::uint64_t& item : items)
      next[start_for(item, digit)++] = item;
  }
  for (const std::uint64_t& item : items)
    order[start_for(item, digits - 1)++] = item & ((std::uint64_t{1} << position_bits) - 1);
  return order;
}

Atlas::Atlas(std::vector<Piece> pieces, std::vector<std::uint32_t> by_offset)
    : pieces_(std::move(pieces)), by_offset_(std::move(by_offset)) {
  if (pieces_.empty())
    return;
  hull_ = {.begin = pieces_.front().host.begin, .end = pieces_.back().host.end};
  const Piece& last = numbered(pieces_.size() - 1);
  bytes_ = last.offset + last.host.size();
  for (const Piece& piece : pieces_) {
    prefetch_beyond(&piece);
    live_bytes_ += piece.host.size();
  }
}

Atlas Atlas::of(std::span<const HostRange> ranges, std::uint64_t alignment) {
  const std::vector<std::uint32_t> order = order_by(ranges.size(), [&](std::size_t k) { return ranges[k].begin; });
  std::vector<Piece> pieces = large_vector<Piece>(ranges.size());
  std::vector<std::uint32_t> by_offset(order.size());
  for (std::size_t rank = 0; rank < ranges.size(); ++rank) {
    const HostRange range = ranges[order.empty() ? rank : order[rank]];
    if (!order.empty())
      by_offset[order[rank]] = rank;
    if (!pieces.empty() && pieces.back().host.overlaps(range))
      pieces.back().host = pieces.back().host.hull(range);
    else
      pieces.push_back({.host = range});
  }
  if (pieces.size() != ranges.size())
    by_offset.clear();
  std::uint64_t end = 0;
  for (std::size_t number = 0; number < pieces.size(); ++number) {
    Piece& piece = pieces[by_offset.empty() ? number : by_offset[number]];
    piece.offset = end + ((piece.host.begin - end) & (alignment - 1));
    end = piece.offset + piece.host.size();
  }
  return {std::move(pieces), std::move(by_offset)};
}

std::span<const Atlas::Piece> Atlas::overlapping(HostRange host) const {
  if (!hull_.overlaps(host))
    return {};
  const auto first = std::ranges::partition_point(pieces_, [&](const Piece& p) { return p.host.end <= host.begin; });
  if (first == pieces_.end() || first->host.end >= host.end)
    return {first, first + (first != pieces_.end() && first->host.begin < host.end ? 1 : 0)};
  return {first, std::partition_point(first, pieces_.end(), [&](const Piece& p) { return p.host.begin < host.end; })};
}

const Atlas::Piece* Atlas::around(HostRange host) const {
  const std::span<const Piece> found = overlapping(host);
  return !found.empty() && found.front().host.contains(host) ? found.data() : nullptr;
}

namespace {

/// Returns the first of a piece's offsets that lie both in a range of the host's and in the set.
HostRange first_among(const Atlas::Piece& piece, HostRange host, const RangeSet* among) {
  if (!piece.host.overlaps(host))
    return {};
  const HostRange packed = piece.packed(piece.host.within(host));
  return among != nullptr ? among->first_present(packed) : packed;
}

} // namespace

bool Atlas::meets(HostRange host, const RangeSet* among) const {
  if (among != nullptr && among->is_empty())
    return false;
  return std::ranges::any_of(overlapping(host),
                             [&](const Piece& p) { return first_among(p, host, among).size() != 0; });
}

HostRange Atlas::packed_hull(HostRange host, const RangeSet* among) const {
  if (host.contains(hull_))
    return extent();
  HostRange all;
  for (const Piece& piece : overlapping(host))
    if (first_among(piece, host, among).size() != 0) {
      const HostRange packed = piece.packed(piece.host.within(host));
      all = all.size() != 0 ? all.hull(packed) : packed;
    }
  return all;
}

HostRange Atlas::gap_around(HostRange host, const RangeSet* among) const {
  if (live_bytes_ == 0 || (among != nullptr && among->is_empty()))
    return all_memory;
  if (!hull_.overlaps(host))
    return host.end <= hull_.begin ? HostRange{.end = hull_.begin}
                                   : HostRange{.begin = hull_.end, .end = all_memory.end};
  // A wider gap would save few calls, and take longer to find.
  constexpr std::ptrdiff_t farthest = 32;
  const auto ends_before = [&](std::uintptr_t address) {
    return std::ranges::partition_point(pieces_, [&](const Piece& p) { return p.host.end <= address; }) -
           pieces_.begin();
  };
  HostRange gap = all_memory;
  const std::ptrdiff_t above = ends_before(host.end);
  for (std::ptrdiff_t k = above; k < std::ssize(pieces_) && gap.end == all_memory.end; ++k) {
    const Piece& piece = pieces_[k];
    if (const HostRange run = first_among(piece, {.begin = host.end, .end = all_memory.end}, among); run.size() != 0)
      gap.end = piece.host.begin + (run.begin - piece.offset);
    else if (k == above + farthest)
      gap.end = piece.host.end;
  }
  const std::ptrdiff_t below = std::min(ends_before(host.begin), std::ssize(pieces_) - 1);
  for (std::ptrdiff_t k = below; k >= 0 && gap.begin == 0; --k) {
    const Piece& piece = pieces_[k];
    if (first_among(piece, {.end = host.begin}, among).size() != 0)
      gap.begin = std::min(piece.host.end, host.begin);
    else if (k == below - farthest)
      gap.begin = piece.host.begin;
  }
  return gap;
}

std::size_t Atlas::first_ending_after(std::uint64_t offset) const {
  const auto numbers = std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(pieces_.size()));
  return std::ranges::partition_point(
             numbers,
             [&](std::uint32_t number) { return numbered(number).offset + numbered(number).host.size() <= offset; }) -
         numbers.begin();
}

void Atlas::erase(const Piece& piece) {
  HostRange& host = pieces_[&piece - pieces_.data()].host;
  live_bytes_ -= host.size();
  host.end = host.begin;
}

} // namespace ferry::runtime
