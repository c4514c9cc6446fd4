#include "prover/system.hpp"

#include <gtest/gtest.h>

#include <random>

namespace ferry::prover {
namespace {

constexpr Variable variable_count = 4;
constexpr int reach = 4;

bool has_solution(const std::vector<Form>& rows) {
  constexpr int values = (2 * reach) + 1;
  for (int point = 0; point < values * values * values * values; ++point) {
    const auto holds = [&](const Form& row) {
      Wide total = row.constant;
      int rest = point;
      for (Variable variable = 0; variable < variable_count; ++variable, rest /= values)
        total += Wide{row.coefficient(variable)} * ((rest % values) - reach);
      return total >= 0;
    };
    if (std::ranges::all_of(rows, holds))
      return true;
  }
  return false;
}

/// Pairs of opposite rows, which are equations or nearly so.
std::vector<Form> random_slabs(std::minstd_rand& random) {
  const auto up_to = [&](int most) { return static_cast<int>(random() % ((2 * most) + 1)) - most; };
  std::vector<Form> rows;
  for (auto slabs = 1 + (random() % 3); slabs > 0; --slabs) {
    Form row(up_to(20));
    for (Variable variable = 0; variable < variable_count; ++variable)
      row = row.plus(Form::of(variable), up_to(random() % 2 == 0 ? 2 : 12)).value_or(row);
    rows.push_back(row);
    rows.push_back(Form(std::max(0, up_to(4))).plus(row, -1).value_or(row));
  }
  return rows;
}

TEST(System, MissesNoSolutionAndSeesMoreWhenThorough) {
  std::minstd_rand random(1); // NOLINT(bugprone-random-generator-seed)
  int missed_when_quick = 0;
  int missed_when_thorough = 0;
  for (int round = 0; round < 300; ++round) {
    const std::vector<Form> rows = random_slabs(random);
    System system;
    for (Variable variable = 0; variable < variable_count; ++variable)
      system.require(variable, {.low = -reach, .high = reach});
    for (const Form& row : rows)
      system.require({{row}});
    std::int64_t effort_left = round % 10 == 0 ? round : 1'000'000;
    const bool may_have_solution = system.is_solvable_thoroughly(effort_left);
    if (has_solution(rows)) {
      ASSERT_TRUE(may_have_solution) << round;
    } else {
      missed_when_quick += system.is_solvable() ? 1 : 0;
      missed_when_thorough += may_have_solution ? 1 : 0;
    }
  }
  EXPECT_LT(4 * missed_when_thorough, missed_when_quick);
}

} // namespace
} // namespace ferry::prover
