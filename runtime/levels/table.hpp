// What the host knows of one level's rows: the table that kernels get (see ferry/abi/levels.hpp), and what follows from
// it.
#pragma once

#include "levels/blueprint.hpp"
#include "memory/atlas.hpp"

#include <optional>

namespace ferry::runtime {

struct Row {
  /// Why a pointer that is not null has an empty row, if the launch must be refused for that.
  enum class Problem : std::uint8_t { none, unknown_extent, unknown_class, unknown_function };

  static constexpr unsigned class_bits = 10;

  std::uintptr_t pointer = 0;
  std::int64_t start = 0; ///< Only `Homes` sets this and `home`.
  std::int32_t low = 0, high = 0, first = 0;
  std::uint32_t of_class : class_bits = 0;
  std::uint32_t home : 20 = 0;
  Problem problem : 2 = Problem::none;

  [[nodiscard]] bool is_empty() const { return low == high; }
  [[nodiscard]] std::int64_t in(abi::Column column) const;
};

/// Some consecutive subscripts of a row's pointer.
struct Subscripts {
  std::int64_t low = 0, high = 0;

  bool operator==(const Subscripts&) const = default;
  [[nodiscard]] std::int64_t size() const { return high - low; }
  /// Whether they suit a pointer to the end of an array, which may also be the start of another.
  [[nodiscard]] bool look_back() const { return low < 0 && high <= 0; }
};

/// Some consecutive entries of a table.
struct Entries {
  std::uint32_t begin = 0, end = 0;

  bool operator==(const Entries&) const = default;
  [[nodiscard]] bool is_empty() const { return begin >= end; }
  [[nodiscard]] bool has(std::uint32_t entry) const { return begin <= entry && entry < end; }
};

struct Table {
  explicit Table(const LevelShape& shape) : shape(&shape) {}

  [[nodiscard]] Entries all() const { return {.end = static_cast<std::uint32_t>(rows.size())}; }
  [[nodiscard]] HostRange bytes_of(const Row& row) const {
    if (!shape->tables.empty() && !row.is_empty()) {
      const abi::RowClass& whole = shape->level.classes[row.of_class];
      return {.begin = row.pointer - whole.lead, .end = row.pointer - whole.lead + whole.size};
    }
    return {.begin = row.pointer + (row.low * shape->element_size),
            .end = row.pointer + (row.high * shape->element_size)};
  }
  /// The elements from one row to the next, as a summary sees them.
  [[nodiscard]] std::int64_t pitch() const { return shape->has_objects() ? 1 : std::int64_t{most_high} - least_low; }
  [[nodiscard]] std::uint32_t entry_by_address(std::size_t rank) const {
    if (rank + look_ahead < order.size()) // Callers mostly go through them all.
      __builtin_prefetch(&rows[order[rank + look_ahead]]);
    return order.empty() ? rank : order[rank];
  }
  /// Returns the entry of some row that holds all of a range.
  [[nodiscard]] std::optional<std::uint32_t> entry_around(HostRange host) const;

  /// Whether reading the pointers again, for these subscripts, would give them other rows.
  [[nodiscard]] bool is_read_against(Subscripts wanted) const {
    if (wanted.size() > 0 && wanted.look_back() != read_for.look_back())
      return true;
    return shape->is_divided && wanted != read_for && wanted.size() > 0 && wanted.size() <= common.size() &&
           (wanted.low < common.low || wanted.high > common.high);
  }

  /// Works out all that follows from the rows.
  void conclude();
  /// Returns pairs of these entries whose rows overlap. Each such row is in one at least.
  const std::vector<std::pair<std::uint32_t, std::uint32_t>>& aliases(Entries among);

  const LevelShape* shape;
  std::vector<Row> rows;
  std::vector<std::uint32_t> first_entries; ///< For each source.
  bool is_shared = false;                   ///< Some row lies in a shared mapping.

  std::uint64_t serial = 0; ///< No other table has had it.
  std::int32_t least_low = 0, most_low = 0, least_high = 0, most_high = 0;
  Subscripts common = {.low = INT32_MIN, .high = INT32_MAX}; ///< Those that all rows have, but for the empty ones.
  Subscripts read_for;                      ///< What the launch that had it made uses of each row, if that matters.
  std::optional<std::int64_t> first_stride; ///< Set if each row's `first` is its entry times this.
  HostRange hull;
  std::uint64_t bytes = 0;
  std::vector<std::uint32_t> order;    ///< As `order_by` gives it, for the rows' first bytes.
  std::vector<std::uint32_t> problems; ///< The entries that have one.

private:
  std::vector<std::pair<std::uint32_t, std::uint32_t>> aliases_;
  Entries aliases_among_;
  std::optional<bool> has_aliases_; ///< Among all entries.
};

} // namespace ferry::runtime
