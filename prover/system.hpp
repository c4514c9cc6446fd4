// Linear inequalities over the integers, decided by Fourier-Motzkin elimination with rounding.
// Every answer errs on the side of more solutions: a system that is too hard counts as solvable.
#pragma once

#include "prover/linear.hpp"

#include <vector>

namespace ferry::prover {

class System {
public:
  /// One summand of a row. `renamed` is added to its variables, to keep two copies of them apart.
  struct Part {
    const Form& form;
    int sign = 1;
    Variable renamed = 0;
  };

  /// Adds `constant + Σ parts ≥ 0`.
  void require(std::initializer_list<Part> parts, Wide constant = 0);
  void require(Variable variable, Interval range);

  [[nodiscard]] bool is_solvable() const;
  /// Also sees remainders, as in `x = 2a` and `x + 1 = 2b`. Each comparison of two rows, some 10 ns, spends one unit of
  /// effort.
  [[nodiscard]] bool is_solvable_thoroughly(std::int64_t& effort_left) const;
  /// Returns the values that `form` can take, or nothing if there is no solution.
  [[nodiscard]] std::optional<Interval> bounds(const Form& form) const;

private:
  static constexpr std::size_t max_columns = 32;

  struct Row {
    std::array<std::int64_t, max_columns> coefficients{};
    Wide constant = 0;
    std::uint64_t fingerprint = 0; ///< Of the coefficients, once an `Eliminator` has the row.
  };

  class Eliminator;
  std::optional<std::size_t> column_of(Variable variable);

  std::vector<Variable> variables_;
  std::vector<Row> rows_;
};

} // namespace ferry::prover
