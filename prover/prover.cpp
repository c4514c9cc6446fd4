#include "prover/prover.hpp"

#include "prover/cases.hpp"
#include "prover/coverage.hpp"
#include "prover/evaluator.hpp"
#include "prover/races.hpp"

#include <cassert>
#include <set>

namespace ferry::prover {
namespace {

using abi::AccessKind;
using Assumed = Evaluator::Assumed;

std::array<Interval, abi::max_rank> index_ranges(const abi::Domain& domain) {
  std::array<Interval, abi::max_rank> ranges;
  for (std::size_t d = 0; d < abi::max_rank; ++d)
    ranges[d] = {domain.begin[d], Wide{domain.end[d]} - 1};
  return ranges;
}

/// Takes the summary's steps in order, judging each check and noting each access. It then compares the accesses.
class Walk {
public:
  explicit Walk(const Question& question)
      : question_(question), summary_(question.summary),
        evaluator_(summary_, std::span<const Interval>(index_ranges(question.domain)).first(question.rank),
                   question.inputs, question.measure),
        footprints_(summary_.accesses.size()), patterns_(question.usage.size()) {
    std::ranges::fill(question.usage, Usage());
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
    for (std::uint32_t first = 0; only == nullptr && first < footprints_.size(); ++first)
      for (std::uint32_t second = 0; second < footprints_.size() && writes(summary_.accesses[first].kind); ++second)
        if (second >= first || !writes(summary_.accesses[second].kind))
          examine(first, second);
    for (std::size_t leaf = 0; leaf < patterns_.size(); ++leaf)
      add_covered(std::move(patterns_[leaf]), question_.usage[leaf]);
    return std::move(answer_);
  }

private:
  struct Scope {
    Evaluator::Mark mark;
    bool is_faithful;
    Knowledge::Mark entered;
    std::optional<NodeId> counter;
  };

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
        record_usage(summary_.accesses[item]);
        record_pattern(summary_.accesses[item]);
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

  void record(std::uint32_t number) {
    const abi::Access& access = summary_.accesses[number];
    if (const Alias alias = question_.alias_of(access); written_.contains(alias.first) && !is_exempt(access.kind))
      footprints_[number] = footprint_of(access, alias.shift, evaluator_);
  }

  void record_usage(const abi::Access& access) {
    Usage& all = question_.usage[access.leaf];
    const Form offset = evaluator_.value(access.offset, true);
    const Form size = evaluator_.value(access.size, true);
    const Interval starts = evaluator_.knowledge().bounds(offset);
    const std::optional<Form> end = size.is_constant() ? std::nullopt : offset.plus(size);
    const Wide last =
        end ? evaluator_.knowledge().bounds(*end).high : starts.high + evaluator_.knowledge().estimate(size).high;
    all.add(access.kind, Usage::Run::of(starts.low, last));
    if (!writes(access.kind))
      return;
    for (const Form* form : {&offset, &size}) {
      all.add_term(form->constant);
      for (const Term& term : form->terms())
        all.add_term(term.coefficient);
    }
  }

  /// Notes a write as a pattern if it runs for every combination of some indices and counters, and depends on nothing
  /// else.
  void record_pattern(const abi::Access& access) {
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
    const Form offset = evaluator_.value(access.offset, true);
    const Form size = evaluator_.value(access.size, true);
    if (!size.is_constant() || size.constant <= 0 || !known.estimate(offset).is_bounded())
      return;
    Pattern pattern{.start = known.estimate(offset).low, .size = size.constant};
    for (const auto& [variable, coefficient] : offset.terms()) {
      const Interval range = known.estimate(Form::of(variable));
      if (range.high == range.low)
        continue;
      if (std::ranges::find(free, Form::of(variable)) == free.end())
        return;
      pattern.axes.push_back({.stride = magnitude(coefficient), .count = range.high - range.low + 1});
    }
    patterns_[access.leaf].push_back(std::move(pattern));
  }

  [[nodiscard]] bool collide(std::uint32_t first, std::uint32_t second) {
    const std::optional<Footprint>& one = footprints_[first];
    const std::optional<Footprint>& other = footprints_[second];
    if (!one || !other || !can_race(question_, first, second))
      return false;
    if (are_exclusive(summary_, first, second))
      return one->span.low <= other->span.high && other->span.low <= one->span.high;
    if (!may_collide(*one, *other, question_.rank))
      return false;

    Cases& cases = cases_ ? *cases_ : cases_.emplace(question_, evaluator_);
    const auto& ones = cases.of(first);
    const auto& others = cases.of(second);
    return !ones || !others || may_collide(*ones, *others, question_.rank, effort_left_);
  }

  const Question& question_;
  const abi::Summary& summary_;
  Evaluator evaluator_;
  std::vector<Scope> scopes_;
  std::set<std::uint32_t> written_; ///< The first of each set of aliases that is written.
  std::vector<std::optional<Footprint>> footprints_;
  std::vector<std::vector<Pattern>> patterns_; ///< For each leaf.
  std::optional<Cases> cases_;
  std::int64_t effort_left_ = 10'000'000; ///< Bounds the work on cases, of which there can be thousands of pairs.
  Answer answer_;
};

} // namespace

Answer prove(const Question& question, std::size_t max_collisions, const std::vector<Collision>* only) {
  assert(question.rank <= abi::max_rank && "the domain has a range for each index");
  return Walk(question).run(max_collisions, only);
}

} // namespace ferry::prover
