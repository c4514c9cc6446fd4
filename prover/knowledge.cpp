#include "prover/knowledge.hpp"

#include <cassert>
#include <ranges>

namespace ferry::prover {

void Excerpt::add_to(System& system, Variable renamed) const {
  for (const auto& [variable, range] : ranges)
    system.require(variable + renamed, range);
  for (const Form& relation : relations)
    system.require({{relation, 1, renamed}});
}

Interval Excerpt::range_of(Variable variable) const {
  return std::ranges::find(ranges, variable, &std::pair<Variable, Interval>::first)->second;
}

Variable Knowledge::add_variable(Interval range, bool is_faithful) {
  variables_.push_back({.range = range, .first_range = range, .is_faithful = is_faithful});
  return variable_count() - 1;
}

bool Knowledge::is_faithful(const Form& form) const {
  return std::ranges::all_of(form.terms(), [&](const Term& term) { return variables_[term.variable].is_faithful; });
}

Interval Knowledge::estimate(const Form& form) const {
  Interval sum{form.constant, form.constant};
  for (const Term& term : form.terms()) {
    const Interval part = variables_[term.variable].range * Interval{term.coefficient, term.coefficient};
    if (!part.is_bounded())
      return {};
    sum = {sum.low + part.low, sum.high + part.high};
  }
  return sum.is_bounded() ? sum : Interval();
}

bool Knowledge::require(const Form& form) {
  const Interval values = estimate(form);
  if (values.low >= 0 || values.high < 0)
    return values.low >= 0;
  if (form.terms().size() > 1) {
    relations_.push_back({.form = form});
    return true;
  }
  const auto [variable, coefficient] = form.terms().front();
  Interval& range = variables_[variable].range;
  narrowings_.emplace_back(variable, range);
  if (const Wide limit = floor_div(form.constant, magnitude(coefficient)); coefficient > 0)
    range.low = std::max(range.low, -limit);
  else
    range.high = std::min(range.high, limit);
  return range.low <= range.high;
}

void Knowledge::require(const Form& form, Interval range) {
  if (range.low > -infinite)
    require(form.shifted(-range.low));
  if (const std::optional<Form> room = Form(range.high).plus(form, -1); room && range.high < infinite)
    require(*room);
}

void Knowledge::define(Variable first, const Form& form, Interval range) {
  const std::size_t earlier = relations_.size();
  require(form, range);
  for (Relation& added : std::span(relations_).subspan(earlier))
    added.first_defined = first;
}

std::vector<const Form*> Knowledge::relations_in_use(std::span<const Form> forms) const {
  std::vector<bool> is_used(variables_.size());
  const auto use = [&](const Form& form) {
    for (const Term& term : form.terms())
      is_used[term.variable] = true;
  };
  std::ranges::for_each(forms, use);
  std::vector<const Form*> found;
  for (const Relation& relation : std::views::reverse(relations_)) {
    const auto matters = [&](const Term& term) {
      const Entry& entry = variables_[term.variable];
      return term.variable >= relation.first_defined && (is_used[term.variable] || entry.range != entry.first_range);
    };
    if (relation.first_defined == 0 || std::ranges::any_of(relation.form.terms(), matters)) {
      use(relation.form);
      found.push_back(&relation.form);
    }
  }
  return found;
}

Excerpt Knowledge::excerpt(std::span<const Form> forms) const {
  // Relations past this many are left out, the oldest first. That bounds the work for a huge kernel.
  constexpr std::size_t max_relations = 24;
  Excerpt found;
  const auto is_in = [&](const Term& term) {
    return std::ranges::any_of(found.ranges, [&](const auto& entry) { return entry.first == term.variable; });
  };
  const auto take_variables = [&](const Form& form) {
    for (const Term& term : form.terms())
      if (!is_in(term))
        found.ranges.emplace_back(term.variable, variables_[term.variable].range);
  };
  std::ranges::for_each(forms, take_variables);
  const std::vector<const Form*> relations = relations_in_use(forms);
  for (std::size_t before = 0; before != found.ranges.size();) {
    before = found.ranges.size();
    for (std::size_t k = 0; k < relations.size() && found.is_complete; ++k) {
      const Form& relation = *relations[k];
      if (std::ranges::none_of(relation.terms(), is_in) ||
          std::ranges::find(found.relations, relation) != found.relations.end())
        continue;
      found.is_complete = found.relations.size() < max_relations;
      found.relations.push_back(relation);
      take_variables(relation);
    }
  }
  return found;
}

Interval Knowledge::bounds(const Form& form) const {
  const Interval rough = estimate(form);
  if (relations_.empty() || form.is_constant())
    return rough;
  const Excerpt known = excerpt({&form, 1});
  if (known.relations.empty())
    return rough;
  System system;
  known.add_to(system);
  // With no solution the code is dead, and any range will do.
  const Interval exact = system.bounds(form).value_or(rough);
  const Interval both{std::max(rough.low, exact.low), std::min(rough.high, exact.high)};
  return both.low <= both.high ? both : rough;
}

bool Knowledge::is_consistent(const Form& form) const {
  if (relations_.empty())
    return true;
  const Excerpt known = excerpt({&form, 1});
  System system;
  known.add_to(system);
  return known.relations.empty() || system.is_solvable();
}

bool Knowledge::pick_solution(std::span<const Form> forms) {
  std::vector<Form> everything(forms.begin(), forms.end());
  std::ranges::transform(relations_, std::back_inserter(everything), &Relation::form);
  std::vector<Variable> order;
  for (const Form& form : everything)
    for (const Term& term : form.terms())
      order.push_back(term.variable);
  std::ranges::sort(order);
  order.erase(std::ranges::unique(order).begin(), order.end());

  for (const Variable variable : order) {
    const Wide lowest = bounds(Form::of(variable)).low;
    if (lowest <= -infinite)
      return false;
    require(Form::of(variable), {lowest, lowest});
  }
  return std::ranges::all_of(relations_, [&](const Relation& relation) { return estimate(relation.form).low >= 0; });
}

bool Knowledge::only_narrowed(std::span<const Form> variables, Mark from, Mark to) const {
  const auto narrowed = std::span(narrowings_).first(to.narrowings).subspan(from.narrowings);
  return from.relations == to.relations && std::ranges::all_of(narrowed, [&](const auto& narrowing) {
           return std::ranges::find(variables, Form::of(narrowing.first)) != variables.end();
         });
}

void Knowledge::rewind(Mark to) {
  assert(to.relations <= relations_.size() && to.narrowings <= narrowings_.size() && "marks are rewound in order");
  relations_.resize(to.relations);
  for (; narrowings_.size() > to.narrowings; narrowings_.pop_back())
    variables_[narrowings_.back().first].range = narrowings_.back().second;
}

} // namespace ferry::prover
