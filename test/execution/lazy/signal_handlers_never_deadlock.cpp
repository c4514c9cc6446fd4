// A signal may stop a thread that holds a lock which bringing results back needs, as `malloc`'s is. Here the lock is one
// of the program's own `operator delete`, so that the test can choose when it is held.
// RUN: %build %s -o %t && timeout -s KILL 60 %run %t
#include "check.hpp"

#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

namespace {

using namespace std::chrono_literals;

std::vector<long> values(2000);
std::atomic<pid_t> holder = 0; ///< Other threads cannot free memory while this is set.
volatile long calls = 0, seen = 0, code = 0;

void look(int /*signal*/, siginfo_t* details, void* /*context*/) {
  seen = values.back();
  code = details->si_code;
  calls = calls + 1;
}

void launch_and_handle(long value, unsigned flags) {
  ferry::offload(values.size(), [&](std::size_t i) { values[i] = value; });
  struct sigaction action{};
  action.sa_sigaction = look;
  action.sa_flags = static_cast<int>(SA_SIGINFO | flags);
  sigaction(SIGALRM, &action, nullptr);
  calls = 0;
}

void set_timer(long first, long then) {
  const itimerval timer{.it_interval = {0, then}, .it_value = {0, first}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void hold_lock(std::chrono::milliseconds time, auto&& first) {
  holder = gettid();
  first();
  for (const auto end = std::chrono::steady_clock::now() + time; std::chrono::steady_clock::now() < end;) {
  }
  holder = 0;
}

void stopped_thread_goes_on(long value, unsigned flags, long period) {
  launch_and_handle(value, flags);
  hold_lock(50ms, [&] { set_timer(5000, period); });
  while (calls == 0) {
  }
  set_timer(0, 0);
  REQUIRE(seen == value && code == SI_KERNEL && (period != 0 || calls == 1));
}

/// The lock is another thread's, so the handler waits for however long that takes.
void thread_that_asked_waits(long value, auto&& ask) {
  launch_and_handle(value, 0);
  std::atomic<bool> is_held = false;
  const std::jthread worker([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    hold_lock(200ms, [&] { is_held = true; });
  });
  while (!is_held) {
  }
  ask();
  REQUIRE(calls == 1 && seen == value);
}

void wait_for_timer() {
  sigset_t alarm;
  sigset_t usual;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &alarm, &usual);
  set_timer(5000, 0);
  sigsuspend(&usual);
  REQUIRE(calls == 1);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

} // namespace

void* operator new(std::size_t bytes) { return std::malloc(bytes); }
void operator delete(void* block) noexcept {
  for (pid_t thread = holder; thread != 0 && thread != gettid(); thread = holder)
    usleep(100);
  std::free(block);
}
void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }

int main() {
  thread_that_asked_waits(1, [] { std::raise(SIGALRM); });
  stopped_thread_goes_on(2, 0, 0);
  stopped_thread_goes_on(3, SA_RESETHAND | SA_NODEFER, 0);
  thread_that_asked_waits(4, wait_for_timer);
  stopped_thread_goes_on(5, 0, 1000);
}
