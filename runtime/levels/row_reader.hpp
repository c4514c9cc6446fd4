// Finds the row that one pointer or container leads to.
#pragma once

#include "levels/table.hpp"

namespace ferry::runtime {

class LazyTransfers;

/// A pointer may be null, stale or never set, and does no harm unless a kernel follows it. So this reads nothing that
/// it has not found to be there. Its caller holds no lock, and keeps it only while the program does not run.
class RowReader {
public:
  explicit RowReader(LazyTransfers& lazy) : lazy_(lazy) {}

  /// Makes the host's copy of some memory the latest, and safe to read. Returns false if the host has none.
  bool prepare(HostRange host);
  /// `slot` is the address of the pointer or the container. It fails if the row is too long for a table.
  Row read(const Table& table, std::uintptr_t slot);
  Row follow(const Table& table, std::uintptr_t pointer);

  bool has_met_shared_mapping = false;

private:
  /// Returns the known array that a pointer lies in or next to, or else an empty range.
  HostRange array_for(std::uintptr_t pointer, std::uint64_t alignment);
  bool is_there(HostRange host);
  Row follow_to_object(const LevelShape& shape, std::uintptr_t pointer);

  LazyTransfers& lazy_;
  HostRange latest_array_, latest_pages_;
  RangeSet readable_pages_;
};

/// Gives the rows of pointers into one array each the part up to the next pointer. The parts are shifted if that gives
/// them the `wanted` subscripts, as for rows that count from 1.
void divide_rows(std::span<Row> rows, std::uint64_t element_size, Subscripts wanted);

} // namespace ferry::runtime
