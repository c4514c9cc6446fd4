// A kernel's access summary: where it reads and writes, and when it faults, as integer expressions over its indices,
// loop counters and launch values. The prover (prover/) evaluates it once those values are known.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ferry::abi {

/// LLVM's operations, all of which wrap. A condition is a number of one bit.
enum class Op : std::uint8_t {
  constant, ///< `number`.
  input,    ///< `Summary::inputs[number]`.
  index,    ///< Of dimension `number`.
  counter,  ///< How often a loop has gone round.
  opaque,   ///< Anything. Unless `number` is 0, an aligned integer from leaf `number - 1`, which the kernel only reads.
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
};

constexpr unsigned operand_count(Op op) {
  if (op <= Op::sext)
    return op <= Op::opaque ? 0 : 1;
  return op == Op::select ? 3 : 2;
}

/// Its operands are earlier nodes.
struct Node {
  Op op = Op::opaque;
  std::uint8_t bits = 64;
  std::uint32_t a = 0, b = 0, c = 0;
  std::int64_t number = 0;

  static void fields(auto& self, auto& visit) { visit(self.op, self.bits, self.a, self.b, self.c, self.number); }
};

/// A launch value that the summary depends on.
struct Input {
  std::uint64_t position = 0; ///< In the argument block.
  std::uint8_t bytes = 8;

  static void fields(auto& self, auto& visit) { visit(self.position, self.bytes); }
};

struct Loop {
  std::uint32_t counter = 0;
  /// Conditions that hold each time that the loop goes round, and in which nothing but the counter varies.
  std::vector<std::uint32_t> tests;
  bool has_other_exits = false;

  static void fields(auto& self, auto& visit) { visit(self.counter, self.tests, self.has_other_exits); }
};

struct Check {
  std::uint32_t fails = 0;             ///< The condition.
  std::uint32_t fault = 0;             ///< Into `Plan::faults`.
  std::uint32_t first = 0, second = 0; ///< The fault's details.
  /// The tuned variant leaves it out, and so runs only where it is proved to pass.
  bool hoisted = false;
  /// If set, the check runs whenever the enclosing guards and loops at the depths in `reached_through` let it.
  bool is_certain = false;
  std::vector<std::uint32_t> reached_through;

  static void fields(auto& self, auto& visit) {
    visit(self.fails, self.fault, self.first, self.second, self.hoisted, self.is_certain, self.reached_through);
  }
};

enum class AccessKind : std::uint8_t {
  read,
  write,
  atomic_read,
  atomic_write,
  claim, ///< A write that something else keeps from colliding with itself: a region's part, or a reduction's result.
  exempt_write, ///< One within a claim, or marked `unchecked`. It only shows what is written.
};

constexpr bool is_atomic(AccessKind kind) {
  return kind == AccessKind::atomic_read || kind == AccessKind::atomic_write;
}
constexpr bool writes(AccessKind kind) { return kind != AccessKind::read && kind != AccessKind::atomic_read; }

struct Access {
  AccessKind kind = AccessKind::read;
  std::uint32_t leaf = 0;
  std::uint32_t offset = 0, size = 0; ///< Nodes, in bytes.
  std::string location;               ///< "file:line".

  bool is_certain = false; ///< As for a `Check`.
  std::vector<std::uint32_t> reached_through;

  static void fields(auto& self, auto& visit) {
    visit(self.kind, self.leaf, self.offset, self.size, self.location, self.is_certain, self.reached_through);
  }
};

/// The steps walk the kernel's dominator tree. A `guard` or a `loop` holds until its `leave`.
struct Step {
  enum class Kind : std::uint8_t { guard, loop, leave, check, access };
  Kind kind = Kind::leave;
  std::uint32_t item = 0; ///< A node for `guard`; otherwise into the list of that kind.

  static void fields(auto& self, auto& visit) { visit(self.kind, self.item); }
};

struct Summary {
  std::vector<Input> inputs;
  std::vector<Node> nodes;
  std::vector<Loop> loops;
  std::vector<Check> checks;
  std::vector<Access> accesses;
  std::vector<Step> steps;
  bool has_other_faults = false; ///< The kernel can fault where none of the checks fails.

  static void fields(auto& self, auto& visit) {
    visit(self.inputs, self.nodes, self.loops, self.checks, self.accesses, self.steps, self.has_other_faults);
  }
};

} // namespace ferry::abi
