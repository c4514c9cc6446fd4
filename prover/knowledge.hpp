// What is known at one point of a kernel: a range for each variable, and relations among them.
#pragma once

#include "prover/system.hpp"

namespace ferry::prover {

/// The part of what is known that concerns some expressions.
struct Excerpt {
  std::vector<std::pair<Variable, Interval>> ranges;
  std::vector<Form> relations; ///< Each is at least zero.
  bool is_complete = true;     ///< No relation was left out for the sake of speed.

  void add_to(System& system, Variable renamed = 0) const;
  [[nodiscard]] Interval range_of(Variable variable) const;
};

class Knowledge {
public:
  /// A variable is *faithful* if it really takes each value that its range and relations allow. Only such variables can
  /// show that something is sure to happen.
  Variable add_variable(Interval range, bool is_faithful = false);
  [[nodiscard]] Variable variable_count() const { return static_cast<Variable>(variables_.size()); }
  [[nodiscard]] bool is_faithful(const Form& form) const;
  void distrust(Variable variable) { variables_[variable].is_faithful = false; }

  /// Adds `form ≥ 0`. Returns false if the ranges alone show that to be impossible.
  bool require(const Form& form);
  void require(const Form& form, Interval range);
  /// Does the same for a form that only ties new variables, from `first` on, to the older ones. It says nothing of the
  /// older ones, so it is left out of each question that has no other use for the new ones.
  void define(Variable first, const Form& form, Interval range);

  /// Both return bounds on a form. `estimate` uses the ranges alone, which is quick, and `bounds` the relations too.
  [[nodiscard]] Interval estimate(const Form& form) const;
  [[nodiscard]] Interval bounds(const Form& form) const;
  /// Whether the ranges and relations that concern `form` may have a solution.
  [[nodiscard]] bool is_consistent(const Form& form) const;
  [[nodiscard]] Excerpt excerpt(std::span<const Form> forms) const;

  /// Narrows every variable that concerns `forms` to its lowest value in turn. Returns whether all relations then hold.
  bool pick_solution(std::span<const Form> forms);

  struct Mark {
    std::size_t relations, narrowings;
  };
  [[nodiscard]] Mark mark() const { return {.relations = relations_.size(), .narrowings = narrowings_.size()}; }
  /// Whether all that was required between two marks is a narrower range for some of these variables.
  [[nodiscard]] bool only_narrowed(std::span<const Form> variables, Mark from, Mark to) const;
  /// Forgets what was required since. Variables stay, with the ranges that they were made with.
  void rewind(Mark to);

private:
  struct Entry {
    Interval range, first_range;
    bool is_faithful;
  };
  struct Relation {
    Form form;
    Variable first_defined = 0; ///< Zero unless it is a definition.
  };

  /// Returns the relations, newest first, without the definitions that neither `forms` nor a condition makes use of.
  [[nodiscard]] std::vector<const Form*> relations_in_use(std::span<const Form> forms) const;

  std::vector<Entry> variables_;
  std::vector<Relation> relations_;
  std::vector<std::pair<Variable, Interval>> narrowings_; ///< The ranges as they were, for `rewind`.
};

} // namespace ferry::prover
