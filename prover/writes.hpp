// Where a launch writes an array. That decides what must go to the device, and what may come back.
#pragma once

#include "prover/linear.hpp"

namespace ferry::prover {

struct Writes {
  /// A range of bytes, counted from the array's start.
  struct Run {
    std::int64_t begin = 0, end = 0;

    /// Clamps the range to the offsets that an array can have.
    static Run of(Wide begin, Wide end) {
      const auto clamped = [](Wide byte) { return static_cast<std::int64_t>(std::clamp<Wide>(byte, 0, INT64_MAX)); };
      return {.begin = clamped(begin), .end = clamped(end)};
    }
    [[nodiscard]] std::int64_t size() const { return std::max<std::int64_t>(end - begin, 0); }
    [[nodiscard]] bool contains(Run other) const { return begin <= other.begin && other.end <= end; }
  };

  Run possible; ///< No write falls outside it.
  Run certain;  ///< All of it is written, unless the kernel faults.
  /// Each write covers whole, aligned units of this many bytes: 1, 2, 4 or 8.
  std::uint8_t unit = 8;

  void add_possible(Run run) {
    if (run.size() != 0)
      possible = possible.size() == 0 ? run : Run{std::min(possible.begin, run.begin), std::max(possible.end, run.end)};
  }
  void add_certain(Run run) { certain = run.size() > certain.size() ? run : certain; }
  /// Narrows `unit`. Call it for each coefficient and constant in a write's offset and size.
  void add_term(Wide term) {
    while ((term & (unit - 1)) != 0)
      unit /= 2;
  }
};

} // namespace ferry::prover
