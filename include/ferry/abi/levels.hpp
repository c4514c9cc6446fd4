// How a plan describes the data that lies behind the pointers in an array's elements.
//
// What one pointer or container leads to is a *row*, and the rows of one member of an array's elements make a *level*.
// A level is a leaf, whose rows lie anywhere on the device. Its *table* has an entry for each pointer, and kernels read
// that in place of the pointer, which keeps the host's value.
#pragma once

#include <ferry/abi/schedule.hpp>

#include <cstdint>
#include <vector>

namespace ferry::abi {

enum class Rows : std::uint8_t {
  none,       ///< The leaf is no level.
  containers, ///< A row is a container's elements.
  arrays,     ///< A row is the array that a raw pointer leads into.
  objects,    ///< A row is the one object that a pointer or a reference leads to.
  functions,  ///< There are no rows. Each pointer must be null, or the `variable` of one of the level's classes.
              ///< Those have a `size` only if they are virtual tables.
};
constexpr Rows last_enumerator(Rows) { return Rows::functions; }

/// Some bytes of each element of an array.
struct Member {
  std::uint64_t begin = 0, end = 0;

  bool operator==(const Member&) const = default;

  static void fields(auto& self, auto& visit) {
    visit(1, "begin", self.begin);
    visit(2, "end", self.end);
  }
};

/// What a kernel does with the members of an array's elements. Nothing is known if the stride is 0.
struct MemberUse {
  std::uint64_t stride = 0;
  std::vector<Member> touched, changed;
  bool changes_addresses = false; ///< Some member that it changes may be a pointer, or a part of a container.

  static void fields(auto& self, auto& visit) {
    visit(1, "stride", self.stride);
    visit(2, "touched", self.touched);
    visit(3, "changed", self.changed);
    visit(4, "changes_addresses", self.changes_addresses);
  }
};

/// A class that a row's object may have. It does if its pointer to a virtual table is the one in `Module::variables`.
struct RowClass {
  std::uint32_t variable = 0;
  std::uint64_t table_offset = 0; ///< Where that pointer lies, from the row's own pointer.
  std::uint64_t lead = 0;         ///< The bytes from the start of the whole object to the row's pointer.
  std::uint64_t size = 0;

  bool operator==(const RowClass&) const = default;

  static void fields(auto& self, auto& visit) {
    visit(1, "variable", self.variable);
    visit(2, "table_offset", self.table_offset);
    visit(3, "lead", self.lead);
    visit(4, "size", self.size);
  }
};

/// Where some of a level's pointers lie: in each element of a leaf, or in one host object. They get consecutive entries
/// of the table, element by element.
struct RowSource {
  std::uint32_t leaf = none;
  std::uint32_t object = none;
  std::uint64_t stride = 0;         ///< The size of an element.
  std::vector<std::uint64_t> slots; ///< The offsets of the pointers or the containers in an element.
  std::uint32_t only_class = none;  ///< Into that leaf's `classes`. The offsets then count from the whole object.
  bool is_in_union = false;         ///< So the bytes may be no pointer at all.
  std::vector<Member> buffers; ///< The element's own arrays, which the pointer may lead into, as a short string's does.
  /// In an `optional` or a `variant`: the bytes from a slot to the tag, and a bit for each tag with which it is in use.
  std::uint64_t tag_distance = 0, live_tags = 0;

  bool operator==(const RowSource&) const = default;

  static void fields(auto& self, auto& visit) {
    visit(1, "leaf", self.leaf);
    visit(2, "object", self.object);
    visit(3, "stride", self.stride);
    visit(4, "slots", self.slots);
    visit(5, "only_class", self.only_class);
    visit(6, "is_in_union", self.is_in_union);
    visit(7, "buffers", self.buffers);
    visit(8, "tag_distance", self.tag_distance);
    visit(9, "live_tags", self.live_tags);
  }
};

/// What a leaf has besides if it is a level.
struct Level {
  Rows rows = Rows::none;
  std::vector<RowSource> sources;
  std::vector<RowClass> classes; ///< If there are any, each object must have one of them.
  /// It is a part of a linked structure, so the summary takes any two of its rows to be the same one, perhaps.
  /// Otherwise the summary gives each row offsets of its own, and the runtime must see that written rows are apart.
  bool is_linked = false;
  bool is_owned = false; ///< Its rows belong to their containers, and so live as long as those.

  bool operator==(const Level&) const = default;
  /// Whether `rows_are_regular` speaks of it.
  [[nodiscard]] bool may_be_regular() const { return !is_linked && classes.empty(); }

  static void fields(auto& self, auto& visit) {
    visit(1, "rows", self.rows);
    visit(2, "sources", self.sources);
    visit(3, "classes", self.classes);
    visit(4, "is_linked", self.is_linked);
    visit(5, "is_owned", self.is_owned);
  }
};

/// One array of a level's table. Those that hold addresses have 64 bits, and the others 32, with a sign.
enum class Column : std::uint8_t {
  start, ///< The bytes from the leaf's address to where the pointer points on the device.
  host,  ///< The host's pointer.
  low,   ///< The least subscript of the pointer that lies in the row.
  high,  ///< One more than the greatest. For an object it is 1, and for a pointer that leads to nothing 0.
  first, ///< The number of the element that it points to, among all those of the level.
};
inline constexpr unsigned column_count = 5;
constexpr bool is_wide(Column column) { return column <= Column::host; }

/// What a launch value tells of a level. The first four are plus the number of a column, and the last of a source.
enum class RowFact : std::uint8_t {
  column = 0,                ///< Its address.
  least = column_count,      ///< Its least number.
  most = 2 * column_count,   ///< Its greatest.
  stride = 3 * column_count, ///< In a *regular* level: the elements from one row to the next, under 2 GiB.
  shift = 4 * column_count,  ///< A kernel's own pointer into a row has the row's entry above this many bits.
  pitch = shift + 1,         ///< The elements from one row to the next, as the summary sees them.
  base = pitch + 1,          ///< The entry of the source's first pointer, in the element at its leaf's origin.
};

/// A kernel's own pointer into a row has this many bits, below those that say which level it is in.
inline constexpr unsigned row_pointer_bits = 53;

} // namespace ferry::abi
