// A kernel's access summary: where it reads and writes, and when it faults, as integer expressions over its indices,
// loop counters and launch values. The prover (prover/) evaluates it once those values are known.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ferry::abi {

/// LLVM's operations, all of which wrap. A condition is a number of one bit.
enum class Op : std::uint8_t {
  constant, ///< `number`.
  input,    ///< `Summary::inputs[number]`.
  index,    ///< The launch's index in dimension `number`.
  counter,  ///< How often a loop has gone round.
  opaque,   ///< Any value.
  trunc,
  zext,
  sext,
  add,
  sub,
  mul,
  udiv,
  sdiv,
  urem,
  srem,
  shl,
  lshr,
  ashr,
  bit_and,
  bit_or,
  bit_xor,
  eq,
  ult,
  slt,
  select,
  load, ///< The integer at the offset `a` in leaf `number`, which the kernel does not write.
};
constexpr Op last_enumerator(Op) { return Op::load; }

constexpr unsigned operand_count(Op op) {
  if (op <= Op::sext || op == Op::load)
    return op <= Op::opaque ? 0 : 1;
  return op == Op::select ? 3 : 2;
}

/// One operation. Its operands `a`, `b` and `c` are the numbers of earlier nodes in `Summary::nodes`.
struct Node {
  Op op = Op::opaque;
  std::uint8_t bits = 64;
  std::uint32_t a = 0, b = 0, c = 0;
  std::int64_t number = 0;

  static void fields(auto& self, auto& visit) {
    visit(1, "op", self.op);
    visit(2, "bits", self.bits);
    visit(3, "a", self.a);
    visit(4, "b", self.b);
    visit(5, "c", self.c);
    visit(6, "number", self.number);
  }
};

/// A launch value that the summary depends on.
struct Input {
  std::uint64_t position = 0; ///< Its offset in the argument block.
  std::uint8_t bytes = 8;

  /// Reads it from the words of an argument block.
  [[nodiscard]] std::int64_t value_in(std::span<const std::uint64_t> block) const {
    const std::size_t offset = position % 8;
    std::uint64_t word = block[position / 8] >> (8 * offset);
    if (offset + bytes > 8)
      word |= block[(position / 8) + 1] << (64 - (8 * offset));
    return static_cast<std::int64_t>(word & (UINT64_MAX >> (64 - (8 * bytes))));
  }

  static void fields(auto& self, auto& visit) {
    visit(1, "position", self.position);
    visit(2, "bytes", self.bytes);
  }
};

/// A loop of the kernel.
struct Loop {
  std::uint32_t counter = 0; ///< The node that counts its rounds.
  /// Conditions that hold each time that the loop goes round, and in which nothing but the counter varies.
  std::vector<std::uint32_t> tests;
  bool has_other_exits = false;

  static void fields(auto& self, auto& visit) {
    visit(1, "counter", self.counter);
    visit(2, "tests", self.tests);
    visit(3, "has_other_exits", self.has_other_exits);
  }
};

/// A test in the kernel that leads to a fault.
struct Check {
  std::uint32_t fails = 0;             ///< The node of the condition under which it faults.
  std::uint32_t fault = 0;             ///< Into `Plan::faults`.
  std::uint32_t first = 0, second = 0; ///< The nodes of the fault's two details.
  /// The prover settles a hoisted check before the launch. A variant without it runs only if it is proved to pass.
  bool hoisted = false;
  /// If set, the check runs whenever the enclosing conditions and loops at the depths in `reached_through` let it.
  bool is_certain = false;
  std::vector<std::uint32_t> reached_through;

  static void fields(auto& self, auto& visit) {
    visit(1, "fails", self.fails);
    visit(2, "fault", self.fault);
    visit(3, "first", self.first);
    visit(4, "second", self.second);
    visit(5, "hoisted", self.hoisted);
    visit(6, "is_certain", self.is_certain);
    visit(7, "reached_through", self.reached_through);
  }
};

enum class AccessKind : std::uint8_t {
  read,
  write,
  atomic_read,
  atomic_write,
  claim,        ///< An index's exclusive part of an array, for a region or a reduction. Other code keeps claims apart.
  exempt_write, ///< A write within a claim, or marked `unchecked`. It shows what is written, and is never a race.
  exempt_read,
  update, ///< An atomic step that commutes with the other accesses of the same `Access::operation`.
  /// The kernel keeps the bytes in registers, and stores them late. So it collides with any access of another
  /// operation, even one that the same index makes.
  kept,
};
constexpr AccessKind last_enumerator(AccessKind) { return AccessKind::kept; }

constexpr bool is_atomic(AccessKind kind) {
  return kind == AccessKind::atomic_read || kind == AccessKind::atomic_write;
}
constexpr bool is_exempt(AccessKind kind) {
  return kind == AccessKind::exempt_write || kind == AccessKind::exempt_read;
}
constexpr bool writes(AccessKind kind) {
  return kind != AccessKind::read && kind != AccessKind::atomic_read && kind != AccessKind::exempt_read;
}
/// Whether it may depend on what the memory held before.
constexpr bool reads(AccessKind kind) { return !writes(kind) || is_atomic(kind) || kind == AccessKind::update; }

/// Ferry's own kernels keep some accesses apart in ways that the summary cannot describe. Those have this operation
/// plus the number of their leaf, so they still race with any other use of that memory.
inline constexpr std::uint32_t first_own_operation = 1U << 16;

/// A read or a write of a leaf.
struct Access {
  AccessKind kind = AccessKind::read;
  std::uint32_t leaf = 0;
  std::uint32_t offset = 0, size = 0; ///< The nodes that say which bytes of the leaf it covers.
  std::string location;               ///< "file:line".

  bool is_certain = false; ///< As for a `Check`.
  std::vector<std::uint32_t> reached_through;
  std::uint32_t operation = 0; ///< Two accesses never race if they have the same one, unless that is 0.
  bool is_inspected = false;   ///< The kernel's inspector can tell whether it collides with another such access.

  /// Whether it replaces all of its bytes whenever it is reached.
  [[nodiscard]] bool overwrites() const {
    return is_certain && operation == 0 &&
           (kind == AccessKind::write || kind == AccessKind::exempt_write || kind == AccessKind::kept);
  }

  static void fields(auto& self, auto& visit) {
    visit(1, "kind", self.kind);
    visit(2, "leaf", self.leaf);
    visit(3, "offset", self.offset);
    visit(4, "size", self.size);
    visit(5, "location", self.location);
    visit(6, "is_certain", self.is_certain);
    visit(7, "reached_through", self.reached_through);
    visit(8, "operation", self.operation);
    visit(9, "is_inspected", self.is_inspected);
  }
};

/// One entry of a walk over the kernel's dominator tree. A `condition` or a `loop` holds until its matching `leave`.
struct Step {
  enum class Kind : std::uint8_t { condition, loop, leave, check, access };
  Kind kind = Kind::leave;
  std::uint32_t item = 0; ///< The node of a `condition`. Otherwise into the summary's list of that kind.

  static void fields(auto& self, auto& visit) {
    visit(1, "kind", self.kind);
    visit(2, "item", self.item);
  }
};

constexpr Step::Kind last_enumerator(Step::Kind) { return Step::Kind::access; }

struct Summary {
  std::vector<Input> inputs;
  std::vector<Node> nodes;
  std::vector<Loop> loops;
  std::vector<Check> checks;
  std::vector<Access> accesses;
  std::vector<Step> steps;
  bool has_other_faults = false; ///< The kernel can fault where none of the checks fails.

  static void fields(auto& self, auto& visit) {
    visit(1, "inputs", self.inputs);
    visit(2, "nodes", self.nodes);
    visit(3, "loops", self.loops);
    visit(4, "checks", self.checks);
    visit(5, "accesses", self.accesses);
    visit(6, "steps", self.steps);
    visit(7, "has_other_faults", self.has_other_faults);
  }
};

} // namespace ferry::abi
