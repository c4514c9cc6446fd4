// The evaluator's treatment of loops: it guesses a limit from the first iteration, and proves it by induction.

#include "prover/evaluator.hpp"

namespace ferry::prover {

using abi::Op;

/// Evaluates in advance what does not depend on the counter, so that it has the same variables in the guess, in the
/// proof and in the loop.
void Evaluator::evaluate_invariants(NodeId id, NodeId counter, std::vector<std::optional<bool>>& varies) {
  if (varies[id])
    return;
  const abi::Node& n = node(id);
  const Operands operands(n);
  bool any = id == counter;
  for (const NodeId operand : operands) {
    evaluate_invariants(operand, counter, varies);
    any = any || varies[operand] == true;
  }
  varies[id] = any;
  for (const NodeId operand : operands) {
    if (!any || varies[operand] == true)
      continue;
    congruent(operand);
    if (n.op == Op::ult || n.op == Op::slt)
      value(operand, n.op == Op::slt);
  }
}

/// For `<`, returns a form that is at least zero exactly when the test holds. For `!=`, it is zero exactly when the
/// test fails.
std::optional<Form> Evaluator::margin(Literal test) {
  const abi::Node& n = node(test.node);
  if (n.op == Op::eq && !test.truth) {
    const Form left = congruent(n.a);
    return left.plus(congruent(n.b), -1, node(n.a).bits);
  }
  if (n.op != Op::ult && n.op != Op::slt)
    return std::nullopt;
  const Form left = value(n.a, n.op == Op::slt);
  const Form right = value(n.b, n.op == Op::slt);
  return test.truth ? right.shifted(-1).plus(left, -1) : left.plus(right, -1);
}

std::optional<std::pair<Form, bool>> Evaluator::limit(Literal test, Variable counter) {
  const Mark before = mark();
  const Variable first_new = known_.variable_count();
  known_.require(Form::of(counter), {0, 0});
  const std::optional<Form> guess = margin(test);
  const bool is_order = node(test.node).op != Op::eq;
  std::optional<Form> falling = guess && !is_order && guess->coefficient(counter) > 0 ? Form().plus(*guess, -1) : guess;
  const Interval at_first = falling ? known_.bounds(*falling) : Interval();
  rewind(before);
  if (!falling || falling->coefficient(counter) >= 0 || !at_first.is_bounded() ||
      falling->terms().back().variable >= first_new)
    return std::nullopt;

  // An iteration runs if it is the first, or if the test held in the one before. A `!=` loop must not jump over its
  // end.
  const Wide stride = -Wide{falling->coefficient(counter)};
  if (!is_order && (at_first.low < 0 || !falling->terms_divide_by(stride) || falling->constant % stride != 0))
    return std::nullopt;
  const Wide slack = is_order ? std::max(stride, -at_first.low) : 0;
  const Form reached = falling->shifted(slack);

  known_.require(Form::of(counter), {0, (at_first.high + slack) / stride});
  known_.require(reached);
  const bool holds_throughout = margin(test) == guess;
  rewind(before);
  if (!holds_throughout)
    return std::nullopt;
  return std::pair(reached,
                   known_.is_faithful(reached) &&
                       (is_order ? slack == stride : at_first.high < power_of_two(node(node(test.node).a).bits)));
}

bool Evaluator::enter_loop(const abi::Loop& loop) {
  std::vector<std::optional<bool>> varies(summary_.nodes.size());
  for (const NodeId test : loop.tests)
    evaluate_invariants(test, loop.counter, varies);

  // No loop that goes round more often than this ever ends.
  const Variable counter = known_.add_variable({0, power_of_two(62)}, true);
  remember(loop.counter, Reading::congruent, Form::of(counter));
  bool is_faithful = !loop.has_other_exits && loop.tests.size() == 1;
  for (const NodeId id : loop.tests) {
    const abi::Node& n = node(id);
    const bool is_negated = n.op == Op::bit_xor && node(n.b).op == Op::constant && node(n.b).number != 0;
    const auto found = limit(is_negated ? Literal{n.a, false} : Literal{id, true}, counter);
    is_faithful = is_faithful && found && found->second;
    if (found) {
      known_.require(found->first);
      known_.require(Form::of(counter), known_.bounds(Form::of(counter)));
    }
  }
  if (!is_faithful)
    known_.distrust(counter);
  return is_faithful;
}

/// Where a loop may have been skipped, its counter still has one of the values that the tests allow.
std::optional<Form> Evaluator::final_count(NodeId counter) {
  const auto loop = std::ranges::find(summary_.loops, counter, &abi::Loop::counter);
  if (loop == summary_.loops.end())
    return std::nullopt;
  enter_loop(*loop);
  const Form count = congruent(counter);
  known_.distrust(count.terms().front().variable);
  return count;
}

} // namespace ferry::prover
