#include "prover/general.hpp"

#include "prover/operands.hpp"

#include <cmath>

namespace ferry::prover {
namespace {

/// Returns the positions in a point at which all launches of a set must agree. Those values are conditions, or would
/// make the summary's arithmetic nonlinear in the parameters.
std::vector<std::size_t> find_fixed(const Question& question) {
  const std::vector<abi::Node>& nodes = question.summary.nodes;
  std::vector<std::size_t> fixed;
  for (const abi::Node& node : nodes) {
    if (node.op == abi::Op::input && node.bits == 1)
      fixed.push_back(node.number);
    for (const NodeId operand : Operands(node))
      if (node.op >= abi::Op::mul && node.op <= abi::Op::bit_xor && nodes[operand].op == abi::Op::input)
        fixed.push_back(nodes[operand].number);
  }
  for (std::size_t leaf = 0; leaf < question.aliases.size(); ++leaf)
    fixed.push_back(question.position_of_shift(leaf) + 1);
  return fixed;
}

bool is_as_exact(const Usage& general, const Usage& exact) {
  const auto is_same = [](Usage::Run a, Usage::Run b) { return a == b || (a.size() == 0 && b.size() == 0); };
  const auto needs_no_copy = [](const Usage& usage) {
    return usage.certain.contains(usage.written) || usage.read.contains(usage.written);
  };
  return is_same(general.read, exact.read) && is_same(general.written, exact.written) &&
         (needs_no_copy(general) || !needs_no_copy(exact) || exact.written.size() == 0);
}

/// Widens a set of launches for as long as the prover can show them all to be as safe as the first.
class Search {
public:
  Search(const Question& question, const Verdict& verdict, LaunchSet first)
      : launches(std::move(first)), question_(question), verdict_(verdict), found_(question.usage.size()) {}

  /// Takes the ranges if the proof holds for them. Otherwise it leaves the set as it was.
  bool attempt(const std::array<Interval, max_parameters>& ranges) {
    LaunchSet trial = launches;
    for (std::size_t p = 0; p < trial.directions.size(); ++p)
      trial.directions[p].range = ranges[p];
    Question wider = question_;
    wider.launches = &trial;
    wider.usage = found_;
    Answer answer = prove(wider);
    if (first_checks_.empty())
      first_checks_ = answer.checks;

    std::ranges::fill(trouble_, Interval{infinite, -infinite});
    bool holds =
        verdict_of(answer, question_.summary) == verdict_ && std::ranges::equal(found_, question_.usage, is_as_exact);
    for (std::size_t k = 0; k < answer.checks.size(); ++k)
      if (answer.checks[k] == Outcome::may_fail && first_checks_[k] != Outcome::may_fail) {
        holds = false;
        troubles_seen(answer.failing[k]);
      }
    if (holds) {
      launches = std::move(trial);
      usage = std::move(answer.usage);
    }
    return holds;
  }

  /// Moves one end of a parameter's range outwards. `sign` is 1 for the upper end, and -1 for the lower.
  void widen(std::size_t parameter, int sign) {
    constexpr int most_attempts = 7;
    constexpr Wide leap =
        1024; // Proofs are slow where the kernel's arithmetic may wrap, so it does not go all the way.
    std::array<Interval, max_parameters> ranges;
    std::ranges::transform(launches.directions, ranges.begin(), &LaunchSet::Direction::range);
    Wide& end = sign > 0 ? ranges[parameter].high : ranges[parameter].low;
    Wide good = sign * end;
    const Wide beyond = farthest(parameter, sign) + 1;
    Wide bad = beyond;
    Wide distance = std::min(good + leap, bad - 1);
    for (int attempts = 0; attempts < most_attempts && good < distance; ++attempts) {
      end = sign * distance;
      (attempt(ranges) ? good : bad) = distance;
      // The checks that would fail often tell how far the set may go.
      const Wide first_failure = sign > 0 ? trouble_[parameter].low : -trouble_[parameter].high;
      if (first_failure > good && first_failure <= bad)
        distance = (bad = first_failure) - 1;
      else if (bad == beyond)
        distance = std::min(good * leap, bad - 1);
      else
        distance = std::min<Wide>(std::llround(std::sqrt(static_cast<double>((good + 1) * bad))), bad - 1);
    }
  }

  LaunchSet launches;
  UsageRules usage;

private:
  void troubles_seen(const std::array<Interval, max_parameters>& failing) {
    for (std::size_t p = 0; p < max_parameters; ++p)
      trouble_[p] = trouble_[p].hull(failing[p]);
  }

  /// How far a parameter is worth trying. A launch has at least one index in each dimension.
  [[nodiscard]] Wide farthest(std::size_t parameter, int sign) const {
    Wide distance = power_of_two(30);
    const Point& step = launches.directions[parameter].step;
    for (std::size_t d = 0; d < question_.rank; ++d) {
      const std::size_t begin = question_.position_of_begin(d);
      if (const Wide loss = sign * (Wide{step[begin]} - step[begin + 1]); loss > 0)
        distance = std::min(distance, (Wide{question_.domain.end[d]} - question_.domain.begin[d] - 1) / loss);
    }
    return distance;
  }

  const Question& question_;
  const Verdict& verdict_;
  std::vector<Usage> found_;
  std::vector<Outcome> first_checks_;
  std::array<Interval, max_parameters> trouble_; ///< Where checks failed anew in the latest attempt.
};

} // namespace

std::optional<GeneralProof> GeneralProof::derive(const Question& question, const Verdict& verdict,
                                                 std::span<const Point> earlier) {
  assert(question.measure == nullptr && "what was measured for one launch says nothing of the others");
  Point origin(question.point_size());
  question.write_point(origin);
  const std::vector<std::size_t> fixed = find_fixed(question);
  LaunchSet launches(origin);
  for (const Point& point : earlier)
    if (point.size() == origin.size() &&
        std::ranges::all_of(fixed, [&](std::size_t k) { return point[k] == origin[k]; }))
      launches.aim_at(point);
  launches.untangle();
  if (launches.directions.empty() || verdict.fault || !verdict.collisions.empty())
    return std::nullopt;

  std::array<Interval, max_parameters> seen;
  seen.fill({0, 0});
  Search search(question, verdict, launches);
  if (!search.attempt(seen))
    return std::nullopt;
  for (const Point& point : earlier)
    if (const std::optional<Parameters> found = launches.locate(point))
      for (std::size_t p = 0; p < max_parameters; ++p)
        seen[p] = seen[p].hull({(*found)[p], (*found)[p]});
  // The first end to be moved may leave the others no room. So each parameter starts with the values that it has had,
  // and goes on first in the direction that it has been going.
  if (launches.directions.size() > 1)
    search.attempt(seen);
  for (const int way : {1, -1})
    for (std::size_t p = 0; p < launches.directions.size(); ++p)
      search.widen(p, seen[p].high > -seen[p].low ? -way : way);
  for (std::uint32_t leaf = 0; leaf < question.usage.size(); ++leaf)
    if (!question.usage[leaf].certain.contains(question.usage[leaf].written))
      search.usage.forget_sweeps(leaf);
  return GeneralProof(std::move(search.launches), verdict, std::move(search.usage));
}

const Verdict* GeneralProof::apply(const Question& question, std::span<const std::int64_t> point) const {
  const std::optional<Parameters> parameters = launches_.locate(point);
  if (!parameters || !launches_.allows(*parameters))
    return nullptr;
  if (!question.usage.empty())
    usage_.apply(*parameters, question.domain, question.usage);
  return &verdict_;
}

} // namespace ferry::prover
