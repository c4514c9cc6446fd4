#include "launch/variant.hpp"

#include <gtest/gtest.h>

namespace ferry::runtime {
namespace {

constexpr abi::Assumptions both_assumptions = abi::hoisted_checks_pass | abi::no_written_aliases;

/// Four variants, out of order. The cheapest assumes something that no runtime knows yet.
abi::Plan plan_with_variants() {
  using enum abi::Mapping;
  return {
      .indices = std::vector<abi::IndexType>(1),
      .variants = {
          {.symbol = "checked", .assumes = abi::no_written_aliases, .mapping = grid_loop, .cost = 50},
          {.symbol = "later", .assumes = 1U << 31, .mapping = grid_loop, .cost = 1},
          {.symbol = "tuned", .assumes = both_assumptions, .mapping = grid_cover, .indices_per_thread = 2, .cost = 10},
          {.symbol = "general", .mapping = grid_loop, .cost = 100}}};
}

/// The tuned variant takes blocks of up to 256 threads, and the others up to 512.
std::string chosen_variant(const abi::Domain& domain, abi::Assumptions known) {
  const abi::Plan plan = plan_with_variants();
  const auto choice = cheapest_variant(
      plan, domain, known, [](const abi::Variant& variant) { return variant.symbol == "tuned" ? 256U : 512U; });
  return choice ? choice->variant.symbol + " on " + std::to_string(choice->geometry.blocks()) : "none";
}

TEST(Variant, TheCheapestWhoseAssumptionsHoldRunsOnItsOwnGrid) {
  const abi::Domain large{.end = {1 << 20}};
  EXPECT_EQ(chosen_variant(large, both_assumptions), "tuned on 2048");
  EXPECT_EQ(chosen_variant(large, abi::no_written_aliases), "checked on 4096");
  EXPECT_EQ(chosen_variant(large, abi::hoisted_checks_pass), "general on 4096");
}

TEST(Variant, TheGridAndTheBlockMustSuitIt) {
  EXPECT_EQ(chosen_variant({.end = {1000}, .grid = {4}}, both_assumptions), "tuned on 4");
  EXPECT_EQ(chosen_variant({.end = {1000}, .grid = {3}}, both_assumptions), "checked on 3");
  EXPECT_EQ(chosen_variant({.end = {1000}, .block = {512}}, both_assumptions), "checked on 2");
  EXPECT_EQ(chosen_variant({.end = {1000}, .block = {1024}}, both_assumptions), "none");
}

TEST(Variant, AReductionThatNeedsManyRegistersGetsMoreAndSmallerBlocks) {
  abi::Plan plan = plan_with_variants();
  plan.partial_bytes = 8;
  const abi::Domain large{.end = {1 << 30}};
  for (const auto& [max_threads, threads] : {std::pair(1024U, 256U), std::pair(896U, 64U)}) {
    const auto choice = cheapest_variant(plan, large, 0, [&](const abi::Variant&) { return max_threads; });
    const Geometry geometry = choice ? choice->geometry : Geometry{};
    EXPECT_EQ(geometry.threads(), threads);
    EXPECT_EQ(geometry.blocks() * threads, 1U << 21);
  }
}

} // namespace
} // namespace ferry::runtime
