// The host waits for a reduction's result only when it needs the number. The CPU device needs a GPU's schedule for that.
// RUN: %build -fplugin-arg-ferry-cpu-schedule=gpu %s -o %t && %run %t
#include "check.hpp"

#include <cfenv>
#include <cstring>
#include <thread>

namespace {

using Numbers = std::vector<double>;
constexpr int n = 64;

std::uint64_t fetches_in(const auto& work) {
  const std::uint64_t before = ferry::stats().copies_to_host;
  work();
  return ferry::stats().copies_to_host - before;
}

double total_of(const Numbers& x) {
  double sum = 0;
  ferry::offload(n, [&](int i) { sum += x[i]; });
  return sum;
}

void scale(Numbers& x, double factor) {
  ferry::offload(n, [&x, factor](int i) { x[i] *= factor; });
}

bool takes_late_values() {
  using enum ferry::abi::Family;
  const ferry::abi::Family family = ferry::Device::current().id().family;
  return (family == cpu || family == cuda) && !launches_block();
}

void arithmetic_follows_the_sum() {
  Numbers x(n, 4);
  // The return drops the last sum. Inlined, it would outlive the loop, and come back once.
  const auto steps = [&]() __attribute__((noinline)) {
    for (int step = 0; step < 20; ++step)
      scale(x, std::sqrt(4 * n / total_of(x)) * (step % 2 == 0 ? 4 : 0.5));
  };
  steps(); // The first few are waited for.
  x.assign(n, 4);
  const std::uint64_t fetches = fetches_in(steps);
  REQUIRE(fetches == (takes_late_values() ? 1U : 21U)); // One is of `x`.
  double serial = 4;
  for (int step = 0; step < 20; ++step)
    serial *= std::sqrt(4 / serial) * (step % 2 == 0 ? 4 : 0.5);
  REQUIRE(close_to(x[7], serial));
}

void unread_results_never_come_back() {
  const Numbers x(n, 1);
  double last = 0;
  REQUIRE(fetches_in([&] {
            for (int step = 0; step < 600; ++step) // There are fewer slots than that.
              last = total_of(x) + step;
          }) == 1);
  REQUIRE(last == n + 599);
}

void one_result_gathers_many_launches() {
  long count = 5;
  REQUIRE(fetches_in([&] {
            for (int step = 0; step < 50; ++step)
              ferry::offload(n, [&](int i) { count += i; });
          }) == 1);
  REQUIRE(count == 5 + (50 * n * (n - 1) / 2));
}

void results_may_be_elements_that_kernels_read() {
  const Numbers x(n, 1);
  Numbers totals(n);
  for (int step = 0; step < n; ++step) {
    totals[step] = total_of(x) * step;
    if (step % 40 == 39)
      ferry::offload(n, [&](int i) { totals[i] += 1; });
  }
  for (int step = 0; step < n; ++step)
    REQUIRE(totals[step] == (n * step) + (step < 40 ? 1 : 0));
}

void the_hosts_rounding_counts() {
  const Numbers x(n, 1);
  static double third = 0;
  std::fesetround(FE_UPWARD);
  third = total_of(x) / (3 * n);
  std::fesetround(FE_TONEAREST);
  REQUIRE(third > 1.0 / 3);
}

void others_see_results() {
  const Numbers x(n, 2);
  static double shared = 0;
  shared = total_of(x) / 4;
  std::thread([] { REQUIRE(shared == n / 2.0); }).join();
  try {
    shared = total_of(x) + 1;
    throw at_run_time(1);
  } catch (int) {
    REQUIRE(shared == (2 * n) + 1);
  }
}

} // namespace

int main() {
  arithmetic_follows_the_sum();
  unread_results_never_come_back();
  one_result_gathers_many_launches();
  results_may_be_elements_that_kernels_read();
  the_hosts_rounding_counts();
  others_see_results();
}
