// Random summaries, and what happens when they run.
#pragma once

#include "prover/prover.hpp"

#include <map>
#include <numeric>
#include <random>
#include <set>

namespace ferry::prover {

using abi::AccessKind;
using abi::Op;
using StepKind = abi::Step::Kind;

/// Over one array, and two indices. With `inputs`, it also adds those to its subscripts and conditions.
class RandomKernel {
public:
  explicit RandomKernel(unsigned seed, std::size_t count = 0) : inputs(count), random_(seed) {
    summary.inputs.resize(count);
    for (std::size_t d = 0; d < 2; ++d) {
      domain.begin[d] = among({0, 0, 0, 1, -2, 120});
      domain.end[d] = domain.begin[d] + among({1, 2, 3, 4, 8});
      variables_.push_back(add({.op = Op::index, .number = static_cast<std::int64_t>(d)}));
    }
    has_digits_ = random_() % 3 == 0;
    for (std::int64_t count = among({1, 1, 2}); count > 0; --count)
      statement(0);
  }

  std::int64_t among(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  abi::Summary summary;
  abi::Domain domain{};
  std::vector<std::int64_t> inputs;

private:
  NodeId add(const abi::Node& node) {
    summary.nodes.push_back(node);
    return summary.nodes.size() - 1;
  }
  NodeId constant(std::int64_t number, std::uint8_t bits) {
    return add({.op = Op::constant, .bits = bits, .number = wrap(number, bits)});
  }
  NodeId binary(Op op, NodeId a, NodeId b) {
    return add({.op = op, .bits = op >= Op::eq ? std::uint8_t{1} : summary.nodes[a].bits, .a = a, .b = b});
  }
  NodeId narrowed(NodeId id, std::uint8_t bits) {
    return bits == 64 ? id : add({.op = Op::trunc, .bits = bits, .a = id});
  }
  std::uint8_t width() { return static_cast<std::uint8_t>(among({8, 32, 64, 64})); }

  NodeId number(std::uint8_t bits) {
    const NodeId plain = constant(among({0, 1, 1, 2, 3, 4, 8, 8, 16, 32, 100, -1, -8, INT32_MAX, INT64_MIN}), bits);
    if (random_() % 8 != 0)
      return plain;
    const auto op = static_cast<Op>(static_cast<int>(Op::add) + (random_() % 13));
    return binary(op, plain, constant(among({1, 2, 3}), bits));
  }

  /// May take the number apart, and put it together in another way.
  NodeId digits_of(NodeId whole) {
    const std::uint8_t bits = summary.nodes[whole].bits;
    const auto with = [&](Op op, NodeId left, std::int64_t right) { return binary(op, left, constant(right, bits)); };
    const std::int64_t base = among({1, 2, 2, 3, 4});
    switch (has_digits_ ? random_() % 8 : 7) {
    case 0:
      return binary(Op::add, with(Op::mul, with(Op::udiv, whole, base), among({1, 4, 8})), with(Op::urem, whole, base));
    case 1:
      return binary(Op::add, with(Op::sdiv, whole, base), with(Op::mul, with(Op::srem, whole, among({base, 2})), 8));
    case 2:
      return with(std::array{Op::bit_and, Op::bit_or, Op::bit_xor, Op::bit_xor}.at(random_() % 4), whole,
                  among({1, 2, 3, 4, 5, 6, -2}));
    case 3:
      return binary(Op::add, with(Op::shl, with(Op::bit_and, whole, 1), 3),
                    with(random_() % 2 == 0 ? Op::lshr : Op::ashr, whole, 1));
    default:
      return whole;
    }
  }

  NodeId affine(std::uint8_t bits, unsigned rarity) {
    NodeId sum = constant(among({0, 0, 0, 1, 3, -1}), bits);
    for (const NodeId variable : variables_)
      if (random_() % 8 >= rarity)
        sum = binary(random_() % 6 == 0 ? Op::sub : Op::add, sum,
                     binary(Op::mul, digits_of(narrowed(variable, bits)), number(bits)));
    for (std::size_t k = 0; k < inputs.size(); ++k)
      if (random_() % 2 == 0) {
        const NodeId input = narrowed(add({.op = Op::input, .number = static_cast<std::int64_t>(k)}), bits);
        sum = binary(Op::add, sum, binary(Op::mul, digits_of(input), constant(among({1, 1, 4, -1}), bits)));
      }
    return sum;
  }

  NodeId condition() {
    const std::uint8_t bits = width();
    const NodeId left = affine(bits, 4);
    NodeId result = binary(std::array{Op::eq, Op::ult, Op::slt}.at(random_() % 3), left, affine(bits, 7));
    if (random_() % 4 == 0)
      result = binary(random_() % 2 == 0 ? Op::bit_and : Op::bit_or, result, condition());
    return random_() % 2 == 0 ? result : binary(Op::bit_xor, result, constant(-1, 1));
  }

  void access(std::uint32_t depth) {
    const std::uint8_t bits = width();
    NodeId element = affine(bits, 1);
    if (bits != 64)
      element = add({.op = random_() % 2 == 0 ? Op::sext : Op::zext, .a = element});
    const NodeId size = constant(among({1, 1, 2}), 64);
    std::vector<std::uint32_t> through(depth);
    std::iota(through.begin(), through.end(), 0);
    summary.steps.push_back({.kind = StepKind::access, .item = static_cast<std::uint32_t>(summary.accesses.size())});
    summary.accesses.push_back({.kind = random_() % 3 == 0 ? AccessKind::read : AccessKind::write,
                                .offset = random_() % 2 == 0 ? element : binary(Op::shl, element, constant(1, 64)),
                                .size = size,
                                .is_certain = true,
                                .reached_through = through});
  }

  void loop(std::uint32_t depth) {
    const std::uint8_t bits = width();
    const NodeId counter = add({.op = Op::counter});
    const NodeId limit = affine(bits, 6);
    const NodeId now = binary(Op::mul, narrowed(counter, bits), constant(among({1, 1, 2, -1}), bits));
    NodeId test = binary(std::array{Op::eq, Op::ult, Op::slt}.at(random_() % 3), now, limit);
    if (summary.nodes[test].op == Op::eq || random_() % 4 == 0)
      test = binary(Op::bit_xor, test, constant(-1, 1));
    summary.steps.push_back({.kind = StepKind::loop, .item = static_cast<std::uint32_t>(summary.loops.size())});
    summary.loops.push_back({.counter = counter, .tests = {test}});
    variables_.push_back(counter);
    statement(depth + 1);
    variables_.pop_back();
  }

  void statement(std::uint32_t depth) {
    const unsigned roll = depth < 3 ? random_() % 8 : 0;
    if (roll < 4)
      return access(depth);
    if (roll == 4 && variables_.size() == 2) {
      loop(depth);
    } else {
      NodeId holds = condition();
      if (roll == 5) {
        summary.steps.push_back({.kind = StepKind::check, .item = static_cast<std::uint32_t>(summary.checks.size())});
        summary.checks.push_back({.fails = holds, .hoisted = true});
        holds = binary(Op::bit_xor, holds, constant(-1, 1));
      }
      summary.steps.push_back({.kind = StepKind::condition, .item = holds});
      statement(depth + 1);
    }
    summary.steps.push_back({.kind = StepKind::leave});
  }

  std::mt19937 random_;
  std::vector<NodeId> variables_;
  bool has_digits_ = false;
};

struct Execution {
  explicit Execution(const RandomKernel& kernel) : summary(kernel.summary), inputs(kernel.inputs) {
    for (index[0] = kernel.domain.begin[0]; index[0] < kernel.domain.end[0]; ++index[0])
      for (index[1] = kernel.domain.begin[1]; index[1] < kernel.domain.end[1]; ++index[1])
        run(0, true);
  }

  [[nodiscard]] std::int64_t value(NodeId id) const {
    const abi::Node& node = summary.nodes[id];
    if (node.op == Op::input)
      return inputs.at(node.number);
    if (abi::operand_count(node.op) == 0)
      return node.op == Op::constant ? node.number : node.op == Op::counter ? counter : index.at(node.number); // NOLINT
    const Wide a = value(node.a);
    const Wide b = abi::operand_count(node.op) == 2 ? value(node.b) : 0;
    const Wide period = power_of_two(summary.nodes[node.a].bits);
    const Wide left = a < 0 ? a + period : a;
    const Wide right = b < 0 ? b + period : b;
    const Wide divisor = b == 0 ? 1 : b;
    const auto shift = static_cast<unsigned>(b) % 4;
    // From `trunc` to `slt`. Divisors and shifts are small and positive.
    const std::array<Wide, 19> results = {
        a,           left,           a,           a + b,        a - b,         a * b,      left / divisor,
        a / divisor, left % divisor, a % divisor, a << shift,   left >> shift, a >> shift, a & b,
        a | b,       a ^ b,          a == b,      left < right, a < b};
    return wrap(results.at(static_cast<int>(node.op) - static_cast<int>(Op::trunc)), node.bits);
  }

  /// Returns the step after the scope.
  std::size_t run(std::size_t next, bool is_live) {
    while (next < summary.steps.size()) {
      const auto [kind, item] = summary.steps[next++];
      if (kind == StepKind::leave)
        break;
      if (kind == StepKind::condition) {
        next = run(next, is_live && value(item) != 0);
      } else if (kind == StepKind::loop) {
        const std::size_t body = next;
        counter = 0;
        for (next = run(body, is_live); is_live && value(summary.loops[item].tests[0]) != 0 && ++counter < 300;)
          run(body, true);
      } else if (is_live && kind == StepKind::check) {
        has_failed |= value(summary.checks[item].fails) != 0;
      } else if (is_live) {
        touch(summary.accesses[item]);
      }
    }
    return next;
  }

  void touch(const abi::Access& access) {
    for (Wide byte = value(access.offset), end = byte + value(access.size); byte < end; ++byte) {
      users[byte].insert(index);
      (writes(access.kind) ? written : read).insert(byte);
    }
  }

  const abi::Summary& summary;
  const std::vector<std::int64_t>& inputs;
  std::array<std::int64_t, 2> index{};
  std::int64_t counter = 0;
  bool has_failed = false;
  std::map<Wide, std::set<std::array<std::int64_t, 2>>> users;
  std::set<Wide> read, written;
};

inline bool is_safe(const Execution& truth) {
  return std::ranges::all_of(truth.written, [&](Wide byte) { return truth.users.at(byte).size() == 1; });
}

inline bool describes(const Usage& usage, const Execution& truth) {
  const std::set<Wide>& written = truth.written;
  const auto is_in = [](Usage::Run run, Wide byte) {
    return byte <= -Usage::Run::far || byte >= Usage::Run::far - 1 || run.contains(Usage::Run::of(byte, byte + 1));
  };
  const auto is_told = [&](Wide byte) {
    return is_in({}, byte) || (is_in(usage.written, byte) && written.contains(byte ^ (usage.unit - 1)));
  };
  return std::ranges::all_of(written, is_told) &&
         std::ranges::all_of(truth.read, [&](Wide byte) { return is_in(usage.read, byte); }) &&
         std::distance(written.lower_bound(usage.certain.begin), written.lower_bound(usage.certain.end)) ==
             usage.certain.size();
}

} // namespace ferry::prover
