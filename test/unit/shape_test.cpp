#include "launch/shape.hpp"

#include <gtest/gtest.h>

#include <random>

namespace ferry::runtime {
namespace {

TEST(Geometry, StaysWithinEveryGpusLimitsAndKnowsWhetherItCovers) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 20'000; ++round) {
    const std::size_t rank = 1 + (random() % 3);
    abi::Domain domain{};
    for (std::size_t d = 0; d < rank; ++d)
      domain.end[d] = static_cast<std::int64_t>(1 + (random() >> (24 + (random() % 40))));

    const auto [grid, block, covers] = choose_geometry(domain, rank, {}, 1);
    ASSERT_LE(block[0] * block[1] * block[2], 256U);
    ASSERT_LE(block[2], 64U);
    ASSERT_LT(std::uint64_t{grid[0]} * block[0], std::uint64_t{1} << 31);
    ASSERT_LE(std::max(grid[1], grid[2]), 65'535U);
    bool has_enough = true;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const std::int64_t extent = domain.end[rank - 1 - axis];
      has_enough = has_enough && std::int64_t{grid[axis]} * block[axis] >= extent;
      ASSERT_LT(std::int64_t{grid[axis] - 1} * block[axis], extent);
    }
    ASSERT_EQ(covers, has_enough);
  }
}

TEST(Geometry, FillsABlockWhateverTheShape) {
  for (const abi::Domain& domain :
       {abi::Domain{.end = {1000, 1000}}, abi::Domain{.end = {100'000, 2}}, abi::Domain{.end = {1, 100'000}}}) {
    const Geometry geometry = choose_geometry(domain, 2, {}, 1);
    EXPECT_EQ(geometry.block[0] * geometry.block[1], 256U);
  }
}

TEST(Geometry, CoversTheRowsOfAReduction) {
  const Geometry geometry = choose_geometry({.end = {8, 500'000}}, 2, {.partial_bytes = 8}, 4);
  EXPECT_GE(geometry.grid[0] * geometry.block[0], 500'000U);
  EXPECT_EQ(geometry.grid[1], 1U);
}

TEST(Geometry, GivesAThreadSeveralIndicesOnlyInLargeLaunches) {
  const auto threads_for = [&](std::int64_t count) {
    const Geometry geometry = choose_geometry({.end = {count}}, 1, {}, 4);
    EXPECT_TRUE(geometry.covers);
    return std::int64_t{geometry.grid[0]} * geometry.block[0];
  };
  EXPECT_EQ(threads_for(25'600), 25'600);
  EXPECT_EQ(threads_for(1'024'000), 256'000);
  EXPECT_EQ(threads_for(1'024'001), 256'256);
}

} // namespace
} // namespace ferry::runtime
