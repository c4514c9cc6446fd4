#include "prover/races.hpp"

namespace ferry::prover {
namespace {

/// Whether an equation gives the index from the variables of the address, as from its own quotient and remainder.
bool is_implied(Variable index, const Footprint& a, const Footprint& b) {
  return std::ranges::any_of(a.known.relations, [&](const Form& relation) {
    const std::optional<Form> opposite = Form().plus(relation, -1);
    const auto is_equation_in = [&](const Excerpt& known) {
      return opposite && std::ranges::count(known.relations, relation) > 0 &&
             std::ranges::count(known.relations, *opposite) > 0;
    };
    return relation.coefficient(index) != 0 && is_equation_in(a.known) && is_equation_in(b.known) &&
           std::ranges::all_of(relation.terms(), [&](const Term& term) {
             return term.variable == index || a.offset.coefficient(term.variable) != 0;
           });
  });
}

/// Decides the usual case quickly. There is no collision if every index is in the address, and each stride covers all
/// that lies below it.
bool strides_nest(const Footprint& a, const Footprint& b, const Evaluator& evaluator) {
  if (!a.offset.has_terms_of(b.offset) || !a.size.is_constant() || !b.size.is_constant())
    return false;
  const auto width_of = [&](Variable variable) {
    const Interval range = a.known.range_of(variable).hull(b.known.range_of(variable));
    return range.high - range.low;
  };
  for (Variable index = 0; index < evaluator.rank(); ++index)
    if (a.offset.coefficient(index) == 0 && width_of(index) > 0 && !is_implied(index, a, b))
      return false;

  std::array<Term, Form::max_terms> storage{};
  const std::span terms(storage.begin(), std::ranges::copy(a.offset.terms(), storage.begin()).out);
  std::ranges::sort(terms, {}, [](const Term& term) { return magnitude(term.coefficient); });
  Wide covered = std::max(a.offset.constant + a.size.constant, b.offset.constant + b.size.constant) -
                 std::min(a.offset.constant, b.offset.constant);
  for (const auto& [variable, coefficient] : terms) {
    const Wide width = variable - evaluator.parameter(0) < evaluator.parameters() ? 0 : width_of(variable);
    if (width > INT64_MAX || (width > 0 && magnitude(coefficient) < covered))
      return false;
    covered += magnitude(coefficient) * width;
  }
  return true;
}

/// An offset as a multiple of some pitch, and the bytes that the footprint covers from there.
struct InRows {
  InRows(const Footprint& whole, std::int64_t pitch) {
    Form column(whole.offset.constant);
    for (const auto& [variable, coefficient] : whole.offset.terms()) {
      Form& part = coefficient % pitch == 0 ? row : column;
      part = part.plus(Form::of(variable), coefficient).value(); // NOLINT(bugprone-unchecked-optional-access): it fits.
    }
    System known;
    whole.known.add_to(known);
    const Interval starts = known.bounds(column).value_or(Interval());
    bytes = {starts.low, starts.high + whole.size.constant - 1};
  }

  Form row;
  Interval bytes;
};

/// Footprints that keep within one pitch meet only in the same row. The search would have to find that by trial, which
/// fails if rows and columns each have many digits.
void require_same_rows(System& system, const Footprint& a, const Footprint& b, Variable second,
                       std::int64_t& effort_left) {
  constexpr std::int64_t effort = 2000;
  for (const Term& term : a.offset.terms()) {
    if (!a.size.is_constant() || !b.size.is_constant() || a.offset.terms_divide_by(term.coefficient) || effort_left < 0)
      continue;
    effort_left -= effort;
    const InRows one(a, term.coefficient);
    const InRows other(b, term.coefficient);
    if (const Interval both = one.bytes.hull(other.bytes); both.high - both.low < magnitude(term.coefficient))
      for (const int sign : {1, -1})
        system.require({{one.row, sign}, {other.row, -sign, second}});
  }
}

/// With `effort_left`, it is thorough.
bool may_meet(const Footprint& a, const Footprint& b, const Evaluator& evaluator, std::int64_t* effort_left) {
  if (a.span.high < b.span.low || b.span.high < a.span.low || strides_nest(a, b, evaluator))
    return false;

  constexpr Variable second = Variable{1} << 30;
  System system;
  system.require({{a.offset}, {a.size}, {b.offset, -1, second}}, -1);
  system.require({{b.offset, 1, second}, {b.size, 1, second}, {a.offset, -1}}, -1);
  system.require({{a.size}}, -1);
  system.require({{b.size, 1, second}}, -1);
  const auto add_indices = [&](System& to, Variable dimension, int sign, Wide gap) {
    const Form index = Form::of(dimension);
    to.require({{index, sign}, {index, -sign, second}}, -gap);
  };
  for (Variable dimension = 0; dimension < evaluator.rank(); ++dimension)
    for (const Variable renamed : {Variable{0}, second})
      system.require(dimension + renamed, (renamed == 0 ? a : b).known.range_of(dimension));
  a.known.add_to(system);
  b.known.add_to(system, second);
  for (std::size_t p = 0; p < evaluator.parameters(); ++p) // Both indices belong to one launch.
    for (const int sign : {1, -1})
      add_indices(system, evaluator.parameter(p), sign, 0);
  if (effort_left != nullptr)
    require_same_rows(system, a, b, second, *effort_left);

  // Two indices differ first in some dimension, one way or the other.
  for (Variable dimension = 0; dimension < evaluator.rank(); ++dimension) {
    for (const int sign : {1, -1}) {
      if (sign < 0 && &a == &b)
        continue;
      System differing = system;
      add_indices(differing, dimension, sign, 1);
      if (effort_left != nullptr ? differing.is_solvable_thoroughly(*effort_left) : differing.is_solvable())
        return true;
    }
    add_indices(system, dimension, 1, 0);
    add_indices(system, dimension, -1, 0);
  }
  return false;
}

} // namespace

Footprint footprint_of(const abi::Access& access, Evaluator& evaluator) {
  const Knowledge& known = evaluator.knowledge();
  Footprint footprint{.offset = evaluator.offset_among_aliases(access), .size = evaluator.value(access.size, true)};
  const Interval starts = known.estimate(footprint.offset);
  footprint.span = {starts.low, starts.high + known.estimate(footprint.size).high - 1};
  footprint.known = known.excerpt(evaluator.with_indices({footprint.offset, footprint.size}));
  return footprint;
}

bool may_collide(const Footprint& a, const Footprint& b, const Evaluator& evaluator) {
  return may_meet(a, b, evaluator, nullptr);
}

bool may_collide(std::span<const Footprint> ones, std::span<const Footprint> others, const Evaluator& evaluator,
                 std::int64_t& effort_left) {
  const bool is_symmetric = ones.data() == others.data();
  for (std::size_t k = 0; k < ones.size(); ++k)
    for (const Footprint& other : others.subspan(is_symmetric ? k : 0))
      if (may_meet(ones[k], other, evaluator, &effort_left))
        return true;
  return false;
}

} // namespace ferry::prover
