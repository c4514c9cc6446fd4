// The evaluator's treatment of conditions.

#include "prover/evaluator.hpp"

namespace ferry::prover {

using abi::Op;

std::vector<Evaluator::Way> Evaluator::comparison_ways(const abi::Node& comparison, bool truth) {
  const Way unknown_way{.is_faithful = false};
  const unsigned bits = node(comparison.a).bits;
  if (comparison.op == Op::eq) {
    const Form left = congruent(comparison.a);
    const std::optional<Form> gap = left.plus(congruent(comparison.b), -1, bits);
    const std::optional<Form> opposite = gap ? Form().plus(*gap, -1) : std::nullopt;
    // Within one period of zero, only zero is congruent to it.
    const auto is_near = [&](Interval range) { return std::max(-range.low, range.high) < power_of_two(bits); };
    if (!opposite || !gap || (!is_near(known_.estimate(*gap)) && !is_near(known_.bounds(*gap))))
      return {unknown_way};
    if (truth)
      return {{.forms = {*gap, *opposite}}};
    return {{.forms = {gap->shifted(-1)}}, {.forms = {opposite->shifted(-1)}}};
  }

  // Read an operand as signed where that is exact. In a subscript's check, `i <u n` then means `0 <= i && i < n`, as
  // long as `n` is not huge.
  const bool is_signed = comparison.op == Op::slt;
  const auto signed_beside = [&](NodeId id, NodeId size) -> std::optional<Form> {
    if (is_signed || recall(id, Reading::as_unsigned) || within(congruent(id), bits, false) ||
        known_.bounds(value(size, false)).high >= power_of_two(bits - 1))
      return std::nullopt;
    return within(congruent(id), bits, true);
  };
  const std::optional<Form> signed_left = signed_beside(comparison.a, comparison.b);
  const std::optional<Form> signed_right = signed_left ? std::nullopt : signed_beside(comparison.b, comparison.a);

  const Form left = signed_left ? *signed_left : value(comparison.a, is_signed);
  const Form right = signed_right ? *signed_right : value(comparison.b, is_signed);
  const std::optional<Form> below = right.shifted(-1).plus(left, -1);
  const std::optional<Form> not_below = left.plus(right, -1);
  const Form& doubtful = signed_left ? left : right;
  const std::optional<Form> negative = Form(-1).plus(doubtful, -1);
  if (!below || !not_below || (!negative && (signed_left || signed_right)))
    return {unknown_way};
  const Form& order = truth ? *below : *not_below;
  if (!negative || (!signed_left && !signed_right))
    return {{.forms = {order}}};
  // Read as unsigned, a negative number is the larger.
  if (truth == signed_left.has_value())
    return {{.forms = {doubtful, order}}};
  return {{.forms = {*negative}}, {.forms = {order}}};
}

std::vector<Evaluator::Way> Evaluator::ways(Literal condition) {
  const abi::Node& n = node(condition.node);
  const bool truth = condition.truth;
  switch (n.op) {
  case Op::eq:
  case Op::ult:
  case Op::slt:
    return comparison_ways(n, truth);
  case Op::bit_and:
  case Op::bit_or:
    if (truth == (n.op == Op::bit_and))
      return {{.literals = {{n.a, truth}, {n.b, truth}}}};
    return {{.literals = {{n.a, truth}}}, {.literals = {{n.b, truth}}}};
  case Op::bit_xor:
    if (node(n.b).op == Op::constant)
      return {{.literals = {{n.a, truth == (node(n.b).number == 0)}}}};
    return {{.literals = {{n.a, true}, {n.b, !truth}}}, {.literals = {{n.a, false}, {n.b, truth}}}};
  case Op::select:
    return {{.literals = {{n.a, true}, {n.b, truth}}}, {.literals = {{n.a, false}, {n.c, truth}}}};
  default: {
    const Form bit = value(condition.node, false);
    const std::optional<Form> holds = truth ? bit.shifted(-1) : Form().plus(bit, -1);
    return {holds ? Way{.forms = {*holds}} : Way{.is_faithful = false}};
  }
  }
}

bool Evaluator::explore(Way pending, const std::function<bool(bool)>& use) {
  if (--effort_left_ < 0)
    return use(false);
  for (const Form& form : pending.forms) {
    if (!known_.require(form))
      return false;
    pending.is_faithful = pending.is_faithful && known_.is_faithful(form);
  }
  if (!std::ranges::all_of(pending.forms, [&](const Form& form) { return known_.is_consistent(form); }))
    return false;
  if (pending.literals.empty())
    return use(pending.is_faithful);

  for (Way& way : ways(pending.literals.front())) {
    way.literals.insert(way.literals.end(), pending.literals.begin() + 1, pending.literals.end());
    way.is_faithful = way.is_faithful && pending.is_faithful;
    const Mark before = mark();
    const bool done = explore(std::move(way), use);
    rewind(before);
    if (done)
      return true;
  }
  return false;
}

bool Evaluator::for_each_way(Literal condition, const std::function<bool(bool)>& use) {
  return explore({.literals = {condition}}, use);
}

bool Evaluator::is_possible(Literal condition) {
  return for_each_way(condition, [](bool) { return true; });
}

bool Evaluator::is_possible(const Way& way) {
  const Mark before = mark();
  const bool result = explore(way, [](bool) { return true; });
  rewind(before);
  return result;
}

Evaluator::Assumed Evaluator::assume(Literal condition) {
  std::vector<Way> open = ways(condition);
  if (open.size() > 1)
    std::erase_if(open, [&](const Way& way) { return !is_possible(way); });
  if (open.size() != 1)
    return open.empty() ? Assumed::impossible : Assumed::roughly;

  Assumed result = open.front().is_faithful ? Assumed::faithfully : Assumed::roughly;
  for (const Form& form : open.front().forms) {
    if (!known_.require(form))
      return Assumed::impossible;
    if (!known_.is_faithful(form))
      result = Assumed::roughly;
  }
  for (const Literal& part : open.front().literals)
    if (result != Assumed::impossible)
      result = std::min(result, assume(part));
  return result;
}

} // namespace ferry::prover
