// The quick proof against an execution of random summaries.

#include "prover/linear.hpp"
#include "prover/quick.hpp"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

namespace ferry::prover {
namespace {

using abi::AccessKind;
using abi::Op;
using StepKind = abi::Step::Kind;

/// Over one array, and two indices.
class RandomKernel {
public:
  explicit RandomKernel(unsigned seed) : random_(seed) {
    for (std::size_t d = 0; d < 2; ++d) {
      domain.begin[d] = among({0, 0, 0, 1, -2, 120});
      domain.end[d] = domain.begin[d] + among({1, 2, 3, 4, 8});
      variables_.push_back(add({.op = Op::index, .number = static_cast<std::int64_t>(d)}));
    }
    for (std::int64_t count = among({1, 1, 2}); count > 0; --count)
      statement(0);
  }

  std::int64_t among(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  abi::Summary summary;
  abi::Domain domain{};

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

  NodeId affine(std::uint8_t bits, unsigned rarity) {
    NodeId sum = constant(among({0, 0, 0, 1, 3, -1}), bits);
    for (const NodeId variable : variables_)
      if (random_() % 8 >= rarity)
        sum = binary(random_() % 6 == 0 ? Op::sub : Op::add, sum,
                     binary(Op::mul, narrowed(variable, bits), number(bits)));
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
};

struct Execution {
  explicit Execution(const RandomKernel& kernel) : summary(kernel.summary) {
    for (index[0] = kernel.domain.begin[0]; index[0] < kernel.domain.end[0]; ++index[0])
      for (index[1] = kernel.domain.begin[1]; index[1] < kernel.domain.end[1]; ++index[1])
        run(0, true);
  }

  [[nodiscard]] std::int64_t value(NodeId id) const {
    const abi::Node& node = summary.nodes[id];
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
      if (writes(access.kind))
        written.insert(byte);
    }
  }

  const abi::Summary& summary;
  std::array<std::int64_t, 2> index{};
  std::int64_t counter = 0;
  bool has_failed = false;
  std::map<Wide, std::set<std::array<std::int64_t, 2>>> users;
  std::set<Wide> written;
};

bool describes(const Usage& usage, const std::set<Wide>& written) {
  const auto is_told = [&](Wide byte) {
    return byte <= -Usage::Run::far || byte >= Usage::Run::far - 1 ||
           (usage.written.contains(Usage::Run::of(byte, byte + 1)) && written.contains(byte ^ (usage.unit - 1)));
  };
  return std::ranges::all_of(written, is_told) &&
         std::distance(written.lower_bound(usage.certain.begin), written.lower_bound(usage.certain.end)) ==
             usage.certain.size();
}

TEST(QuickProof, ClearsOnlyWhatIsSafe) {
  int cleared = 0;
  int with_loops = 0;
  int overwritten = 0;
  for (unsigned seed = 0; seed < 10'000; ++seed) {
    RandomKernel kernel(seed);
    const std::int64_t bytes = kernel.among({1, 2, 3, 4, 8});
    Usage usage;
    const Question question{.summary = kernel.summary, .domain = kernel.domain, .rank = 2, .usage = {&usage, 1}};
    const std::optional<Clearance> clearance = clear_quickly(question);
    if (!clearance)
      continue;
    const Execution truth(kernel);
    ASSERT_FALSE(truth.has_failed || clearance->may_fail) << seed;
    for (const Wide byte : truth.written)
      ASSERT_EQ(truth.users.at(byte).size(), 1U) << seed;
    ASSERT_TRUE(describes(usage, truth.written)) << seed;
    ++cleared;
    with_loops += !kernel.summary.loops.empty() && !truth.written.empty() ? 1 : 0;
    overwritten += usage.certain.contains({.end = bytes}) ? 1 : 0;

    prove(question);
    ASSERT_TRUE(describes(usage, truth.written)) << seed;
  }
  EXPECT_GT(cleared, 2000);
  EXPECT_GT(with_loops, 20);
  EXPECT_GT(overwritten, 20);
}

} // namespace
} // namespace ferry::prover
