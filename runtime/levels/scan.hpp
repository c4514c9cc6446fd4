// Follows the pointers that a blueprint names, from its roots to the last row.
#pragma once

#include "levels/row_reader.hpp"

namespace ferry::runtime {

/// Where some of a structure's first pointers are: the elements of a flat array, or the value of one in a host object.
struct Root {
  HostRange elements;
  std::uintptr_t pointer = 0;

  bool operator==(const Root&) const = default;
};

/// The memory that holds the pointers of some sources: one root, or the rows of one level, each only once.
struct Holder {
  std::vector<HostRange> ranges;
  struct Start {
    std::uint32_t element = 0; ///< The number of the range's first element among all the holder's.
    std::uint16_t of_class = 0;
  };
  std::vector<Start> starts; ///< For each range.
  std::uint64_t elements = 0;
};

/// All that one pass over the host's memory has found.
struct Scan {
  /// The caller holds no lock. It takes time in proportion to the number of pointers. `wanted` is empty, or has the
  /// subscripts that a launch uses in each level.
  Scan(const Blueprint& blueprint, std::vector<Root> roots, std::span<const Subscripts> wanted, RowReader& reader);

  /// Whether the tables still have the rows that the pointers in a part of one of a holder's ranges lead to.
  bool agrees(std::size_t holder, std::size_t range, HostRange part, RowReader& reader) const;

  [[nodiscard]] std::size_t holder_of(const abi::RowSource& source) const {
    return source.leaf != abi::none ? source.leaf : tables.size() + source.object;
  }

  const Blueprint* blueprint;
  std::vector<Root> roots;
  std::vector<Table> tables;
  std::vector<Holder> holders; ///< One for each level, and then one for each root.

private:
  class Walk;

  /// Calls `take(entry, row)` for each pointer of a source in some of the elements of a holder's range.
  void read_rows(const Table& table, const abi::RowSource& source, std::size_t range, HostRange part, RowReader& reader,
                 const auto& take) const;
};

} // namespace ferry::runtime
