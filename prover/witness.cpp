#include "prover/witness.hpp"

#include "prover/arithmetic.hpp"
#include "prover/operands.hpp"

#include <algorithm>
#include <cassert>
#include <ranges>

namespace ferry::prover {
namespace {

/// Runs the summary for single indices, as far as it says for certain what they do.
class Rehearsal {
public:
  explicit Rehearsal(const Question& question) : question_(question), summary_(question.summary) {}

  /// Returns some of the bytes that an access covers at one index, as offsets from the first of its aliases.
  std::vector<Usage::Run> bytes_of(std::uint32_t access, std::int64_t index) {
    index_ = index;
    counters_.assign(summary_.nodes.size(), std::nullopt);
    rounds_left_ = 1024;
    found_.clear();
    evaluate();
    run(summary_.accesses[access], way_to(access));
    return found_;
  }

private:
  /// Returns the conditions and loops that alone decide whether an access is made.
  [[nodiscard]] std::vector<abi::Step> way_to(std::uint32_t number) const {
    using enum abi::Step::Kind;
    std::vector<abi::Step> around;
    for (const abi::Step step : summary_.steps) {
      if (step.kind == access && step.item == number)
        break;
      if (step.kind == leave)
        around.pop_back();
      else if (step.kind == condition || step.kind == loop)
        around.push_back(step);
    }
    std::vector<abi::Step> way;
    for (const std::uint32_t depth : summary_.accesses[number].reached_through)
      way.push_back(around[depth]);
    return way;
  }

  void evaluate() {
    values_.clear();
    for (const abi::Node& node : summary_.nodes)
      values_.push_back(value_of(node));
  }

  [[nodiscard]] std::optional<std::int64_t> value_of(const abi::Node& node) const {
    if (node.op == abi::Op::constant || node.op == abi::Op::input)
      return wrap(node.op == abi::Op::input ? question_.inputs[node.number] : node.number, node.bits);
    if (node.op == abi::Op::index || node.op == abi::Op::counter)
      return node.op == abi::Op::index ? index_ : counters_[values_.size()];
    std::array<std::int64_t, 3> operands{};
    std::size_t count = 0;
    for (const std::uint32_t operand : Operands(node)) {
      const std::optional<std::int64_t> known = values_[operand];
      if (!known)
        return std::nullopt;
      operands[count++] = *known;
    }
    return apply(node, summary_.nodes[node.a].bits, operands[0], operands[1], operands[2]);
  }

  [[nodiscard]] bool holds(std::uint32_t condition) const { return values_[condition].value_or(0) != 0; }

  void run(const abi::Access& access, std::span<const abi::Step> way) {
    if (way.empty()) {
      const std::optional<std::int64_t> offset = values_[access.offset];
      const std::optional<std::int64_t> size = values_[access.size];
      const auto is_near = [](std::int64_t bytes) { return -Usage::Run::far < bytes && bytes < Usage::Run::far; };
      if (const std::int64_t shift = question_.alias_of(access).shift;
          offset && size && is_near(*offset) && is_near(*size))
        found_.push_back({.begin = shift + *offset, .end = shift + *offset + *size});
    } else if (way.front().kind == abi::Step::Kind::loop) {
      run_loop(summary_.loops[way.front().item], access, way.subspan(1));
    } else if (holds(way.front().item)) {
      run(access, way.subspan(1));
    }
  }

  void run_loop(const abi::Loop& loop, const abi::Access& access, std::span<const abi::Step> inside) {
    for (std::int64_t round = 0; rounds_left_-- > 0; ++round) {
      counters_[loop.counter] = wrap(round, summary_.nodes[loop.counter].bits);
      evaluate();
      const bool goes_round =
          !loop.has_other_exits && std::ranges::all_of(loop.tests, [&](std::uint32_t test) { return holds(test); });
      run(access, inside);
      if (!goes_round)
        break;
    }
  }

  const Question& question_;
  const abi::Summary& summary_;
  std::int64_t index_ = 0;
  std::vector<std::optional<std::int64_t>> counters_, values_; ///< For each node.
  std::int64_t rounds_left_ = 0;
  std::vector<Usage::Run> found_;
};

/// For each node, whether it depends on the contents of memory or on anything else that the summary does not know.
std::vector<bool> find_unknowns(const abi::Summary& summary) {
  std::vector<bool> is_unknown;
  is_unknown.reserve(summary.nodes.size());
  for (const abi::Node& node : summary.nodes)
    is_unknown.push_back(
        node.op == abi::Op::opaque || node.op == abi::Op::load ||
        std::ranges::any_of(Operands(node), [&](std::uint32_t operand) { return is_unknown[operand]; }));
  return is_unknown;
}

/// Shrinks the launch for as long as the pair still seems to collide, and tries the two indices at its ends.
bool has_witness(Question question, Collision pair) {
  abi::Domain domain = question.domain;
  const Question part{
      .summary = question.summary, .domain = domain, .rank = 1, .inputs = question.inputs, .aliases = question.aliases};
  const std::vector only = {pair};
  const auto move_inwards = [&](std::int64_t& bound, std::int64_t other) {
    std::int64_t colliding = bound;
    while (std::abs(other - colliding) > 1) {
      bound = colliding + ((other - colliding) / 2);
      (prove(part, 1, &only).collisions.empty() ? other : colliding) = bound;
    }
    bound = colliding;
  };
  move_inwards(domain.end[0], domain.begin[0] + 1);
  move_inwards(domain.begin[0], domain.end[0] - 1);

  Rehearsal rehearsal(question);
  const auto meet = [&](std::int64_t one, std::int64_t other) {
    const std::vector<Usage::Run> written = rehearsal.bytes_of(pair.first, one);
    return std::ranges::any_of(rehearsal.bytes_of(pair.second, other), [&](Usage::Run used) {
      return std::ranges::any_of(
          written, [&](Usage::Run run) { return std::max(run.begin, used.begin) < std::min(run.end, used.end); });
    });
  };
  const std::int64_t first = domain.begin[0];
  const std::int64_t last = domain.end[0] - 1;
  return first != last && (meet(first, last) || meet(last, first));
}

} // namespace

Answer prove_vouched(const Question& question) {
  assert(question.rank == 1 && "the standard's algorithms have one dimension");
  Answer answer = prove(question, SIZE_MAX);
  const abi::Summary& summary = question.summary;
  const std::vector<bool> is_unknown = find_unknowns(summary);
  const auto is_described = [&](std::uint32_t access) {
    return summary.accesses[access].is_certain && !is_unknown[summary.accesses[access].offset];
  };
  const auto certain = std::ranges::find_if(answer.collisions, [&](Collision pair) {
    return are_exclusive(summary, pair.first, pair.second) ||
           (is_described(pair.first) && is_described(pair.second) && has_witness(question, pair));
  });
  answer.collisions = certain != answer.collisions.end() ? std::vector{*certain} : std::vector<Collision>();
  return answer;
}

} // namespace ferry::prover
