// Evaluates a summary's expressions for one launch. With the launch values known, `row * pitch + col` is linear.
//
// A node's form is only congruent to its value, modulo its width. That is all that sums and products need. Where the
// value itself matters, the form's range must lie within one period; so arithmetic that wraps is never misread.
// What is not linear becomes a new variable, of which only a range and some relations are known.
#pragma once

#include "prover/knowledge.hpp"
#include "prover/operands.hpp"
#include "prover/prover.hpp"

#include <functional>

namespace ferry::prover {

class Evaluator {
public:
  /// The first variables stand for the indices, and the next for the parameters of the question's launches. An index
  /// is its variable, plus as much as the parameters move its dimension's begin.
  explicit Evaluator(const Question& question);

  [[nodiscard]] std::size_t rank() const { return question_.rank; }
  /// The least value of an index's variable.
  [[nodiscard]] Wide first_index(std::size_t dimension) const { return question_.domain.begin[dimension]; }
  [[nodiscard]] std::size_t parameters() const {
    return question_.launches != nullptr ? question_.launches->directions.size() : 0;
  }
  [[nodiscard]] Variable parameter(std::size_t number) const { return static_cast<Variable>(rank() + number); }

  Knowledge& knowledge() { return known_; }
  /// Returns the forms, followed by a form for each index.
  [[nodiscard]] std::vector<Form> with_indices(std::initializer_list<Form> forms) const;

  /// Returns a form that equals the node's value, read as signed or as unsigned.
  Form value(NodeId id, bool is_signed);
  /// Returns the access's offset from the origin of its leaf's first alias.
  Form offset_among_aliases(const abi::Access& access);

  enum class Assumed : std::uint8_t {
    impossible,
    roughly,    ///< What is known now also allows executions in which the condition does not hold.
    faithfully, ///< What is known now allows just the executions in which the condition holds.
  };
  Assumed assume(Literal condition);
  [[nodiscard]] bool is_possible(Literal condition);
  /// Calls `use` while all of the condition is assumed, for each way in which it may hold, until `use` returns true.
  bool for_each_way(Literal condition, const std::function<bool(bool is_faithful)>& use);

  /// Gives the loop's counter the values that its tests allow. Returns whether the counter really takes each of them.
  bool enter_loop(const abi::Loop& loop);

  struct Mark {
    Knowledge::Mark knowledge;
    std::size_t cached, divisions;
  };
  [[nodiscard]] Mark mark() const {
    return {.knowledge = known_.mark(), .cached = cached_.size(), .divisions = divisions_.size()};
  }
  /// Forgets what was assumed since, and all that was concluded under it.
  void rewind(const Mark& to);

private:
  enum class Reading : std::uint8_t { congruent, as_signed, as_unsigned };

  struct Division {
    Form numerator;
    Wide divisor;
    Form quotient, remainder;
  };

  /// One way for a condition to hold: all the literals are true, and all the forms are at least zero.
  struct Way {
    std::vector<Literal> literals;
    std::vector<Form> forms;
    bool is_faithful = true;
  };

  // evaluator.cpp
  [[nodiscard]] const abi::Node& node(NodeId id) const { return summary_.nodes[id]; }
  /// Returns one value of the launches' points. `own` is that of the question's launch.
  [[nodiscard]] Form given(std::size_t position, std::int64_t own) const {
    return question_.launches != nullptr ? question_.launches->value(position, parameter(0)) : Form(own);
  }
  [[nodiscard]] const Form* recall(NodeId id, Reading reading) const;
  Form remember(NodeId id, Reading reading, const Form& form);
  Form congruent(NodeId id);
  [[nodiscard]] std::optional<Form> within(const Form& form, unsigned bits, bool is_signed) const;
  Form unknown(Interval range) { return Form::of(known_.add_variable(range)); }
  std::optional<Form> compute(NodeId id);
  Form loaded(const abi::Node& load);
  std::optional<Form> multiply(const abi::Node& product);
  std::optional<Form> divide(const abi::Node& division);
  std::optional<Form> masked(const Form& number, Wide mask, unsigned bits);
  std::optional<Form> bitwise(const abi::Node& operation);
  std::optional<Division> floor_divide(const Form& numerator, Wide divisor);
  std::optional<Division> divide_further(const Form& numerator, Wide divisor);
  std::optional<Division> truncating_divide(const Form& numerator, Wide divisor);
  bool relate(const Division& parts);
  Form choose(const abi::Node& select);

  // conditions.cpp
  std::vector<Way> ways(Literal condition);
  std::vector<Way> comparison_ways(const abi::Node& comparison, bool truth);
  bool explore(Way pending, const std::function<bool(bool)>& use);
  bool is_possible(const Way& way);

  // loops.cpp
  void evaluate_invariants(NodeId id, NodeId counter, std::vector<std::optional<bool>>& varies);
  std::optional<Form> final_count(NodeId counter);
  std::optional<Form> margin(Literal test);
  /// Returns a form that is at least zero in each iteration that runs, and whether it is negative in all others.
  std::optional<std::pair<Form, bool>> limit(Literal test, Variable counter);

  const Question& question_;
  const abi::Summary& summary_;
  Knowledge known_;
  std::vector<std::pair<std::size_t, Form>> cached_;
  std::vector<std::uint32_t> cache_positions_; ///< For each node and reading: 1 + its place in `cached_`, or 0.
  std::vector<Division> divisions_;
  /// Nested choices can take exponential time. Once this is spent, every condition counts as possible.
  int effort_left_ = 200'000;
};

} // namespace ferry::prover
