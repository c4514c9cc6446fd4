#include "prover/usage_rules.hpp"

#include "prover/coverage.hpp"
#include "prover/evaluator.hpp"

#include <utility>

namespace ferry::prover {

Wide UsageRules::Edge::at(const Parameters& parameters) const {
  Wide sum = constant;
  for (std::size_t p = 0; p < max_parameters; ++p)
    sum += Wide{slopes[p]} * parameters[p];
  return sum;
}

/// The slopes are guessed from the set's origin and its neighbours. The constant then makes the edge true of all.
UsageRules::Edge UsageRules::edge_of(const Form& form, bool is_upper, Wide whole, Evaluator& evaluator) {
  Knowledge& known = evaluator.knowledge();
  const auto bound_of = [&](const Form& some) { return is_upper ? known.bounds(some).high : known.bounds(some).low; };
  const auto bound_at = [&](const Parameters& parameters) {
    const Evaluator::Mark before = evaluator.mark();
    for (std::size_t p = 0; p < evaluator.parameters(); ++p)
      known.require(Form::of(evaluator.parameter(p)), {parameters[p], parameters[p]});
    const Wide bound = bound_of(form);
    evaluator.rewind(before);
    return bound;
  };
  if (evaluator.parameters() == 0 || !is_finite(whole))
    return {.constant = whole};

  Edge edge{};
  std::optional<Form> level = form;
  const Wide at_origin = bound_at({});
  for (std::size_t p = 0; p < evaluator.parameters() && level; ++p) {
    const Form parameter = Form::of(evaluator.parameter(p));
    Parameters neighbour{};
    neighbour[p] = known.estimate(parameter).high > 0 ? 1 : -1;
    edge.slopes[p] = static_cast<std::int64_t>(
        std::clamp<Wide>((bound_at(neighbour) - at_origin) * neighbour[p], -Usage::Run::far, Usage::Run::far));
    level = level->plus(parameter, -edge.slopes[p]);
  }
  edge.constant = level ? bound_of(*level) : infinite;
  return is_finite(edge.constant) ? edge : Edge{.constant = whole};
}

void UsageRules::note(const abi::Access& access, Evaluator& evaluator) {
  const Knowledge& known = evaluator.knowledge();
  const Form offset = evaluator.value(access.offset, true);
  const Form size = evaluator.value(access.size, true);
  const std::optional<Form> sum = offset.plus(size);
  const Form end = sum ? *sum : offset.shifted(known.estimate(size).high);
  Interval whole = known.bounds(offset);
  whole.high = size.is_constant() ? whole.high + size.constant : known.bounds(end).high;

  Usage units;
  for (const Form* form : {&offset, &size}) {
    units.add_term(form->constant);
    for (const Term& term : form->terms())
      units.add_term(term.coefficient);
  }
  const Extent fresh{.leaf = access.leaf,
                     .kind = access.kind,
                     .whole = whole,
                     .begin = edge_of(offset, false, whole.low, evaluator),
                     .end = edge_of(end, true, whole.high, evaluator),
                     .unit = units.unit};
  if (whole.low >= whole.high)
    return;
  const auto like = std::ranges::find_if(extents_, [&](const Extent& other) {
    return other.leaf == fresh.leaf && other.kind == fresh.kind && other.begin.slopes == fresh.begin.slopes &&
           other.end.slopes == fresh.end.slopes;
  });
  if (like == extents_.end())
    return extents_.push_back(fresh);
  like->whole = like->whole.hull(whole);
  like->begin.constant = std::min(like->begin.constant, fresh.begin.constant);
  like->end.constant = std::max(like->end.constant, fresh.end.constant);
  like->unit = std::min(like->unit, fresh.unit);
}

void UsageRules::note_sweep(const abi::Access& access, Evaluator& evaluator, std::span<const Form> free) {
  const Knowledge& known = evaluator.knowledge();
  const Form offset = evaluator.value(access.offset, true);
  const Form size = evaluator.value(access.size, true);
  if (!size.is_constant() || size.constant <= 0 || !known.estimate(offset).is_bounded())
    return;
  Sweep sweep{.leaf = access.leaf, .start = {.constant = offset.constant}, .size = size.constant};
  for (Variable index = 0; index < evaluator.rank(); ++index) {
    sweep.axes.push_back({.range = known.estimate(Form::of(index)), .stride = offset.coefficient(index)});
    sweep.begins.push_back(evaluator.first_index(index));
  }
  for (const auto& [variable, coefficient] : offset.terms()) {
    const Interval range = known.estimate(Form::of(variable));
    if (variable < evaluator.rank())
      continue;
    if (const std::size_t p = variable - evaluator.parameter(0); p < evaluator.parameters())
      sweep.start.slopes[p] = coefficient;
    else if (range.high == range.low || std::ranges::find(free, Form::of(variable)) != free.end())
      sweep.axes.push_back({.range = range, .stride = coefficient});
    else
      return;
  }
  sweeps_.insert(std::ranges::upper_bound(sweeps_, access.leaf, {}, &Sweep::leaf), std::move(sweep));
}

void UsageRules::apply(const Parameters& parameters, const abi::Domain& domain, std::span<Usage> usage) const {
  std::ranges::fill(usage, Usage());
  for (const Extent& extent : extents_) {
    Usage& all = usage[extent.leaf];
    all.add(extent.kind, Usage::Run::of(std::max(extent.whole.low, extent.begin.at(parameters)),
                                        std::min(extent.whole.high, extent.end.at(parameters))));
    if (writes(extent.kind))
      all.add_term(extent.unit);
  }

  std::vector<Pattern> patterns;
  for (const Sweep& sweep : sweeps_) {
    Pattern pattern{.start = sweep.start.at(parameters), .size = sweep.size};
    bool is_made = true;
    for (std::size_t k = 0; k < sweep.axes.size(); ++k) {
      auto [range, stride] = sweep.axes[k];
      if (k < sweep.begins.size())
        range.high = std::min(range.high, sweep.begins[k] + (Wide{domain.end[k]} - domain.begin[k]) - 1);
      is_made &= range.low <= range.high;
      pattern.start += stride * (stride > 0 ? range.low : range.high);
      if (stride != 0 && range.low < range.high)
        pattern.axes.push_back({.stride = magnitude(stride), .count = range.high - range.low + 1});
    }
    if (is_made)
      patterns.push_back(std::move(pattern));
    if (&sweep == &sweeps_.back() || (&sweep)[1].leaf != sweep.leaf)
      add_covered(std::exchange(patterns, {}), usage[sweep.leaf]);
  }
}

} // namespace ferry::prover
