// The current device, which is a GPU where there is one, works beside CPU devices and under several threads.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <thread>

[[ferry::kernel]] void add(std::size_t i, std::span<const int> x, std::span<int> y) { y[i] += x[i]; }

namespace {

constexpr std::size_t n = 1 << 22; // Large enough for `preload` to copy in the background.

void halves_on_two_devices(const ferry::Device& one, const ferry::Device& other) {
  const std::vector<int> x(n, 1);
  std::vector<int> y(2 * n);
  {
    const auto here = ferry::preload(one, x);
    const auto there = ferry::preload(other, x);
    const auto first = ferry::preload_mut(one, std::span(y).first(n));
    const auto second = ferry::preload_mut(other, std::span(y).last(n));
    for (int step = 0; step < 5; ++step) {
      ferry::offload<add>(one, n, x, first);
      ferry::offload<add>(other, n, x, second);
    }
    require_error({"another device"}, [&] { ferry::offload<add>(one, n, x, second); });
  }
  REQUIRE(all_equal(y, 5));
}

void copies_between_devices(const ferry::Device& one, const ferry::Device& other) {
  ferry::Buffer<int> here(one, counting<int>(n));
  ferry::offload<add>(one, n, here, here);
  ferry::Buffer<int> there(other, here);
  ferry::offload<add>(other, n, there, there);
  here.copy_from(std::span(there).last(2), 1);
  const std::vector<int> result = here.to_vector();
  REQUIRE(result[0] == 0 && result[2] == 4 * (n - 1) && result[3] == 6);
}

/// A launch that never ends by itself returns at once, and another device gets on meanwhile.
void launches_overlap() {
  const ferry::Device busy = ferry::Device::cpu(2);
  int flag = 0;
  const auto lent = ferry::lend(busy, &flag, 1);
  const std::span<int> shared = lent.get();
  ferry::offload(busy, 1, [=](int) {
    while (std::atomic_ref(shared[0]).load() == 0) {
    }
    std::atomic_ref(shared[0]).store(2);
  });
  const ferry::Buffer<int> elsewhere(counting<int>(10));
  REQUIRE(elsewhere.to_vector()[9] == 9);
  std::atomic_ref(flag).store(1);
  ferry::wait();
  REQUIRE(std::atomic_ref(flag).load() == 2);
}

void late_faults_are_collected(const ferry::Device& device) {
  ferry::Buffer<int> y(device, std::vector<int>(10, 10));
  const ferry::Buffer<int> where(device, y);
  require_error({"out of bounds"}, [&] {
    ferry::offload(device, 10, [&](int i) { y[i] = where[where[i]]; });
    ferry::wait();
  });
}

} // namespace

int main() {
  const ferry::Device current = ferry::Device::current();
  {
    std::vector<std::jthread> threads;
    for (const int ordinal : {1, 2, 2})
      threads.emplace_back([&, ordinal] {
        halves_on_two_devices(current, ferry::Device::cpu(ordinal));
        copies_between_devices(ferry::Device::cpu(ordinal), current);
        const std::vector<int> x(1000, 1);
        std::vector<int> y(1000);
        for (int step = 0; step < 20; ++step)
          ferry::offload<add>(step % 2 == 0 ? current : ferry::Device::cpu(ordinal), 1000, x, y);
        REQUIRE(all_equal(y, 20));
      });
  }
  launches_overlap();
  late_faults_are_collected(ferry::Device::cpu(1));
}
