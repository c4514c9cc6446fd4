// A signal that arrives during a launch is delayed. It must still come in its turn, on its stack, and to fresh results.
// RUN: %build %s -o %t && timeout -s KILL 60 %run %t
#include "check.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

namespace {

constexpr int count = 200;
std::vector<long> values(2000);
std::array<char, 1 << 18> other_stack;
volatile int next = 0, mistakes = 0;
volatile long steps = 0;

void look(int /*signal*/, siginfo_t* details, void* /*context*/) {
  stack_t current;
  sigaltstack(nullptr, &current);
  if (details->si_int != next || details->si_pid != getpid() || (current.ss_flags & SS_ONSTACK) == 0 ||
      values[0] < steps)
    mistakes = mistakes + 1;
  next = next + 1;
}

void launch_through_bursts(auto send) {
  next = 0;
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  const std::jthread sender([&] {
    for (int number = 0; number < count; ++number) {
      send(sigval{.sival_int = number});
      if (number % 20 == 19)
        usleep(2000);
    }
  });
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  while (next < count) {
    ferry::offload(values.size(), [&](std::size_t i) { ++values[i]; });
    steps = steps + 1;
  }
  REQUIRE(mistakes == 0);
}

} // namespace

int main() {
  const stack_t stack{.ss_sp = other_stack.data(), .ss_flags = 0, .ss_size = other_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = look;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGRTMIN, &action, nullptr);

  launch_through_bursts([](sigval value) { sigqueue(getpid(), SIGRTMIN, value); });
  launch_through_bursts([main = pthread_self()](sigval value) { pthread_sigqueue(main, SIGRTMIN, value); });
}
