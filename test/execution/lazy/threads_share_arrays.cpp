// Threads that keep to their own elements of one vector, as their serial loops would.
// RUN: %build %s -o %t && %run %t
// RUN: %if !stand-in %{ %build -O0 %{this-device} %s -o %t && %run %t %}
#include "check.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

namespace {

constexpr int n = 20'000, steps = 30;

template <class T> void both_reach_the_end(const auto& launch, int line = __builtin_LINE()) {
  std::vector<T> y(2UL * n);
  std::atomic<int> arrivals = 0;
  const auto work = [&](int own) {
    for (int step = 1; step <= steps; ++step) {
      launch(y, own);
      for (++arrivals; arrivals < 2 * step;)
        std::this_thread::yield();
    }
  };
  std::jthread other(work, 1);
  work(0);
  other.join();
  report_unless(all_equal(y, steps), "every element", __FILE__, line);
}

void only_what_is_written_comes_back() {
  std::vector<int> y(n);
  REQUIRE(moved_by([&] { ferry::offload(ferry::Range{100, 300}, [&](int i) { y[i] += y[i + 1000] + 1; }); }).out ==
          200 * sizeof(int));
  REQUIRE(std::ranges::count(y, 1) == 200 && y[100] == 1);
}

/// The device has had the other thread's half since before that was written. That thread may be gone by the time that
/// this one hears from it.
void acquiring_shows_what_others_wrote(int delay) {
  std::vector<int> y(2UL * n);
  std::atomic<bool> is_ready = false;
  const std::jthread producer([&, before = ferry::stats().launches] {
    while (ferry::stats().launches == before) {
    }
    std::ranges::fill(std::span(y).last(n), 7);
    is_ready.store(true, std::memory_order_release);
  });
  ferry::offload(n, [&](int i) { y[i] += 1; });
  for (volatile int waited = 0; waited < delay;)
    waited = waited + 1;
  while (!is_ready.load(std::memory_order_acquire)) {
  }
  ferry::offload(n, [&](int i) { y[i] += y[n + i]; });
  REQUIRE(y[0] == 8 && y[n - 1] == 8 && y[n] == 7);
}

/// Older programs use `volatile` where they mean an atomic.
void a_volatile_local_publishes_results() {
  std::vector<int> y(n);
  volatile int turn = 0;
  int seen = 0;
  const std::jthread reader([&, last = &y.back()] {
    while (turn == 0) {
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);
    seen = *last;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    turn = 0;
  });
  ferry::offload(n, [&](int i) { y[i] = 42; });
  turn = 1;
  while (turn != 0) {
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
  REQUIRE(seen == 42);
}

void polling_a_steady_flag_is_free() {
  std::vector<int> y(n);
  std::atomic<bool> stops = false;
  const std::jthread idle([&] { stops.wait(false); });
  const Moved moved = moved_by([&] {
    for (int step = 0; step < steps && !stops; ++step)
      ferry::offload(n, [&](int i) { ++y[i]; });
  });
  stops = true;
  stops.notify_one();
  REQUIRE(all_equal(y, steps));
#ifdef __OPTIMIZE__
  REQUIRE(moved.in <= sizeof(int) * 2 * n);
#else
  REQUIRE(moved.in == sizeof(int) * steps * n);
#endif
}

} // namespace

int main() {
  acquiring_shows_what_others_wrote(0);
  acquiring_shows_what_others_wrote(100'000'000);
  only_what_is_written_comes_back();
  polling_a_steady_flag_is_free();
  a_volatile_local_publishes_results();

  both_reach_the_end<int>(
      [](auto& y, int own) { ferry::offload(ferry::Range{own * n, (own + 1) * n}, [&](int i) { ++y[i]; }); });
  both_reach_the_end<char>([](auto& y, int own) { ferry::offload(n, [&](int i) { ++y[(2 * i) + own]; }); });
  both_reach_the_end<double>([](auto& y, int own) {
    ferry::offload(ferry::Shape{n / 100, 100}, [&](int row, int col) { ++y[(row * 200) + (own * 100) + col]; });
  });
  std::vector<int> order = counting<int>(2UL * n);
  std::ranges::sort(order, {}, [](int k) { return std::pair(k % 7, k); });
  both_reach_the_end<int>(
      [&](auto& y, int own) { ferry::offload(n, [&](int i) { ++ferry::unchecked(y[order[(own * n) + i]]); }); });
  both_reach_the_end<short>([&](auto& y, int own) { // One launches, and the other stays on the host.
    if (own == 0)
      return ferry::offload(2 * n, [&](int i) {
        if (order[i] % 2 == 0)
          ++y[i];
      });
    for (int i = 0; i < 2 * n; ++i)
      if (order[i] % 2 != 0)
        ++y[i];
  });
  both_reach_the_end<int>([](auto& y, int own) {
    const auto odd_or_even = [&](ferry::Stream, std::span<int> all) {
      for (int i = 0; i < n; ++i)
        ++all[(2 * i) + own];
    };
    ferry::offload_args(ferry::Device::cpu(), odd_or_even, y);
  });
}
