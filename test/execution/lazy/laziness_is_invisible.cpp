// What the random programs of test/property leave out.
// RUN: %build %s -o %t && %run %t | FileCheck %s
// RUN: %build %s -O3 -march=x86-64-v2 -g -flto -fuse-ld=lld -o %t && %run %t | FileCheck %s
#include "check.hpp"

#include <array>
#include <atomic>
#include <csetjmp>
#include <iostream>
#include <new>
#include <thread>

[[ferry::kernel]] void bump(std::size_t i, std::span<int> y) { ++y[i]; }
[[ferry::kernel]] void shift(std::size_t i, std::span<char> text) { ++text[i]; }

namespace {

constexpr int n = 3000;

void strings_are_printed_fresh() {
  std::vector<char> text = {'a', 'b', 'c', 0};
  for (int k = 0; k < 2; ++k) {
    ferry::offload<shift>(2, std::span(text).subspan(1, 2));
    std::printf("1 %s\n", text.data());
    ferry::offload<shift>(1, text);
    std::cout << "2 " << std::string_view(text.data(), 3) << '\n';
    ferry::offload<shift>(1, text);
    std::printf("3 %.*s\n", 2, text.data());
  }
  // CHECK: 1 acd
  // CHECK: 2 bcd
  // CHECK: 3 cc
  // CHECK: 1 cde
}

void other_streams_may_look() {
  struct Spy : std::streambuf {
    std::vector<int>* watched = nullptr;
    int seen = 0;

  protected:
    int overflow(int c) override { return seen = (*watched)[5], c; }
  } spy;
  std::vector<int> y(n);
  spy.watched = &y;
  std::ostream out(&spy);
  for (int k = 1; k <= 3; ++k) {
    ferry::offload<bump>(n, y);
    out << k;
    REQUIRE(spy.seen == k);
  }
}

void other_threads_see_what_is_released() {
  std::vector<int> y(n);
  std::atomic<int> turn = 0;
  const std::jthread partner([&] {
    for (int k = 0; k < 10; ++k) {
      while (turn.load(std::memory_order_acquire) != (2 * k) + 1)
        std::this_thread::yield();
      y[7] *= 2;
      turn.store((2 * k) + 2, std::memory_order_release);
    }
  });
  for (int k = 0; k < 10; ++k) {
    ferry::offload<bump>(n, y);
    turn.store((2 * k) + 1, std::memory_order_release);
    while (turn.load(std::memory_order_acquire) != (2 * k) + 2) {
    }
  }
  REQUIRE(y[7] == 2046 && y[8] == 10);
}

[[gnu::noinline]] void launch_then_allocate(std::span<int> y, std::size_t bytes) {
  std::array<int, n> local{};
  for (int k = 0; k < 2; ++k) {
    ferry::offload<bump>(n, y);
    ferry::offload<bump>(n, local);
    ::operator delete(at_run_time(::operator new(bytes)), bytes);
  }
}

[[gnu::noinline]] int second_of(std::span<const int> y) { return y[1]; }

void exceptions_leave_everything_home() {
  std::vector<int> y(n);
  const auto unseen = at_run_time(&launch_then_allocate);
  for (int k = 1; k <= 2; ++k)
    try {
      unseen(y, at_run_time(SIZE_MAX / 2));
      REQUIRE(false);
    } catch (const std::bad_alloc&) {
      REQUIRE(at_run_time(&second_of)(y) == k);
    }

  // The faulting launch itself throws, and the results of earlier ones survive.
  std::vector<int> where(n);
  std::vector<int> out(n);
  int reached = 0;
  require_error({"out of bounds"}, [&] {
    for (; reached < 10; ++reached) {
      ferry::offload<bump>(n, y);
      ferry::offload(n, [&](int i) { where[i] = i + (reached / 3); });
      ferry::offload(n, [&](int i) { out[i] = y[where[i]]; });
    }
  });
  REQUIRE(reached == 3 && all_equal(y, 6) && where[0] == 1);
}

[[gnu::noinline]] int on_own_copy(std::array<int, n> copy) {
  ferry::offload<bump>(n, copy);
  ferry::offload<bump>(n, copy);
  return copy[0];
}

void frames_die_with_their_arrays() {
  std::array<int, n> values{};
  for (int k = 1; k <= 3; ++k) {
    ferry::offload<bump>(n, values);
    REQUIRE(on_own_copy(values) == k + 2);
  }
}

void jumps_leave_everything_home() {
  static std::vector<int> y(n);
  static std::jmp_buf target;
  if (setjmp(target) < 3) { // NOLINT(modernize-avoid-setjmp-longjmp)
    ferry::offload<bump>(n, y);
    std::longjmp(target, y[0]); // NOLINT(modernize-avoid-setjmp-longjmp)
  }
  REQUIRE(all_equal(y, 3));
}

void results_become_launch_values() {
  std::vector<int> y(n, 1);
  std::vector<int> factors = {1, 0};
  int count = 0;
  for (int k = 0; k < 3; ++k) {
    ferry::offload(1, [&](int) { ++count, ++factors[0]; });
    const int& factor = factors[0];
    ferry::offload(n, [&](int i) { y[i] = (y[i] * factor) + count; });
    ferry::offload(n, [&](int i, ferry::Max<int> most) { most.update(y[i]); }, factors[1]);
  }
  REQUIRE(all_equal(y, 47) && factors[0] == 4 && factors[1] == 47);
}

void handles_take_over() {
  std::vector<int> y(n);
  ferry::Buffer<int> buffer(n);
  for (int k = 0; k < 3; ++k) {
    ferry::offload<bump>(n, y);
    {
      const auto staged = ferry::preload_mut(y);
      ferry::offload<bump>(n, staged);
    }
    ferry::offload<bump>(n, y);
    buffer.copy_from(y);
    ferry::offload<bump>(n, y);
    buffer.copy_to(y);
  }
  REQUIRE(all_equal(y, 9));
}

} // namespace

int main() {
  strings_are_printed_fresh();
  other_streams_may_look();
  other_threads_see_what_is_released();
  exceptions_leave_everything_home();
  frames_die_with_their_arrays();
  jumps_leave_everything_home();
  results_become_launch_values();
  handles_take_over();
}
