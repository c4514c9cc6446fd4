// Decides whether what a launch does with some rows can meet what it does with other rows, or with a flat array.
#pragma once

#include "levels/table.hpp"
#include "prover/usage.hpp"

namespace ferry::runtime {

/// Some bytes of each of the elements that start at `origin`. All bytes are meant if the stride is 0.
struct Pattern {
  std::uintptr_t origin = 0;
  std::uint64_t stride = 0;
  std::span<const abi::Member> members;
};

/// The bytes from the start of its element to an address, which may lie before the origin. The stride is not 0.
std::uint64_t place_in_element(std::uintptr_t address, const Pattern& pattern);

/// Whether a range may have a byte that is in both.
bool may_meet(HostRange common, const Pattern& first, const Pattern& second);

/// The memory that a launch writes, or that it uses at all, through one leaf.
struct Side {
  const Table* table = nullptr;
  Entries entries;
  prover::Usage::Run in_row = prover::Usage::Run::anywhere(); ///< Counted from each row's pointer.
  HostRange flat;                                             ///< If there is no table.
  Pattern pattern;                                            ///< A row has its own origin.

  [[nodiscard]] HostRange hull() const { return table != nullptr ? table->hull : flat; }
  /// Returns all that `find_meeting` depends on.
  [[nodiscard]] std::array<std::uint64_t, 6> key() const;
};

/// Returns the entries of some rows at which the two meet. It takes time in proportion to the number of rows.
std::optional<std::pair<std::uint32_t, std::uint32_t>> find_meeting(const Side& first, const Side& second);

} // namespace ferry::runtime
