// The tables that the compiler fills and the runtime interprets: what each launch moves and passes.
//
// Every record lists its members in `fields`, whose order is the stored format (see encoding.hpp).
#pragma once

#include <ferry/abi/runtime.hpp>
#include <ferry/abi/summary.hpp>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace ferry::abi {

inline constexpr std::uint32_t none = UINT32_MAX;

/// How the user would spell some data: one of the call's arguments, if any, and then a path such as ".cells".
struct Name {
  std::uint32_t argument = none;
  std::string path;

  [[nodiscard]] bool is_empty() const { return argument == none && path.empty(); }

  [[nodiscard]] std::string spell(const std::vector<std::string>& arguments) const {
    if (argument < arguments.size())
      return arguments[argument] + path;
    return path.empty() ? "*this" : path.substr(path.front() == '.' ? 1 : 0);
  }

  static void fields(auto& self, auto& visit) { visit(self.argument, self.path); }
};

/// How an object's address follows from its parent's and from a distance in bytes.
enum class Link : std::uint8_t {
  reference,    ///< It is stored that far into the parent.
  part,         ///< It is that far into the parent.
  whole,        ///< The parent is that far into it.
  virtual_base, ///< Its offset from the parent is stored that far before where the parent's table pointer points.
};

/// A host object that a launch reaches. The first is the root; each other is linked to an earlier one.
struct Object {
  std::uint32_t parent = none;
  std::uint64_t offset = 0; ///< The distance, with the link in its highest byte.
  std::uint64_t size = 0;

  static Object linked(std::uint32_t parent, Link link, std::uint64_t distance, std::uint64_t size) {
    return {.parent = parent, .offset = (static_cast<std::uint64_t>(link) << 56) | distance, .size = size};
  }
  [[nodiscard]] Link link() const { return static_cast<Link>(offset >> 56); }
  [[nodiscard]] std::uint64_t distance() const { return offset << 8 >> 8; }

  static void fields(auto& self, auto& visit) { visit(self.parent, self.offset, self.size); }
};

/// A contiguous array that moves: a container's elements, or a part of an object.
struct Leaf {
  Name name;
  std::uint32_t object = 0;
  std::uint64_t offset = 0;    ///< Of the container or the part, in the object.
  std::uint32_t extent = none; ///< Into `Module::extents`, for a container.
  std::uint64_t container_size = 0;
  std::uint64_t element_size = 0; ///< A part of an object is one element.
  std::uint64_t alignment = 1;
  bool accessed = false; ///< Otherwise only its size or its address is used, and it stays on the host.
  bool written = false;
  bool read = false; ///< By a kernel.

  static void fields(auto& self, auto& visit) {
    visit(self.name, self.object, self.offset, self.extent, self.container_size, self.element_size, self.alignment,
          self.accessed, self.written, self.read);
  }
};

enum class ValueKind : std::uint8_t {
  bytes,       ///< `size` bytes at `offset` in object `source`.
  identity,    ///< Stands for the address of object `source`: it compares as that would, but cannot be followed.
  address,     ///< Where leaf `source` is on the device.
  count,       ///< How many elements leaf `source` has.
  pointer,     ///< The pointer at `offset` in the object of leaf `source`, moved along with that leaf.
  distance,    ///< The bytes from the start of leaf `source` to that pointer.
  begin,       ///< The first index of dimension `source`.
  extent,      ///< How many indices dimension `source` has.
  end,         ///< Past the last index of dimension `source`.
  partials,    ///< The address of the blocks' partial results.
  status,      ///< The address of the device's `Status`.
  tag,         ///< What a fault reports as its kernel.
  stack_limit, ///< The bytes of stack that recursion may use.
};

/// Something that travels with the launch, in the block of kernel arguments.
struct Value {
  ValueKind kind = ValueKind::bytes;
  std::uint32_t source = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = sizeof(std::uint64_t);
  std::uint64_t position = 0; ///< In the block. Later values overwrite earlier ones.
  bool borrowed = false;      ///< Read through a reference, so it may lie inside an array.
  Name name;

  static void fields(auto& self, auto& visit) {
    visit(self.kind, self.source, self.offset, self.size, self.position, self.borrowed, self.name);
  }
};

enum class FaultKind : std::uint8_t {
  subscript, ///< The details are the subscript and the size.
  address,   ///< An access through a pointer or an iterator left its array.
  assertion,
  exception,
  division,
  unreachable,
  abort,
  stack,
};

/// A place where a kernel can fault.
struct FaultSite {
  FaultKind kind = FaultKind::abort;
  std::string file;
  std::uint32_t line = 0;
  std::string text; ///< The assertion, or the exception's type and message.
  Name array;

  static void fields(auto& self, auto& visit) { visit(self.kind, self.file, self.line, self.text, self.array); }
};

/// The values that an index parameter's type holds.
struct IndexType {
  std::int64_t min = 0;
  std::int64_t max = 0;
  std::string spelling;

  static void fields(auto& self, auto& visit) { visit(self.min, self.max, self.spelling); }
};

/// A larger block goes through device memory, and the kernel gets its address.
inline constexpr std::uint64_t max_direct_block = 4000;

/// One kernel on one family of devices. A `preload` has a plan with objects and leaves only.
struct Plan {
  std::string name;
  std::vector<IndexType> indices;
  std::vector<Object> objects;
  std::vector<Leaf> leaves;
  std::vector<Value> values;
  std::uint64_t block_size = 0;
  std::vector<FaultSite> faults;
  std::vector<std::string> formats; ///< Of its `printf` calls.
  bool recursive = false;
  std::vector<std::uint32_t> team; ///< Its sizes, if the kernel takes one. The indices are then those of the members.
  std::uint64_t partial_bytes = 0; ///< For each block, if the kernel has reductions.
  /// How many the tuned variant takes at once: along the slowest dimension, but in a reduction the fastest.
  std::uint32_t indices_per_thread = 1;
  Summary summary;

  static void fields(auto& self, auto& visit) {
    visit(self.name, self.indices, self.objects, self.leaves, self.values, self.block_size, self.faults, self.formats,
          self.recursive, self.team, self.partial_bytes, self.indices_per_thread, self.summary);
  }
};

/// Each kernel is compiled twice.
enum class Variant : std::uint8_t {
  general, ///< Runs any launch.
  tuned,   ///< Assumes that the hoisted checks pass, that no written array has a second name, and (but in a reduction)
           ///< that no GPU thread has more than `Plan::indices_per_thread`.
};

inline std::string kernel_symbol(std::uint32_t kernel, Variant variant) {
  return "ferry_kernel_" + std::to_string(kernel) + (variant == Variant::tuned ? "_tuned" : "_general");
}

/// From NVIDIA's sm_90 on, each kernel of an image begins by waiting for the one before it, and so may start early.
inline bool overlaps_launches(const std::string& architecture) {
  return architecture.starts_with("sm_") && std::strtol(&architecture[3], nullptr, 10) >= 90;
}

struct CallSite {
  std::string file;
  std::uint32_t line = 0;
  std::vector<std::string> arguments;
  std::uint32_t plan = 0; ///< Into `Target::kernels` or `Manifest::stagings`.

  static void fields(auto& self, auto& visit) { visit(self.file, self.line, self.arguments, self.plan); }
};

/// One kernel that does the work of calls that follow each other in the source. It assumes what their tuned variants
/// do.
struct Fusion {
  std::vector<std::uint32_t> sites; ///< None if this family cannot fuse them.
  /// For each leaf of each part, which of the plan's it is taken to be.
  std::vector<std::uint32_t> arrays;
  /// Its block is those of the parts end to end, and its summary theirs in turn. Its leaves say only what is written.
  Plan plan;

  static void fields(auto& self, auto& visit) { visit(self.sites, self.arrays, self.plan); }
};

inline std::string fusion_symbol(std::uint32_t fusion) { return "ferry_fusion_" + std::to_string(fusion); }

struct Target {
  Family family = Family::cpu;
  std::vector<Plan> kernels;
  std::vector<Fusion> fusions; ///< Every target has the same number.

  static void fields(auto& self, auto& visit) { visit(self.family, self.kernels, self.fusions); }
};

struct Manifest {
  std::vector<CallSite> sites;
  std::vector<Plan> stagings;
  std::vector<Target> targets;

  static void fields(auto& self, auto& visit) { visit(self.sites, self.stagings, self.targets); }
};

} // namespace ferry::abi
