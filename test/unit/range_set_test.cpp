#include "core/range_set.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace ferry::runtime {
namespace {

constexpr std::size_t universe = 64;

HostRange first_run(const std::bitset<universe>& bits, HostRange range, bool wanted) {
  while (range.begin < range.end && bits[range.begin] != wanted)
    ++range.begin;
  std::size_t end = range.begin;
  while (end < range.end && bits[end] == wanted)
    ++end;
  return range.begin < end ? HostRange{.begin = range.begin, .end = end} : HostRange();
}

TEST(RangeSet, AgreesWithASetOfBits) {
  std::minstd_rand random(1); // NOLINT(bugprone-random-generator-seed)
  const auto any_range = [&] {
    const std::size_t begin = random() % universe;
    return HostRange{.begin = begin, .end = std::min(universe, begin + 1 + (random() % 12))};
  };
  RangeSet set;
  std::bitset<universe> bits;
  for (int round = 0; round < 20'000; ++round) {
    const HostRange changed = any_range();
    const bool adds = random() % 2 == 0;
    if (adds)
      ASSERT_EQ(set.add(changed), first_run(bits, changed, false).size() != 0);
    else
      set.remove(changed);
    for (std::size_t k = changed.begin; k < changed.end; ++k)
      bits[k] = adds;

    const HostRange asked = any_range();
    ASSERT_TRUE(set.first_present(asked) == first_run(bits, asked, true));
    ASSERT_TRUE(set.first_absent(asked) == first_run(bits, asked, false));
    if (set.overlaps(asked))
      continue;
    const HostRange gap = set.gap_around(asked);
    ASSERT_TRUE(gap.contains(asked) && !set.overlaps(gap) && (gap.begin == 0 || bits[gap.begin - 1]) &&
                (gap.end == all_memory.end || bits[gap.end]));
  }
}

} // namespace
} // namespace ferry::runtime
