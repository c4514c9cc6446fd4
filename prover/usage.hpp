// Which bytes of a leaf a launch uses. That decides what must go to the device, and what may come back.
#pragma once

#include "linear.hpp"

#include <algorithm>
#include <cstdint>
#include <ferry/abi/summary.hpp>

namespace ferry::prover {

struct Usage {
  /// A range of bytes, counted from the leaf's origin.
  struct Run {
    static constexpr std::int64_t far = std::int64_t{1} << 60; ///< No array reaches this far from its origin.

    std::int64_t begin = 0, end = 0;

    static Run of(Wide begin, Wide end) {
      const auto clamped = [](Wide byte) { return static_cast<std::int64_t>(std::clamp<Wide>(byte, -far, far)); };
      return {.begin = clamped(begin), .end = clamped(end)};
    }
    bool operator==(const Run&) const = default;
    static Run anywhere() { return {.begin = -far, .end = far}; }
    [[nodiscard]] std::int64_t size() const { return std::max<std::int64_t>(end - begin, 0); }
    [[nodiscard]] bool contains(Run other) const { return begin <= other.begin && other.end <= end; }
    [[nodiscard]] Run hull(Run other) const {
      if (size() == 0 || other.size() == 0)
        return size() == 0 ? other : *this;
      return {.begin = std::min(begin, other.begin), .end = std::max(end, other.end)};
    }
  };

  Run read;    ///< No read falls outside it, but for those of what the same index has just written.
  Run written; ///< No write falls outside it.
  Run certain; ///< All of it is written, unless the kernel faults.
  /// Each write covers whole units of this many bytes, counted from the origin: 1, 2, 4 or 8.
  std::uint8_t unit = 8;

  void add(abi::AccessKind kind, Run run) {
    if (reads(kind))
      read = read.hull(run);
    if (writes(kind))
      written = written.hull(run);
  }
  void add_certain(Run run) { certain = run.size() > certain.size() ? run : certain; }
  /// Narrows `unit`. Call it for each coefficient and constant in a write's offset and size.
  void add_term(Wide term) {
    while ((term & (unit - 1)) != 0)
      unit /= 2;
  }
};

} // namespace ferry::prover
