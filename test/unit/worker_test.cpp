#include "core/failure.hpp"
#include "devices/worker.hpp"
#include "failure_of.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace ferry::runtime {
namespace {

TEST(Worker, KeepsTheOrderAndReportsTheFirstFailureOnce) {
  Worker worker;
  std::vector<int> done;
  for (int k = 0; k < 1000; ++k)
    worker.post([&done, k] {
      done.push_back(k);
      if (k % 300 == 299)
        fail("task ", k);
    });
  EXPECT_EQ(failure_of([&] { worker.drain(); }), "ferry: task 299");
  EXPECT_EQ(done.size(), 1000);
  EXPECT_TRUE(std::ranges::is_sorted(done));
  EXPECT_NO_THROW(worker.drain());
}

} // namespace
} // namespace ferry::runtime
