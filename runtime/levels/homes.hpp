// Keeps one level on a device: where its rows are there, and the columns of its table.
#pragma once

#include "levels/assignment.hpp"

#include <array>

namespace ferry::runtime {

/// Its methods need the thread's lock, and all but the const ones the device's too, as its destructor does.
class Homes {
public:
  [[nodiscard]] std::span<const Home> all() const { return all_; }
  [[nodiscard]] bool are_assigned() const { return are_assigned_; }
  /// Whether each row is still where it was put. If not, it may have been freed.
  [[nodiscard]] bool are_valid(const Shelf& shelf) const;

  /// Call this if the table has been made anew. The columns then need only what differs from the old one.
  void replace_table(std::vector<Row> old_rows, const Table& table);
  void assign(Table& table, Shelf& shelf, Freedom freedom, Label label);
  /// Takes the device's address of each home's range, and has the rows' `start`s say where they are.
  void set_addresses(Table& table, std::span<const std::uintptr_t> addresses);
  /// Returns the device's copy of a column, and sends what that lacks.
  std::byte* column(const Table& table, abi::Column which, Device& device, Label label);

  /// The address from which the rows' `start`s count.
  [[nodiscard]] std::uintptr_t base() const { return base_; }
  /// If there is one home, and each row starts its entry times some elements after the base: that number.
  [[nodiscard]] std::optional<std::int64_t> stride() const { return stride_; }
  /// The device's addresses that the rows take up, if they have one home.
  [[nodiscard]] HostRange whole() const {
    return all_.size() == 1 ? HostRange{.begin = all_[0].address, .end = all_[0].address + all_[0].range.size()}
                            : HostRange();
  }
  /// Returns a part of a home's range that has all the rows which some entries have there.
  [[nodiscard]] HostRange range_of(const Table& table, const Home& home, Entries entries) const;

  bool is_new = true; ///< The rows have had no homes before.

private:
  struct Column {
    Allocation memory;
    Entries stale;
  };

  void choose_base(const Table& table, std::int64_t shift);
  void note_differences(const Table& table, abi::Column which);

  std::vector<Home> all_;
  bool are_assigned_ = false, have_addresses_ = false, are_in_order_ = false;
  std::uintptr_t base_ = 0;
  std::optional<std::int64_t> stride_;
  std::vector<Row> old_rows_; ///< Those that the device's column of starts has, until they have been compared.
  std::array<Column, abi::column_count> columns_;
};

} // namespace ferry::runtime
