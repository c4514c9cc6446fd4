#include "launch/arrangement.hpp"

#include <gtest/gtest.h>

namespace ferry::runtime {
namespace {

/// A loop whose count is the launch's first value. The other two are its costs along rounds and along indices.
abi::Variant spread_variant() {
  abi::Variant variant{.symbol = "spread", .mapping = abi::Mapping::grid_groups};
  abi::Schedule& schedule = variant.schedule;
  for (std::int64_t k = 0; k < 3; ++k) {
    schedule.inputs.push_back({.position = 8 * static_cast<std::uint64_t>(k)});
    schedule.nodes.push_back({.op = abi::Op::input, .number = k});
  }
  schedule.order = {0};
  schedule.rounds = schedule.shared_work = 0;
  schedule.cost_along_rounds = schedule.is_legal = 1;
  schedule.cost_along_indices = 2;
  schedule.batch = 8;
  schedule.has_barriers = schedule.allows_abreast = true;
  schedule.phases = 2;
  schedule.partial_words = 1;
  return variant;
}

std::optional<Arrangement> arrangement_for(const abi::Domain& domain, std::array<std::uint64_t, 3> values) {
  const abi::Plan plan{.indices = std::vector<abi::IndexType>(1)};
  return arrange(spread_variant(),
                 {.plan = plan, .domain = domain, .block = values, .processors = 100, .allows_phases = true},
                 [] { return 1024U; });
}

Arrangement rows_of(std::int64_t rows, std::uint64_t length) {
  return arrangement_for({.end = {rows}}, {length, 4, 128}).value_or(Arrangement{.splits = 0});
}

TEST(Arrangement, LongerRowsGetMoreLanesAndThenSeveralBlocks) {
  EXPECT_EQ(rows_of(1'000'000, 32).layout.lanes_log2, 2U);
  EXPECT_EQ(rows_of(10'000, 4096).layout.lanes_log2, 7U);
  EXPECT_EQ(rows_of(10'000, 4096).splits, 1U);
  const Arrangement few = rows_of(10, 1'000'000);
  EXPECT_EQ(few.layout.geometry.blocks(), 10U * few.splits);
  EXPECT_GE(few.layout.geometry.blocks(), 400U);
  EXPECT_EQ(few.partial_bytes, 40U * few.splits);
}

TEST(Arrangement, ColumnsRunAbreastOnlyIfTheyAreTooFewToFillTheDevice) {
  EXPECT_EQ(arrangement_for({.end = {64}}, {100'000, 128, 4}).value_or(Arrangement()).layout.abreast_log2, 5U);
  EXPECT_FALSE(arrangement_for({.end = {1'000'000}}, {100'000, 128, 4}));
}

TEST(Arrangement, NoneIfItIsIllegalTooLargeOrTheUserHasChosenTheGrid) {
  EXPECT_TRUE(arrangement_for({.end = {100}}, {4096, 4, 128}));
  EXPECT_FALSE(arrangement_for({.end = {100}}, {4096, 0, 128}));
  EXPECT_FALSE(arrangement_for({.end = {std::int64_t{1} << 31}}, {4096, 4, 128}));
  EXPECT_FALSE(arrangement_for({.end = {100}, .block = {32}}, {4096, 4, 128}));
}

} // namespace
} // namespace ferry::runtime
