// The quick proof against an execution of random summaries.

#include "prover/quick.hpp"
#include "random_kernel.hpp"

#include <gtest/gtest.h>

namespace ferry::prover {
namespace {

TEST(QuickProof, ClearsOnlyWhatIsSafe) {
  int cleared = 0;
  int with_loops = 0;
  int overwritten = 0;
  int with_digits = 0;
  std::vector<unsigned> seeds(10'000);
  std::iota(seeds.begin(), seeds.end(), 0);
  seeds.insert(seeds.end(),
               {126'604, 453'802, 473'493}); // In these, a narrow number wraps only once an index is split.
  for (const unsigned seed : seeds) {
    RandomKernel kernel(seed);
    const std::int64_t bytes = kernel.among({1, 2, 3, 4, 8});
    Usage usage;
    const Question question{.summary = kernel.summary, .domain = kernel.domain, .rank = 2, .usage = {&usage, 1}};
    const std::optional<Clearance> clearance = clear_quickly(question);
    if (!clearance)
      continue;
    const Execution truth(kernel);
    ASSERT_FALSE(truth.has_failed || clearance->may_fail) << seed;
    ASSERT_TRUE(is_safe(truth)) << seed;
    ASSERT_TRUE(describes(usage, truth)) << seed;
    ++cleared;
    with_digits +=
        std::ranges::count(kernel.summary.nodes, Op::urem, &abi::Node::op) > 1 && truth.written.size() > 4 ? 1 : 0;
    with_loops += !kernel.summary.loops.empty() && !truth.written.empty() ? 1 : 0;
    overwritten += usage.certain.contains({.end = bytes}) ? 1 : 0;

    prove(question);
    ASSERT_TRUE(describes(usage, truth)) << seed;
  }
  EXPECT_GT(cleared, 2000);
  EXPECT_GT(with_loops, 20);
  EXPECT_GT(overwritten, 20);
  EXPECT_GT(with_digits, 5);
}

} // namespace
} // namespace ferry::prover
