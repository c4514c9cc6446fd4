// The tables that the compiler fills and the runtime interprets: what each launch moves and passes.
//
// Every record lists its members in `fields`. encoding.hpp says how they are stored, and how a record may change.
#pragma once

#include <ferry/abi/levels.hpp>
#include <ferry/abi/runtime.hpp>
#include <ferry/abi/schedule.hpp>
#include <ferry/abi/summary.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace ferry::abi {

/// How the user would spell some data: one of the call's arguments, if any, and then a path such as ".cells".
struct Name {
  std::uint32_t argument = none;
  std::string path;

  [[nodiscard]] bool is_empty() const { return argument == none && path.empty(); }

  [[nodiscard]] std::string spell(const std::vector<std::string>& arguments) const {
    if (argument < arguments.size() && !arguments[argument].empty())
      return arguments[argument] + path;
    return path.empty() ? "*this" : path.substr(path.front() == '.' ? 1 : 0);
  }

  static void fields(auto& self, auto& visit) {
    visit(1, "argument", self.argument);
    visit(2, "path", self.path);
  }
};

/// How an object's address follows from its parent's and from a distance in bytes.
enum class Link : std::uint8_t {
  reference,    ///< The parent holds a pointer to the object, at that distance from the parent's start.
  part,         ///< The object lies inside the parent, at that distance from the parent's start.
  whole,        ///< The parent lies inside the object, at that distance from the object's start.
  virtual_base, ///< The parent's virtual table holds the object's offset, at that distance before its address point.
  pointer,      ///< As `reference`, but the pointer may be null or stale, and `Object::subscript` is applied to it.
  variables,    ///< The object is `Module::variables`.
  /// The object is the parent, if that starts with the pointer to a virtual table that the variable of this number has.
  same_class,
};
constexpr Link last_enumerator(Link) { return Link::same_class; }

/// A subscript that is the same for all indices: a constant, plus perhaps an integer in an earlier object.
struct Subscript {
  std::int64_t constant = 0;
  std::uint32_t object = none; ///< Into `Plan::objects`.
  std::uint64_t offset = 0;
  std::uint8_t size = 0;
  bool is_signed = false;

  static void fields(auto& self, auto& visit) {
    visit(1, "constant", self.constant);
    visit(2, "object", self.object);
    visit(3, "offset", self.offset);
    visit(4, "size", self.size);
    visit(5, "is_signed", self.is_signed);
  }
};

/// A host object that a launch reaches. A plan's first object is the root, and each other hangs on an earlier one.
struct Object {
  std::uint32_t parent = none; ///< Into `Plan::objects`.
  Link link = Link::reference;
  std::uint64_t distance = 0;
  std::uint64_t size = 0;
  Subscript subscript;

  static void fields(auto& self, auto& visit) {
    visit(1, "parent", self.parent);
    visit(2, "link", self.link);
    visit(3, "distance", self.distance);
    visit(4, "size", self.size);
    visit(5, "subscript", self.subscript);
  }
};

/// Which inspections depend on some data. A rough one leaves out the conditions that would need more of it.
enum class Scrutiny : std::uint8_t { never, if_exact, always };
constexpr Scrutiny last_enumerator(Scrutiny) { return Scrutiny::always; }

/// A contiguous array that moves: a container's elements, a part of an object, or what a raw pointer leads to.
/// Offsets in a leaf count from its *origin*, which is the pointer's value, or else the array's start. A leaf may also
/// be a level (see levels.hpp). The summary then takes its rows to lie at a pitch that the longest of them fits in.
struct Leaf {
  Name name;
  std::uint32_t object = 0;    ///< Into `Plan::objects`.
  std::uint64_t offset = 0;    ///< Where the container, the part or the pointer lies in that object.
  std::uint32_t extent = none; ///< For a container, the function in `Module::extents` that finds its elements.
  std::uint64_t container_size = 0;
  std::uint64_t element_size = 0; ///< A part of an object counts as one element, and a pointer's array as bytes.
  std::uint64_t alignment = 1;
  /// How many of its last bytes hold none of its members. They may belong to another object, as a derived class's
  /// members can lie in its base's padding. So a launch does not need them to be staged with the rest, and a `preload`
  /// leaves them open to the host.
  std::uint64_t tail_padding = 0;
  bool accessed = false; ///< If false, the kernel uses only its size or its address, so it stays on the host.
  bool written = false;
  bool read = false; ///< Whether a kernel reads it. The plan of a `preload` leaves this false.
  bool is_pointer = false;
  Scrutiny inspector_reads = Scrutiny::never;
  Level level;
  MemberUse members;
  bool is_only_followed = false; ///< The kernel uses nothing in it but pointers, for which it has tables.
  /// It stands for one place where the kernel allocates, and has no memory on the host. In the summary, its reads cover
  /// one block, and its writes all the blocks from that place that an index may have at once.
  bool is_arena = false;

  [[nodiscard]] bool is_level() const { return level.rows != Rows::none; }

  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "object", self.object);
    visit(3, "offset", self.offset);
    visit(4, "extent", self.extent);
    visit(5, "container_size", self.container_size);
    visit(6, "element_size", self.element_size);
    visit(7, "alignment", self.alignment);
    visit(8, "accessed", self.accessed);
    visit(9, "written", self.written);
    visit(10, "read", self.read);
    visit(11, "tail_padding", self.tail_padding);
    visit(12, "is_pointer", self.is_pointer);
    visit(13, "inspector_reads", self.inspector_reads);
    visit(14, "level", self.level);
    visit(15, "is_only_followed", self.is_only_followed);
    visit(16, "is_arena", self.is_arena);
    visit(100, "members", self.members);
  }
};

/// Where the runtime gets a launch value from. The comments name the members of `Value`.
enum class ValueKind : std::uint8_t {
  bytes,           ///< `size` bytes at `offset` in object `source`.
  identity,        ///< Stands for the address of object `source`: it compares as that would, but cannot be followed.
  address,         ///< Where the origin of leaf `source` is on the device.
  count,           ///< How many elements leaf `source` has.
  pointer,         ///< The pointer at `offset` in the object of leaf `source`, moved along with that leaf.
  distance,        ///< The bytes from the start of leaf `source` to that pointer.
  begin,           ///< The first index of dimension `source`.
  index_count,     ///< How many indices dimension `source` has.
  end,             ///< One past the last index of dimension `source`.
  partials,        ///< The address of the blocks' partial results.
  status,          ///< The address of the device's `Status`.
  tag,             ///< The number by which a fault record names this launch's kernel.
  stack_limit,     ///< The bytes of stack that recursion may use.
  host_address,    ///< Where object `source` is on the host.
  exists,          ///< 1 if object `source` could be reached, and 0 if a pointer on the way is null or stale.
  lead,            ///< The bytes from the start of the array of leaf `source` to its origin.
  inspection,      ///< The address of an `InspectedLeaf` for each leaf.
  inspection_step, ///< See `clears_marks`. It is 0 when the kernel is to do its work.
  part_begin,      ///< The bytes from the origin of leaf `source` to the part of it that the launch may use.
  part_size,       ///< The bytes in that part, all of which are on the device.
  setting,         ///< The `Setting` of number `source`.
  late_values, ///< A bit for each value that is *late*: it is on the device, and the block has only its offset there.
  scalars,     ///< The address from which those offsets count.
  row_fact,    ///< The `RowFact` of number `offset`, of the level `source`.
  arena,       ///< The address of the arenas of all of a grid's threads.
  arena_room,  ///< The bytes in each.
};
constexpr ValueKind last_enumerator(ValueKind) { return ValueKind::arena_room; }

/// A launch value: something that travels in the block of kernel arguments.
struct Value {
  ValueKind kind = ValueKind::bytes;
  std::uint32_t source = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = sizeof(std::uint64_t);
  std::uint64_t position = 0; ///< Its offset in the block. Where values overlap, the later one wins.
  bool borrowed = false;      ///< The kernel reads it through a reference, so it may lie inside an array.
  Name name;
  Scrutiny inspector_reads = Scrutiny::never;
  /// If the kernel's last variant can take it as a late value, this is its bit in `ValueKind::late_values`.
  std::uint32_t late_bit = none;

  static void fields(auto& self, auto& visit) {
    visit(1, "kind", self.kind);
    visit(2, "source", self.source);
    visit(3, "offset", self.offset);
    visit(4, "size", self.size);
    visit(5, "position", self.position);
    visit(6, "borrowed", self.borrowed);
    visit(7, "name", self.name);
    visit(8, "inspector_reads", self.inspector_reads);
    visit(9, "late_bit", self.late_bit);
  }
};

enum class FaultKind : std::uint8_t {
  subscript, ///< The fault's two details are the subscript and the array's size.
  address,   ///< An access through a pointer or an iterator left its array.
  assertion,
  exception,
  division,
  unreachable,
  abort,
  stack,
  pointer,       ///< An access left a raw pointer's array. The details are its offset in that, and the array's bytes.
  null,          ///< The kernel followed a pointer that leads to no object.
  exit,          ///< The first detail is the status.
  uninitialised, ///< The host has not yet run the initialiser of the static variable that the text names.
  nan,           ///< A shared minimum or maximum met a NaN, in a comparison that lets it through.
  row, ///< An access left the row or the slot that belongs to its index. The details are its offset in that, and its
       ///< bytes.
  counter, ///< The counter of a list fell or wrapped.
  target,  ///< A call through a pointer or a virtual table found no target. The text names the call.
  arena,   ///< An allocation found no room. The details are its bytes and those of the thread's arena.
};
constexpr FaultKind last_enumerator(FaultKind) { return FaultKind::arena; }

/// A place where a kernel can fault.
struct FaultSite {
  FaultKind kind = FaultKind::abort;
  std::string file;
  std::uint32_t line = 0;
  std::string text; ///< The assertion, or the exception's type and message.
  Name array;

  static void fields(auto& self, auto& visit) {
    visit(1, "kind", self.kind);
    visit(2, "file", self.file);
    visit(3, "line", self.line);
    visit(4, "text", self.text);
    visit(5, "array", self.array);
  }
};

/// The type of one of a kernel's index parameters, and the range of values that it holds.
struct IndexType {
  std::int64_t min = 0;
  std::int64_t max = 0;
  std::string spelling;

  static void fields(auto& self, auto& visit) {
    visit(1, "min", self.min);
    visit(2, "max", self.max);
    visit(3, "spelling", self.spelling);
  }
};

/// The most bytes that a GPU takes as kernel arguments. A larger block is put in device memory and passed by address.
inline constexpr std::uint64_t max_direct_block = 4000;
/// The same for an OpenCL device. The specification promises no more.
inline constexpr std::uint64_t max_direct_opencl_block = 1024;

/// A set of statements about a launch, one to a bit. A runtime never finds a bit true that it does not know, so it
/// passes over a variant that assumes one.
using Assumptions = std::uint32_t;
inline constexpr Assumptions hoisted_checks_pass = 1U << 0; ///< The prover has shown that no hoisted check fails.
inline constexpr Assumptions no_written_aliases = 1U << 1;  ///< No leaf overlaps another that the kernel writes.
/// In each level that is neither linked nor of several classes, the rows lie at one stride, and are equally long.
inline constexpr Assumptions rows_are_regular = 1U << 2;
inline constexpr Assumptions rows_are_ragged = 1U << 3; ///< The opposite of that.

/// How a variant maps a launch's indices to threads.
enum class Mapping : std::uint8_t {
  task_loop,   ///< Each of the CPU's tasks loops over a box of indices.
  grid_loop,   ///< Each thread loops over the indices in strides of the whole grid, so any grid will do.
  grid_cover,  ///< No thread takes more than `indices_per_thread`, so the grid must be large enough to cover the
               ///< indices.
  grid_groups, ///< A group of threads shares the rounds of each index's loops.
  grid_tiles,  ///< Each block takes one `Schedule::tile` of indices.
  grid_bins,   ///< As `grid_loop` over all dimensions in a row, and each block has its own copies of some arrays.
};
constexpr Mapping last_enumerator(Mapping) { return Mapping::grid_bins; }

/// One compiled form of a kernel. Its condition on a launch is that its assumptions are true, that the grid suits its
/// mapping, and that the device can run it with blocks of that size. The cheapest variant whose condition holds runs.
struct Variant {
  std::string symbol; ///< Of its entry in the images.
  Assumptions assumes = 0;
  Mapping mapping = Mapping::task_loop;
  /// How many indices the grid of a large launch should leave to each thread. They lie along the slowest dimension, or
  /// in a reduction along the fastest.
  std::uint32_t indices_per_thread = 1;
  std::uint32_t cost = 0; ///< It has no unit, and only ranks the variants of one kernel.
  Schedule schedule;
  std::uint32_t shared_bytes = 0; ///< The shared memory that a launch must give each block, if the image has none.

  [[nodiscard]] bool reshapes() const { return !schedule.order.empty(); }
  [[nodiscard]] bool is_allowed_by(Assumptions known) const { return (assumes & ~known) == 0; }

  static void fields(auto& self, auto& visit) {
    visit(1, "symbol", self.symbol);
    visit(2, "assumes", self.assumes);
    visit(3, "mapping", self.mapping);
    visit(4, "indices_per_thread", self.indices_per_thread);
    visit(5, "schedule", self.schedule);
    visit(6, "shared_bytes", self.shared_bytes);
    visit(100, "cost", self.cost);
  }
};

/// One kernel on one family of devices. A `preload` has a plan with objects and leaves only.
struct Plan {
  std::string name;
  std::vector<IndexType> indices;
  std::vector<Object> objects;
  std::vector<Leaf> leaves;
  std::vector<Value> values;
  std::uint64_t block_size = 0;
  std::vector<FaultSite> faults;
  std::vector<std::string> formats; ///< The format strings of its `printf` calls.
  bool recursive = false;
  std::vector<std::uint32_t> team; ///< The team's sizes, if the kernel takes one. Indices then count members.
  std::uint64_t partial_bytes = 0; ///< The room that each block needs for the partial results of reductions.
  std::vector<Variant> variants;   ///< Cheapest first. A kernel's last variant runs any launch; a fusion's need not.
  Summary summary;
  std::vector<std::uint32_t> error_formats; ///< Those of the `formats` that go to `stderr`.
  /// The runtime may join its launches with others. It is short, has one dimension, and leaves no rounding open.
  bool may_be_linked = false;
  /// The caller has vouched that the indices are independent, so only a collision that is certain refuses a launch.
  bool is_vouched = false;
  std::vector<IndexType> folded; ///< The indices that the first of `indices` stands for. See `FoldedDomain`.
  /// Into `Target::kernels`: the same kernel, but with leaves for the numbers that it reads through raw pointers. In a
  /// `StreamScope` it spares the wait for such a number. Its proof knows less, so it may refuse what this one accepts.
  std::uint32_t understudy = none;

  [[nodiscard]] bool has_levels() const { return std::ranges::any_of(leaves, &Leaf::is_level); }
  [[nodiscard]] bool has_arena() const { return std::ranges::any_of(leaves, &Leaf::is_arena); }

  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "indices", self.indices);
    visit(3, "objects", self.objects);
    visit(4, "leaves", self.leaves);
    visit(5, "values", self.values);
    visit(6, "block_size", self.block_size);
    visit(7, "faults", self.faults);
    visit(8, "formats", self.formats);
    visit(9, "recursive", self.recursive);
    visit(10, "team", self.team);
    visit(11, "partial_bytes", self.partial_bytes);
    visit(12, "variants", self.variants);
    visit(13, "summary", self.summary);
    visit(14, "error_formats", self.error_formats);
    visit(15, "is_vouched", self.is_vouched);
    visit(16, "folded", self.folded);
    visit(100, "may_be_linked", self.may_be_linked);
    visit(101, "understudy", self.understudy);
  }
};

/// From NVIDIA's sm_90 on, each kernel of an image begins by waiting for the one before it, and so may start early.
inline bool overlaps_launches(const std::string& architecture) {
  return architecture.starts_with("sm_") && std::strtol(&architecture[3], nullptr, 10) >= 90;
}

/// In the images of other architectures, a variant that `uses_matrix_units` does nothing. The CPU device has such
/// variants only for tests.
inline bool has_matrix_units(const std::string& architecture) {
  if (architecture.starts_with("sm_"))
    return std::strtol(&architecture[3], nullptr, 10) >= 80;
  return architecture == "gfx90a" || architecture == "gfx942" || architecture == "gfx950" || architecture == "cpu";
}

/// One call of `offload`, `offload_args`, `preload` or an algorithm, as the source spells it.
struct CallSite {
  std::string file;
  std::uint32_t line = 0;
  std::vector<std::string> arguments;
  std::uint32_t plan = 0; ///< Into `Target::kernels` or `Manifest::stagings`.

  static void fields(auto& self, auto& visit) {
    visit(1, "file", self.file);
    visit(2, "line", self.line);
    visit(3, "arguments", self.arguments);
    visit(4, "plan", self.plan);
  }
};

/// One kernel that does the work of calls that follow each other in the source. What its variants assume must be true
/// of each of those calls.
struct Fusion {
  std::vector<std::uint32_t> sites; ///< The calls, as numbers into `Manifest::sites`. Empty if this family cannot fuse.
  /// For each leaf of each call in turn, the leaf of `plan` that the compiler guessed it to be.
  std::vector<std::uint32_t> arrays;
  /// The calls' argument blocks and summaries, joined end to end. Its leaves say only which arrays are written.
  Plan plan;

  static void fields(auto& self, auto& visit) {
    visit(1, "sites", self.sites);
    visit(2, "arrays", self.arrays);
    visit(3, "plan", self.plan);
  }
};

constexpr Family last_enumerator(Family) { return Family::opencl; }

/// The plans of a file's kernels, as compiled for one family of devices.
struct Target {
  Family family = Family::cpu;
  std::vector<Plan> kernels;
  std::vector<Fusion> fusions; ///< Every target has the same number.

  static void fields(auto& self, auto& visit) {
    visit(1, "family", self.family);
    visit(2, "kernels", self.kernels);
    visit(3, "fusions", self.fusions);
  }
};

/// A function of a `source=` file, as kernels were compiled from it. See `DefinitionHash`.
struct BorrowedFunction {
  std::string name, file;
  std::uint64_t name_hash = 0, contents_hash = 0;

  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "file", self.file);
    visit(3, "name_hash", self.name_hash);
    visit(4, "contents_hash", self.contents_hash);
  }
};

/// All the tables of one object file.
struct Manifest {
  std::vector<CallSite> sites;
  std::vector<Plan> stagings; ///< The plans of the `preload` calls, which are the same for every family.
  std::vector<Target> targets;
  std::vector<BorrowedFunction> borrowed;

  static void fields(auto& self, auto& visit) {
    visit(1, "sites", self.sites);
    visit(2, "stagings", self.stagings);
    visit(3, "targets", self.targets);
    visit(4, "borrowed", self.borrowed);
  }
};

} // namespace ferry::abi
