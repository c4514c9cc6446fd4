#include "levels/row_reader.hpp"

#include "host/blocks.hpp"
#include "host/pages.hpp"
#include "launch/parts.hpp"
#include "memory/holdings.hpp"
#include "memory/lazy_transfers.hpp"

namespace ferry::runtime {
namespace {

std::int32_t as_subscript(std::int64_t number) {
  if (number != static_cast<std::int32_t>(number))
    fail("a row has more than ", INT32_MAX, " elements: keep such data in a flat array");
  return static_cast<std::int32_t>(number);
}

/// Rounds towards the pointer's side of the edge, so that a row has only whole elements.
std::int64_t elements_to(std::uintptr_t edge, std::uintptr_t pointer, std::uint64_t element_size, bool rounds_up) {
  const auto bytes = static_cast<std::int64_t>(edge - pointer);
  const auto size = static_cast<std::int64_t>(element_size);
  const std::int64_t rest = bytes % size;
  return (bytes / size) + (rounds_up ? static_cast<int>(rest > 0) : -static_cast<int>(rest < 0));
}

} // namespace

bool RowReader::prepare(HostRange host) {
  lazy_.read(host);
  auto& holdings = immortal<Holdings>();
  if (holdings.is_empty() || host.size() == 0)
    return true;
  holdings.serve(host, abi::Touch::read);
  return !holdings.lacks_host_copy(host);
}

bool RowReader::is_there(HostRange host) {
  if (host.begin == 0 || host.begin >= host.end || host.end > all_memory.end)
    return false;
  if (latest_pages_.contains(host) || Blocks::starting_at(host.begin).contains(host))
    return true;
  const HostRange pages{.begin = host.begin & -page_size, .end = (host.end + page_size - 1) & -page_size};
  if (readable_pages_.first_absent(pages).size() != 0) {
    if (!is_accessible(pages, false))
      return immortal<Holdings>().overlaps(host);
    has_met_shared_mapping |= is_shared_mapping(pages.begin);
    readable_pages_.add(pages);
  }
  latest_pages_ = readable_pages_.run_around(pages.begin);
  return true;
}

HostRange RowReader::array_for(std::uintptr_t pointer, std::uint64_t alignment) {
  if (latest_array_.contains({.begin = pointer, .end = pointer + 1}))
    return latest_array_;
  if (const HostRange block = Blocks::starting_at(pointer); block.size() != 0)
    return latest_array_ = block;
  const HostRange around = known_array_around(pointer);
  return around.size() != 0 ? latest_array_ = around : known_array_beside(pointer, alignment);
}

Row RowReader::read(const Table& table, std::uintptr_t slot) {
  const LevelShape& shape = *table.shape;
  if (shape.extent == nullptr)
    return follow(table, pointer_at(slot));
  const abi::Extent extent = shape.extent(reinterpret_cast<const void*>(slot));
  Row row{.pointer = reinterpret_cast<std::uintptr_t>(extent.data)};
  if (std::uint64_t bytes = 0;
      !__builtin_mul_overflow(extent.count, shape.element_size, &bytes) && is_there(HostRange::at(extent.data, bytes)))
    row.high = as_subscript(static_cast<std::int64_t>(extent.count));
  return row;
}

Row RowReader::follow_to_object(const LevelShape& shape, std::uintptr_t pointer) {
  const auto is_whole = [&](std::uintptr_t begin, std::uint64_t size) { return is_there({begin, begin + size}); };
  if (shape.tables.empty())
    return {.pointer = pointer, .high = is_whole(pointer, shape.element_size) ? 1 : 0};
  bool is_read = false;
  for (std::uint16_t number = 0; const abi::RowClass& known : shape.level.classes) {
    const HostRange word{.begin = pointer + known.table_offset, .end = pointer + known.table_offset + sizeof(void*)};
    if (is_there({pointer, word.end}) && prepare(word)) {
      is_read = true;
      if (pointer_at(word.begin) == shape.tables[number] && is_whole(pointer - known.lead, known.size))
        return {.pointer = pointer, .high = 1, .of_class = number};
    }
    ++number;
  }
  return {.pointer = pointer, .problem = is_read ? Row::Problem::unknown_class : Row::Problem::none};
}

Row RowReader::follow(const Table& table, std::uintptr_t pointer) {
  const LevelShape& shape = *table.shape;
  if (pointer == 0 || pointer >= all_memory.end / 2)
    return {.pointer = pointer};
  if (shape.level.rows == abi::Rows::functions)
    return {.pointer = pointer,
            .problem =
                std::ranges::count(shape.tables, pointer) != 0 ? Row::Problem::none : Row::Problem::unknown_function};
  if (shape.has_objects())
    return follow_to_object(shape, pointer);
  const HostRange array = array_for(table.read_for.look_back() ? pointer - 1 : pointer, shape.alignment);
  if (array.size() == 0) // In the heap, what is in no block has been freed.
    return {.pointer = pointer,
            .problem = is_there({pointer, pointer + 1}) && !is_in_main_heap(pointer) ? Row::Problem::unknown_extent
                                                                                     : Row::Problem::none};
  const std::int32_t low = as_subscript(elements_to(array.begin, pointer, shape.element_size, true));
  const std::int32_t high = as_subscript(elements_to(array.end, pointer, shape.element_size, false));
  return low < high ? Row{.pointer = pointer, .low = low, .high = high} : Row{.pointer = pointer};
}

void divide_rows(std::span<Row> rows, std::uint64_t element_size, Subscripts wanted) {
  const std::vector<std::uint32_t> order = order_by(rows.size(), [&](std::size_t k) { return rows[k].pointer; });
  std::vector<Row*> sorted;
  for (std::size_t k = 0; k < rows.size(); ++k)
    if (Row& row = rows[order.empty() ? k : order[k]]; !row.is_empty())
      sorted.push_back(&row);
  const auto end_of = [&](const Row& row) { return row.pointer + (row.high * element_size); };

  for (auto first = sorted.begin(); first != sorted.end();) {
    const std::uintptr_t end = end_of(**first);
    const auto last = std::find_if(first, sorted.end(),
                                   [&](const Row* row) { return row->pointer + (row->low * element_size) >= end; });
    const auto next_after = [&](auto at) {
      return std::find_if(at, last, [&](const Row* row) { return row->pointer != (*at)->pointer; });
    };
    const auto distance = [&](auto from, auto to) {
      return static_cast<std::int32_t>(((*to)->pointer - (*from)->pointer) / element_size);
    };
    // All rows are taken to have the margin before them, or the gap, that the first has to the array's start. That is
    // so with ghost cells, and with subscripts that start at 1. A margin of a whole row is more likely other data.
    const auto second = next_after(first);
    std::int32_t low = second == last || -(*first)->low < distance(first, second) ? (*first)->low : 0;
    if (second != last && wanted.size() > 0 && wanted.size() <= distance(first, second))
      low = static_cast<std::int32_t>(std::clamp<std::int64_t>(low, wanted.high - distance(first, second), wanted.low));
    while (first != last) {
      const auto next = next_after(first);
      const std::int32_t high = next != last ? low + std::max(distance(first, next), 1) : INT32_MAX;
      for (; first != next; ++first) {
        Row& row = **first;
        row.low = std::clamp(low, row.low, row.high);
        row.high = std::clamp(high, row.low, row.high);
      }
    }
  }
}

} // namespace ferry::runtime
