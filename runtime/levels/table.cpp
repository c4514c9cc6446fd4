#include "levels/table.hpp"

#include <atomic>
#include <ranges>

namespace ferry::runtime {

std::int64_t Row::in(abi::Column column) const {
  switch (column) {
  case abi::Column::start:
    return start;
  case abi::Column::host:
    return static_cast<std::int64_t>(pointer);
  case abi::Column::low:
    return low;
  case abi::Column::high:
    return high;
  case abi::Column::first:
    break;
  }
  return first;
}

void Table::conclude() {
  static constinit std::atomic<std::uint64_t> latest = 0;
  serial = ++latest;
  if (rows.empty())
    return;
  least_low = most_low = rows.front().low;
  least_high = most_high = rows.front().high;
  const std::int64_t stride = rows.size() > 1 ? rows[1].first : 0;
  bool has_stride = true;
  bool is_sorted = true;
  std::uintptr_t latest_begin = 0;
  hull = {.begin = all_memory.end};
  for (std::uint32_t entry = 0; const Row& row : rows) {
    prefetch_beyond(&row);
    least_low = std::min(least_low, row.low);
    most_low = std::max(most_low, row.low);
    least_high = std::min(least_high, row.high);
    most_high = std::max(most_high, row.high);
    if (row.problem != Row::Problem::none)
      problems.push_back(entry);
    if (const HostRange own = bytes_of(row); !row.is_empty()) {
      has_stride &= row.first == entry * stride;
      is_sorted &= std::exchange(latest_begin, own.begin) <= own.begin;
      common = {.low = std::max<std::int64_t>(common.low, row.low),
                .high = std::min<std::int64_t>(common.high, row.high)};
      hull = hull.hull(own);
      bytes += own.size();
    }
    ++entry;
  }
  hull = bytes != 0 ? hull : HostRange();
  first_stride = has_stride ? std::optional(stride) : std::nullopt;
  if (!is_sorted)
    order = order_by(rows.size(), [&](std::size_t entry) {
      prefetch_beyond(&rows[entry]);
      return bytes_of(rows[entry]).begin;
    });
}

std::optional<std::uint32_t> Table::entry_around(HostRange host) const {
  if (!hull.contains(host))
    return std::nullopt;
  // Empty rows may be out of order, so the search steps over them.
  std::optional<std::uint32_t> found;
  for (std::size_t low = 0, high = rows.size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    std::size_t rank = middle;
    while (rank < high && rows[entry_by_address(rank)].is_empty())
      ++rank;
    if (rank < high && bytes_of(rows[entry_by_address(rank)]).begin <= host.begin) {
      found = entry_by_address(rank);
      low = rank + 1;
    } else {
      high = middle;
    }
  }
  return found && bytes_of(rows[*found]).contains(host) ? found : std::nullopt;
}

const std::vector<std::pair<std::uint32_t, std::uint32_t>>& Table::aliases(Entries among) {
  if (!has_aliases_ && among != all())
    aliases(all());
  if (has_aliases_ && (!*has_aliases_ || among == aliases_among_))
    return aliases_;
  aliases_.clear();
  aliases_among_ = among;
  std::uint32_t farthest = 0;
  std::uintptr_t end = 0;
  for (std::size_t rank = 0; rank < rows.size(); ++rank) {
    const std::uint32_t entry = entry_by_address(rank);
    const HostRange own = among.has(entry) ? bytes_of(rows[entry]) : HostRange();
    if (own.size() != 0 && own.begin < end)
      aliases_.emplace_back(std::minmax(farthest, entry));
    if (own.size() != 0 && own.end >= end)
      std::tie(farthest, end) = std::pair(entry, own.end);
  }
  has_aliases_ = has_aliases_.value_or(!aliases_.empty());
  return aliases_;
}

} // namespace ferry::runtime
