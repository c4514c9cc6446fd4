// The handler that looks is in a file with no launch, which links without libferry as well.
// RUN: %plain -c %S/../Inputs/unguarded.cpp -o %t.library.o && %compile %s -o %t.main.o
// RUN: %compile %S/../Inputs/checkpoint.cpp -DBY_LIBRARY -o %t.o && %plain %t.main.o %t.o %t.library.o %link -o %t && %run %t
// RUN: %compile %S/../Inputs/checkpoint.cpp -o %t.o && %plain %t.main.o %t.o %link -o %t && %run %t
// RUN: echo 'void save_on(int, const long*, long); int main() { save_on(14, nullptr, 0); }' | clang++ -xc++ - -xnone %t.o -o %t && %t
#include "check.hpp"

#include <sys/time.h>

#include <csignal>
#include <thread>

void save_on(int signal, const long* values, long count);
extern volatile long checkpoints, saved_step, torn_checkpoints;

namespace {

constexpr long n = 20'000;
volatile std::sig_atomic_t ticks = 0;

void tick_every(long microseconds) {
  const itimerval timer{.it_interval = {0, microseconds}, .it_value = {0, microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void advance(std::vector<long>& u) {
  ferry::offload(n, [&](long i) { ++u[i]; });
}

/// A checkpoint that began during a step has at least the step before.
void run_through_checkpoints(std::vector<long>& u) {
  checkpoints = 0;
  long steps = u[0];
  for (; checkpoints < 20; ++steps) {
    const long before = checkpoints;
    advance(u);
    ::operator delete(at_run_time(::operator new(5000)), 5000);
    REQUIRE(checkpoints <= before + 1 || saved_step >= steps);
  }
  REQUIRE(saved_step > 0 && all_equal(u, steps));
}

void flags_cost_nothing(std::vector<long>& u) {
  std::signal(SIGALRM, [](int) { ticks = ticks + 1; });
  tick_every(500);
  REQUIRE(moved_by([&] {
            while (ticks < 20)
              advance(u);
          }) == Moved(n * sizeof(long), n * sizeof(long)));
  tick_every(0);
}

} // namespace

int main() {
  std::vector<long> u(n);
  flags_cost_nothing(u);

  save_on(SIGALRM, u.data(), n);
  std::ranges::fill(u, 0);
  tick_every(20'000);
  for (int step = 0; step < 10; ++step)
    advance(u);
  while (saved_step != 10) { // No call follows the last launch.
  }
  tick_every(2000);
  run_through_checkpoints(u);
  REQUIRE(torn_checkpoints == 0);
  std::jthread([&] { run_through_checkpoints(u); }).join(); // The signals go to the waiting thread.
  tick_every(0);
}
