#include "levels/scan.hpp"

#include "core/failure.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {
namespace {

/// Finds a range again among those of a holder. It is a hash table of their numbers, plus one.
class RangeFinder {
public:
  /// Returns the range's number, which is that of the next one if the holder does not have it yet.
  std::size_t find_or_add(const std::vector<HostRange>& ranges, HostRange range) {
    if (2 * ranges.size() >= slots_.size()) {
      slots_.assign(std::max<std::size_t>(64, 4 * slots_.size()), 0);
      for (std::size_t k = 0; k < ranges.size(); ++k)
        slot_for(ranges, ranges[k]) = k + 1;
    }
    std::uint32_t& slot = slot_for(ranges, range);
    slot = slot != 0 ? slot : ranges.size() + 1;
    return slot - 1;
  }

private:
  std::uint32_t& slot_for(const std::vector<HostRange>& ranges, HostRange range) {
    for (std::size_t at = ((range.begin + (range.end << 20)) * 0x9e37'79b9'7f4a'7c15) >> 32;; ++at)
      if (std::uint32_t& slot = slots_[at % slots_.size()]; slot == 0 || ranges[slot - 1] == range)
        return slot;
  }

  std::vector<std::uint32_t> slots_;
};

/// An element that points into itself must not have the whole array around it for its row.
Row row_in_element(std::uintptr_t pointer, HostRange element, std::uintptr_t origin, const abi::RowSource& source,
                   std::uint64_t size) {
  for (const abi::Member buffer : source.buffers)
    if (origin + buffer.begin <= pointer && pointer < origin + buffer.end)
      element = {.begin = origin + buffer.begin, .end = origin + buffer.end};
  return {.pointer = pointer,
          .low = -static_cast<std::int32_t>((pointer - element.begin) / size),
          .high = static_cast<std::int32_t>((element.end - pointer) / size)};
}

bool is_in_use(std::uintptr_t slot, const abi::RowSource& source) {
  if (source.live_tags == 0)
    return true;
  const std::uint8_t tag = *reinterpret_cast<const std::uint8_t*>(slot + source.tag_distance);
  return tag < 64 && ((source.live_tags >> tag) & 1) != 0;
}

void check_count(std::uint64_t count) {
  if (count > INT32_MAX)
    fail("the data has more than ", INT32_MAX, " pointers or containers of one kind: split it");
}

} // namespace

void Scan::read_rows(const Table& table, const abi::RowSource& source, std::size_t range, HostRange part,
                     RowReader& reader, const auto& take) const {
  const LevelShape& shape = *table.shape;
  const Holder& holder = holders[holder_of(source)];
  const LevelShape* parent = source.leaf != abi::none ? &blueprint->levels[source.leaf] : nullptr;
  const HostRange whole = holder.ranges[range];
  const bool is_object = parent != nullptr && parent->has_objects();
  const std::uint64_t stride = is_object ? whole.size() : source.stride;
  const std::uint64_t first = (part.begin - whole.begin) / stride;
  const std::uint64_t end = (part.end - whole.begin + stride - 1) / stride;
  bool is_there = reader.prepare({.begin = whole.begin + (first * stride), .end = whole.begin + (end * stride)});
  std::uint64_t lead = 0;
  if (is_object && !parent->tables.empty()) {
    const std::vector<abi::RowClass>& classes = parent->level.classes;
    lead = classes[holder.starts[range].of_class].lead;
    if (const std::uint32_t only = source.only_class; only != abi::none) {
      is_there &= classes[only].lead == lead && classes[only].size == whole.size() &&
                  pointer_at(whole.begin + lead + classes[only].table_offset) == parent->tables[only];
      lead = 0;
    }
  }

  std::size_t entry = (holder.starts[range].element + first) * source.slots.size();
  for (std::uint64_t element = first; element < end; ++element)
    for (const std::uint64_t slot : source.slots) {
      const HostRange own{.begin = whole.begin + (element * stride), .end = whole.begin + ((element + 1) * stride)};
      const std::uintptr_t place = own.begin + lead + slot;
      prefetch_beyond(own.data());
      if (!is_there || !is_in_use(place, source)) {
        take(entry++, Row{.pointer = is_there ? pointer_at(place) : 0});
        continue;
      }
      Row row = reader.read(table, place);
      if (shape.level.rows == abi::Rows::arrays && own.contains({.begin = row.pointer, .end = row.pointer + 1}) &&
          shape.element_size < stride)
        row = row_in_element(row.pointer, own, own.begin + lead, source, shape.element_size);
      if (source.is_in_union)
        row.problem = Row::Problem::none;
      take(entry++, row);
    }
}

class Scan::Walk {
public:
  Walk(Scan& scan, RowReader& reader) : scan_(scan), reader_(reader), finders_(scan.tables.size()) {
    for (std::size_t level = 0; level < scan.tables.size(); ++level)
      for (const abi::RowSource& source : scan.tables[level].shape->level.sources)
        sources_.push_back({.level = level, .record = &source});
  }

  void run() {
    for (bool has_grown = true; std::exchange(has_grown, false);)
      for (Source& source : sources_)
        has_grown |= advance(source);
    for (Source& source : sources_) {
      Table& table = scan_.tables[source.level];
      table.first_entries.push_back(table.rows.size());
      if (table.rows.empty())
        table.rows = std::move(source.rows);
      else
        table.rows.insert(table.rows.end(), source.rows.begin(), source.rows.end());
      check_count(table.rows.size());
    }
  }

private:
  struct Source {
    std::size_t level;
    const abi::RowSource* record;
    std::size_t ranges_read = 0;
    std::vector<Row> rows;
  };

  /// Reads what the source's holder has gained. Returns whether there was any.
  bool advance(Source& source) {
    Table& table = scan_.tables[source.level];
    const Holder& holder = scan_.holders[scan_.holder_of(*source.record)];
    const std::size_t known = source.rows.size();
    reader_.has_met_shared_mapping = false;
    if (source.record->stride == 0 && known == 0) {
      source.rows.push_back(reader_.follow(table, scan_.roots[source.record->object].pointer));
    } else if (source.ranges_read < holder.ranges.size()) {
      check_count(holder.elements * source.record->slots.size());
      if (known == 0)
        source.rows = large_vector<Row>(holder.elements * source.record->slots.size());
      for (; source.ranges_read < holder.ranges.size(); ++source.ranges_read)
        scan_.read_rows(table, *source.record, source.ranges_read, holder.ranges[source.ranges_read], reader_,
                        [&](std::size_t /*entry*/, const Row& row) { source.rows.push_back(row); });
    }
    table.is_shared |= reader_.has_met_shared_mapping;

    const std::span<Row> fresh = std::span(source.rows).subspan(known);
    if (table.shape->is_divided)
      divide_rows(fresh, table.shape->element_size, table.read_for);
    if (table.shape->has_pointers || !table.shape->tables.empty())
      for (Row& row : fresh)
        number_elements(source.level, row);
    return !fresh.empty();
  }

  void number_elements(std::size_t level, Row& row) {
    if (row.is_empty())
      return;
    const Table& table = scan_.tables[level];
    Holder& holder = scan_.holders[level];
    const HostRange range = table.bytes_of(row);
    const bool may_repeat = table.shape->extent == nullptr || table.shape->is_in_linked;
    const std::size_t number = may_repeat ? finders_[level].find_or_add(holder.ranges, range) : holder.ranges.size();
    if (number == holder.ranges.size()) {
      holder.ranges.push_back(range);
      holder.starts.push_back({.element = static_cast<std::uint32_t>(holder.elements),
                               .of_class = static_cast<std::uint16_t>(row.of_class)});
      check_count(holder.elements += std::int64_t{row.high} - row.low);
    }
    row.first = static_cast<std::int32_t>(holder.starts[number].element) - row.low;
  }

  Scan& scan_;
  RowReader& reader_;
  std::vector<Source> sources_;
  std::vector<RangeFinder> finders_;
};

Scan::Scan(const Blueprint& blueprint, std::vector<Root> roots, std::span<const Subscripts> wanted, RowReader& reader)
    : blueprint(&blueprint), roots(std::move(roots)), holders(blueprint.levels.size() + this->roots.size()) {
  for (const LevelShape& shape : blueprint.levels) {
    if (constexpr std::size_t most = 1U << Row::class_bits; shape.has_objects() && shape.tables.size() > most)
      fail("its objects may be of more than ", most, " classes: give some of those another base class");
    tables.emplace_back(shape);
  }
  for (std::size_t level = 0; level < wanted.size(); ++level)
    tables[level].read_for = wanted[level];
  for (const LevelShape& shape : blueprint.levels)
    for (const abi::RowSource& source : shape.level.sources)
      if (const HostRange all = source.leaf == abi::none ? this->roots[source.object].elements : HostRange();
          all.size() != 0)
        holders[holder_of(source)] = {.ranges = {all}, .starts = {{}}, .elements = all.size() / source.stride};
  Walk(*this, reader).run();
  std::ranges::for_each(tables, &Table::conclude);
}

bool Scan::agrees(std::size_t holder, std::size_t range, HostRange part, RowReader& reader) const {
  if (holder < tables.size() && !tables[holder].shape->tables.empty()) {
    const LevelShape& shape = *tables[holder].shape;
    const std::uint16_t known = holders[holder].starts[range].of_class;
    const Row now =
        reader.follow(tables[holder], holders[holder].ranges[range].begin + shape.level.classes[known].lead);
    if (now.is_empty() || now.of_class != known)
      return false;
  }
  bool are_same = true;
  for (const Table& table : tables)
    for (std::size_t number = 0; const abi::RowSource& source : table.shape->level.sources) {
      const Row* known = table.rows.data() + table.first_entries[number++];
      const auto compare = [&](std::size_t entry, const Row& now) {
        const Row& old = known[entry];
        are_same &=
            now.pointer == old.pointer && now.of_class == old.of_class && now.problem == old.problem &&
            (table.shape->is_divided ? now.low <= old.low && old.high <= now.high && now.is_empty() == old.is_empty()
                                     : now.low == old.low && now.high == old.high);
      };
      if (holder_of(source) == holder)
        read_rows(table, source, range, part, reader, compare);
    }
  return are_same;
}

} // namespace ferry::runtime
