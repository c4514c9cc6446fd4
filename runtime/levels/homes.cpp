#include "levels/homes.hpp"

#include "memory/holdings.hpp"
#include "memory/shelf.hpp"

#include <cstring>

namespace ferry::runtime {

bool Homes::are_valid(const Shelf& shelf) const {
  return std::ranges::all_of(all_, [&](const Home& home) {
    if (home.pack)
      return home.pack->version() == home.version;
    if (home.version != 0)
      return immortal<Holdings>().serial_around(home.range) == home.version;
    const Mirror* mirror = shelf.mirror_overlapping(home.range);
    return mirror != nullptr && mirror->host().contains(home.range);
  });
}

void Homes::note_differences(const Table& table, abi::Column which) {
  Column& column = columns_.at(static_cast<std::size_t>(which));
  if (column.memory.data() == nullptr)
    return;
  Entries& stale = column.stale;
  for (std::uint32_t entry = 0; entry < table.rows.size(); ++entry)
    if (old_rows_.empty() || old_rows_[entry].in(which) != table.rows[entry].in(which))
      stale = {.begin = stale.is_empty() ? entry : std::min(stale.begin, entry), .end = std::max(stale.end, entry + 1)};
}

void Homes::replace_table(std::vector<Row> old_rows, const Table& table) {
  if (old_rows.size() != table.rows.size()) {
    *this = {};
    return;
  }
  old_rows_ = std::move(old_rows);
  for (const abi::Column which : {abi::Column::host, abi::Column::low, abi::Column::high, abi::Column::first})
    note_differences(table, which);
  if (!have_addresses_)
    old_rows_ = {};
  all_.clear();
  are_assigned_ = have_addresses_ = false;
}

void Homes::assign(Table& table, Shelf& shelf, Freedom freedom, Label label) {
  if (have_addresses_)
    old_rows_ = table.rows;
  all_.clear();
  are_assigned_ = have_addresses_ = false;
  all_ = assign_homes(table, shelf, freedom, label);
  are_assigned_ = true;
}

/// `shift` is what the rows' `start`s lack of being addresses.
void Homes::choose_base(const Table& table, std::int64_t shift) {
  const auto size = static_cast<std::int64_t>(table.shape->element_size);
  const Row* first = nullptr;
  const Row* latest = nullptr;
  std::optional<std::int64_t> step;
  bool has_stride = are_in_order_ = all_.size() <= 1;
  for (const Row& row : table.rows) {
    prefetch_beyond(&row);
    if (row.is_empty())
      continue;
    if (first == nullptr) {
      first = &row;
    } else {
      if (!step)
        step = (row.start - first->start) / (&row - first) / size;
      has_stride &= row.start - first->start == (&row - first) * *step * size;
      are_in_order_ &= latest->start + (latest->high * size) <= row.start + (row.low * size);
    }
    latest = &row;
  }
  are_in_order_ &= table.shape->tables.empty();
  if (first != nullptr && !step)
    step = table.pitch();
  stride_ =
      has_stride && std::abs(step.value_or(0)) * size <= INT32_MAX ? std::optional(step.value_or(0)) : std::nullopt;
  // Otherwise the old base stays, so that the starts of rows which have not moved do too.
  if (first != nullptr && (stride_ || base_ == 0))
    base_ = first->start + shift - ((first - table.rows.data()) * stride_.value_or(0) * size);
}

void Homes::set_addresses(Table& table, std::span<const std::uintptr_t> addresses) {
  if (have_addresses_ && std::ranges::equal(addresses, all_, {}, {}, &Home::address))
    return;
  const std::uintptr_t old_base = std::exchange(have_addresses_, true) ? base_ : 0;
  const auto shift_of = [&](std::size_t home) {
    return static_cast<std::int64_t>(old_base + addresses[home] - all_[home].address);
  };
  // Rows with one home move alike, and mostly their base can take all of that.
  const std::int64_t shift = all_.size() == 1 ? shift_of(0) : 0;
  for (Row& row : all_.size() > 1 ? std::span(table.rows) : std::span<Row>())
    row.start += row.is_empty() ? 0 : shift_of(row.home);
  for (std::size_t k = 0; k < all_.size(); ++k)
    all_[k].address = addresses[k];
  choose_base(table, shift);
  if (const std::int64_t rest = shift - static_cast<std::int64_t>(base_); rest != 0)
    for (Row& row : table.rows)
      row.start += row.is_empty() ? 0 : rest;
  note_differences(table, abi::Column::start);
  old_rows_ = {};
}

std::byte* Homes::column(const Table& table, abi::Column which, Device& device, Label label) {
  Column& column = columns_.at(static_cast<std::size_t>(which));
  const std::size_t width = is_wide(which) ? sizeof(std::int64_t) : sizeof(std::int32_t);
  if (column.memory.data() == nullptr) {
    // A kernel reads the first entry where a pointer leads to another object, so there must be one.
    const std::uint32_t count = std::max(table.all().end, 1U);
    column = {.memory = allocate_for(device, label, count * width, width), .stale = {.end = count}};
  }
  const auto make = [&](std::span<std::byte> bytes, std::size_t offset) {
    for (std::size_t at = 0, entry = column.stale.begin + (offset / width); at < bytes.size(); at += width, ++entry) {
      const std::int64_t number = table.rows.empty() ? 0 : table.rows[entry].in(which);
      width == sizeof number ? std::memcpy(&bytes[at], &number, 8) : std::memcpy(&bytes[at], &number, 4);
    }
  };
  if (!column.stale.is_empty())
    device.copies().upload_made(column.memory.data() + (column.stale.begin * width),
                                (column.stale.end - column.stale.begin) * width, label, std::cref(make));
  column.stale = {};
  return column.memory.data();
}

HostRange Homes::range_of(const Table& table, const Home& home, Entries entries) const {
  if (entries.is_empty() || !are_in_order_ || !home.pack || entries.end - entries.begin == table.rows.size())
    return entries.is_empty() ? HostRange() : home.range;
  while (!entries.is_empty() && table.rows[entries.begin].is_empty())
    ++entries.begin;
  while (!entries.is_empty() && table.rows[entries.end - 1].is_empty())
    --entries.end;
  const auto edge = [&](const Row& row, std::int64_t subscript) {
    return home.range.begin + (base_ + row.start + (subscript * table.shape->element_size) - home.address);
  };
  return entries.is_empty() ? HostRange()
                            : HostRange{.begin = edge(table.rows[entries.begin], table.rows[entries.begin].low),
                                        .end = edge(table.rows[entries.end - 1], table.rows[entries.end - 1].high)};
}

} // namespace ferry::runtime
