#include "prover/prover.hpp"

#include "prover/cases.hpp"
#include "prover/evaluator.hpp"
#include "prover/races.hpp"

#include <cassert>
#include <set>

namespace ferry::prover {
namespace {

using abi::AccessKind;
using Assumed = Evaluator::Assumed;

/// Takes the summary's steps in order, judging each check and noting each access. It then compares the accesses.
class Walk {
public:
  explicit Walk(const Question& question)
      : question_(question), summary_(question.summary), evaluator_(question), footprints_(summary_.accesses.size()) {
    if (question.launches != nullptr)
      answer_.failing.resize(summary_.checks.size());
    answer_.checks.assign(summary_.checks.size(), Outcome::unreached);
    for (const abi::Access& access : summary_.accesses)
      if (writes(access.kind))
        written_.insert(question.alias_of(access).first);
  }

  Answer run(std::size_t max_collisions, const std::vector<Collision>* only) {
    const Evaluator::Mark start = evaluator_.mark();
    std::size_t dead_scopes = 0;
    for (const auto& [kind, item] : summary_.steps) {
      if (dead_scopes > 0) {
        dead_scopes += kind == abi::Step::Kind::condition || kind == abi::Step::Kind::loop ? 1 : 0;
        dead_scopes -= kind == abi::Step::Kind::leave ? 1 : 0;
      } else if (!take(kind, item)) {
        leave();
        dead_scopes = 1;
      }
    }
    evaluator_.rewind(start);

    const auto examine = [&](std::uint32_t first, std::uint32_t second) {
      const auto& accesses = summary_.accesses;
      const bool is_doubt = accesses[first].is_inspected && accesses[second].is_inspected;
      const auto is_alike = [&](const Collision& known) {
        return question_.alias_of(accesses[known.first]).first == question_.alias_of(accesses[first]).first;
      };
      if (answer_.collisions.size() < max_collisions && (!is_doubt || std::ranges::none_of(answer_.doubts, is_alike)) &&
          collide(first, second))
        (is_doubt ? answer_.doubts : answer_.collisions).emplace_back(first, second);
    };
    if (only != nullptr)
      std::ranges::for_each(*only, [&](const Collision& pair) { examine(pair.first, pair.second); });
    else
      for_each_overlap(examine);
    answer_.usage.apply({}, question_.domain, question_.usage);
    return std::move(answer_);
  }

private:
  struct Scope {
    Evaluator::Mark mark;
    bool is_faithful;
    Knowledge::Mark entered;
    std::optional<NodeId> counter;
  };

  /// Visits each pair of a write and another access whose spans overlap, in the order of the summary. Most pairs in a
  /// long kernel lie apart, so the loop reads nothing but the spans.
  void for_each_overlap(const auto& visit) const {
    struct Span {
      Interval bytes;
      std::uint32_t access;
      bool is_written;
    };
    std::vector<Span> spans;
    for (std::uint32_t access = 0; access < footprints_.size(); ++access)
      if (const std::optional<Footprint>& footprint = footprints_[access])
        spans.push_back({footprint->span, access, writes(summary_.accesses[access].kind)});
    for (const Span& first : spans)
      for (const Span& second : first.is_written ? std::span(spans) : std::span<Span>())
        if (first.bytes.low <= second.bytes.high && second.bytes.low <= first.bytes.high &&
            (second.access >= first.access || !second.is_written))
          visit(first.access, second.access);
  }

  /// Returns false if the step opens a scope that no index enters.
  bool take(abi::Step::Kind kind, std::uint32_t item) {
    using enum abi::Step::Kind;
    const Evaluator::Mark before = evaluator_.mark();
    switch (kind) {
    case condition: {
      const Assumed assumed = evaluator_.assume({item});
      scopes_.push_back(
          {.mark = before, .is_faithful = assumed == Assumed::faithfully, .entered = evaluator_.mark().knowledge});
      return assumed != Assumed::impossible;
    }
    case loop:
      scopes_.push_back({.mark = before,
                         .is_faithful = evaluator_.enter_loop(summary_.loops[item]),
                         .entered = evaluator_.mark().knowledge,
                         .counter = summary_.loops[item].counter});
      break;
    case leave:
      this->leave();
      break;
    case check:
      judge(item);
      break;
    case access:
      record(item);
      if (!question_.usage.empty()) {
        answer_.usage.note(summary_.accesses[item], evaluator_);
        record_sweep(summary_.accesses[item]);
      }
      break;
    }
    return true;
  }

  void leave() {
    assert(!scopes_.empty() && "each `leave` closes a condition or a loop");
    evaluator_.rewind(scopes_.back().mark);
    scopes_.pop_back();
  }

  void judge(std::uint32_t number) {
    const abi::Check& check = summary_.checks[number];
    const bool may_fail = evaluator_.is_possible({check.fails});
    answer_.checks[number] = may_fail ? Outcome::may_fail : Outcome::passes;
    if (may_fail && question_.launches != nullptr)
      return locate_failures(number);
    if (!may_fail || answer_.fault || !check.is_certain ||
        !std::ranges::all_of(check.reached_through, [&](std::uint32_t depth) { return scopes_[depth].is_faithful; }))
      return;

    Knowledge& known = evaluator_.knowledge();
    evaluator_.for_each_way({check.fails}, [&](bool is_faithful) {
      const std::vector<Form> forms =
          evaluator_.with_indices({evaluator_.value(check.first, true), evaluator_.value(check.second, true)});
      if (!is_faithful || !known.pick_solution(forms))
        return false;
      Witness& witness = answer_.fault.emplace(Witness{.check = number});
      for (std::size_t k = 0; k < forms.size(); ++k)
        (k < 2 ? witness.detail[k] : witness.index[k - 2]) = wrap(known.estimate(forms[k]).low, 64);
      return true;
    });
  }

  void locate_failures(std::uint32_t check) {
    std::array<Interval, max_parameters>& ranges = answer_.failing[check];
    ranges.fill({infinite, -infinite});
    evaluator_.for_each_way({summary_.checks[check].fails}, [&](bool) {
      for (std::size_t p = 0; p < evaluator_.parameters(); ++p)
        ranges[p] = ranges[p].hull(evaluator_.knowledge().bounds(Form::of(evaluator_.parameter(p))));
      return false;
    });
  }

  void record(std::uint32_t number) {
    const abi::Access& access = summary_.accesses[number];
    if (written_.contains(question_.alias_of(access).first) && !is_exempt(access.kind))
      footprints_[number] = footprint_of(access, evaluator_);
  }

  /// Notes a write as a sweep if it runs for every combination of some indices and counters.
  void record_sweep(const abi::Access& access) {
    if (!access.overwrites())
      return;
    const Knowledge& known = evaluator_.knowledge();
    std::vector<Form> free = evaluator_.with_indices({});
    for (const std::uint32_t depth : access.reached_through) {
      const Scope& scope = scopes_[depth];
      if (scope.counter)
        free.push_back(evaluator_.value(*scope.counter, true));
      // A limit on any other variable, such as a remainder, leaves gaps that the ranges of the free ones do not show.
      if (!scope.is_faithful || !known.only_narrowed(free, scope.mark.knowledge, scope.entered))
        return;
    }
    answer_.usage.note_sweep(access, evaluator_, free);
  }

  [[nodiscard]] bool collide(std::uint32_t first, std::uint32_t second) {
    const std::optional<Footprint>& one = footprints_[first];
    const std::optional<Footprint>& other = footprints_[second];
    if (!one || !other || !can_race(question_, first, second))
      return false;
    if (are_exclusive(summary_, first, second))
      return one->span.low <= other->span.high && other->span.low <= one->span.high;
    if (!may_collide(*one, *other, evaluator_))
      return false;

    Cases& cases = cases_ ? *cases_ : cases_.emplace(question_, evaluator_);
    const auto& ones = cases.of(first);
    const auto& others = cases.of(second);
    return !ones || !others || may_collide(*ones, *others, evaluator_, effort_left_);
  }

  const Question& question_;
  const abi::Summary& summary_;
  Evaluator evaluator_;
  std::vector<Scope> scopes_;
  std::set<std::uint32_t> written_; ///< The first of each set of aliases that is written.
  std::vector<std::optional<Footprint>> footprints_;
  std::optional<Cases> cases_;
  std::int64_t effort_left_ = 10'000'000; ///< Bounds the work on cases, of which there can be thousands of pairs.
  Answer answer_;
};

} // namespace

void Question::write_point(std::span<std::int64_t> point) const {
  auto next = std::ranges::copy(inputs, point.begin()).out;
  for (std::size_t d = 0; d < rank; ++d) {
    *next++ = domain.begin[d];
    *next++ = domain.end[d];
  }
  for (const auto& [first, shift] : aliases) {
    *next++ = shift;
    *next++ = first;
  }
}

Verdict verdict_of(const Answer& answer, const abi::Summary& summary) {
  Verdict verdict{.fault = answer.fault,
                  .collisions = answer.collisions,
                  .doubts = answer.doubts,
                  .may_fault = summary.has_other_faults};
  for (std::size_t k = 0; k < answer.checks.size(); ++k)
    if (answer.checks[k] == Outcome::may_fail) {
      verdict.may_fault = true;
      verdict.hoisted_checks_pass &= !summary.checks[k].hoisted;
    }
  return verdict;
}

Answer prove(const Question& question, std::size_t max_collisions, const std::vector<Collision>* only) {
  assert(question.rank <= abi::max_rank && "the domain has a range for each index");
  return Walk(question).run(max_collisions, only);
}

} // namespace ferry::prover
