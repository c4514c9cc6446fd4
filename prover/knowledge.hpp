// What is known at one point of a kernel: a range for each variable, and relations among them.
#pragma once

#include "prover/system.hpp"

namespace ferry::prover {

/// The part of what is known that bears on some expressions.
struct Excerpt {
  std::vector<std::pair<Variable, Interval>> ranges;
  std::vector<Form> relations; ///< Each is at least zero.
  bool is_complete = true;

  void add_to(System& system, Variable renamed = 0) const;
  [[nodiscard]] Interval range_of(Variable variable) const;
};

class Knowledge {
public:
  /// A variable is *faithful* if the kernel reaches each value that its range and relations allow.
  Variable add_variable(Interval range, bool is_faithful = false);
  [[nodiscard]] Variable variable_count() const { return static_cast<Variable>(variables_.size()); }
  [[nodiscard]] bool is_faithful(const Form& form) const;
  void distrust(Variable variable) { variables_[variable].is_faithful = false; }

  /// Adds `form ≥ 0`. Returns false if the ranges alone show that to be impossible.
  bool require(const Form& form);
  void require(const Form& form, Interval range);

  /// From the ranges alone, which is quick.
  [[nodiscard]] Interval estimate(const Form& form) const;
  [[nodiscard]] Interval bounds(const Form& form) const;
  /// Whether what bears on `form` may hold together.
  [[nodiscard]] bool is_consistent(const Form& form) const;
  [[nodiscard]] Excerpt excerpt(std::span<const Form> forms) const;

  /// Narrows every variable that bears on `forms` to one value, lowest first, such that all relations hold.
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
    Interval range;
    bool is_faithful;
  };

  std::vector<Entry> variables_;
  std::vector<Form> relations_;
  std::vector<std::pair<Variable, Interval>> narrowings_; ///< With the range before.
};

} // namespace ferry::prover
