// Ranges of addresses, and sets of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>

namespace ferry::runtime {

/// The addresses from `begin` up to `end`. They are the host's, except where a class says that they are a device's.
struct HostRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  static HostRange at(const void* data, std::size_t bytes) {
    const auto first = reinterpret_cast<std::uintptr_t>(data);
    return {.begin = first, .end = first + bytes};
  }

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] void* data() const { return reinterpret_cast<void*>(begin); }
  [[nodiscard]] HostRange without_last(std::size_t bytes) const {
    return {.begin = begin, .end = end - std::min(bytes, size())};
  }
  [[nodiscard]] bool overlaps(HostRange other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
  [[nodiscard]] bool contains(HostRange other) const { return begin <= other.begin && other.end <= end; }
  /// Returns the common part of two ranges, which must overlap.
  [[nodiscard]] HostRange within(HostRange other) const {
    return {.begin = std::max(begin, other.begin), .end = std::min(end, other.end)};
  }
  /// Returns the smallest range that contains both.
  [[nodiscard]] HostRange hull(HostRange other) const {
    return {.begin = std::min(begin, other.begin), .end = std::max(end, other.end)};
  }
  bool operator==(const HostRange&) const = default;
};

inline constexpr HostRange all_memory = {.begin = 0, .end = INT64_MAX};

/// A set of addresses, stored as the fewest possible ranges. No argument may be an empty range.
class RangeSet {
public:
  RangeSet() : RangeSet(*std::pmr::new_delete_resource()) {}
  explicit RangeSet(std::pmr::memory_resource& memory) : begins_(&memory) {}
  RangeSet(const RangeSet& other) : begins_(other.begins_, std::pmr::new_delete_resource()) {}
  RangeSet(RangeSet&&) = default;
  RangeSet& operator=(const RangeSet&) = default;
  RangeSet& operator=(RangeSet&&) = default;

  [[nodiscard]] bool is_empty() const { return begins_.empty(); }
  /// Returns whether the set grew.
  bool add(HostRange range);
  void remove(HostRange range);

  /// These return the lowest part of `range` that is in the set, or that is not. It is empty if there is none.
  [[nodiscard]] HostRange first_present(HostRange range) const;
  [[nodiscard]] HostRange first_absent(HostRange range) const;
  [[nodiscard]] bool overlaps(HostRange range) const { return first_present(range).size() != 0; }

  /// Returns the widest range around an address that is inside the set. The address itself must be in it.
  [[nodiscard]] HostRange run_around(std::uintptr_t address) const {
    const auto run = begins_.upper_bound(address);
    return {.begin = run->second, .end = run->first};
  }
  /// Returns the widest range around `range` that is outside the set. `range` itself must be outside it.
  [[nodiscard]] HostRange gap_around(HostRange range) const;

private:
  std::pmr::map<std::uintptr_t, std::uintptr_t> begins_; ///< Maps each range's end to its beginning.
};

} // namespace ferry::runtime
