// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
// RUN: not %run %t leave-a-fault 2>&1 | FileCheck %s
// CHECK: kernel 'gather' failed at index 9
#include "check.hpp"

#include <latch>
#include <thread>

/// It is slow, so that on every device the launch returns first.
[[ferry::kernel]] void gather(int i, int rounds, std::span<const int> at, std::span<int> y) {
  double angle = i;
  for (int k = 0; k < rounds; ++k)
    angle = std::cos(angle);
  y[i] = at[at[i] + static_cast<int>(angle)];
}

[[ferry::kernel]] void increment(int i, std::span<const int> x, std::span<int> y) { y[i] = x[i] + 1; }

namespace {

constexpr int n = 100;
const int rounds = or_if_emulated(100'000, 2000);

ferry::Buffer<int> subscripts_wrong_at(int index) {
  std::vector<int> at(n);
  at[index] = n;
  return ferry::Buffer<int>(at);
}

/// Returns whether the fault is still to come. A quick device may report it at once.
bool launch_late(const ferry::Buffer<int>& at, std::span<int> y) try {
  ferry::offload<gather>(n, rounds, at, y);
  return true;
} catch (const ferry::Error&) {
  return false;
}

void on_a_thread(const auto& work) { std::jthread{work}; }

void do_an_innocent_job() {
  const ferry::Buffer<int> x(n);
  std::vector<int> y(n);
  ferry::offload<increment>(n, x, y);
  ferry::wait();
  REQUIRE(all_equal(y, 1));
}

/// There are more threads than the device has channels.
void each_thread_hears_of_its_own() {
  constexpr int count = 70;
  std::latch launched(count);
  std::vector<std::jthread> threads(count);
  for (int index = 0; index < count; ++index)
    threads[index] = std::jthread([&, index] {
      const ferry::Buffer<int> at = subscripts_wrong_at(0);
      ferry::Buffer<int> y(n);
      const std::string place = "index " + std::to_string(index) + ":";
      require_error({place}, [&] {
        try {
          ferry::offload(n, [&](int i) { y[i] = at[i == index ? at[0] : 0]; });
        } catch (const ferry::Error&) {
          launched.count_down();
          throw;
        }
        launched.arrive_and_wait();
        ferry::wait();
      });
      do_an_innocent_job();
    });
}

/// `use` gets the spoiled data of a thread that has ended.
void the_next_user_hears(const auto& use) {
  const ferry::Buffer<int> at = subscripts_wrong_at(3);
  ferry::Buffer<int> y(n);
  bool is_late = false;
  on_a_thread([&] { is_late = launch_late(at, y); });
  on_a_thread(do_an_innocent_job);
  if (is_late)
    require_error({"index 3"}, [&] { use(y); });
  use(y);
}

void both_hear_when_a_handle_changes_hands() {
  const ferry::Buffer<int> at = subscripts_wrong_at(5);
  std::vector<int> y(n);
  auto staged = ferry::preload_mut(y);
  if (!launch_late(at, staged.get()))
    return;
  on_a_thread([&] { require_error({"index 5"}, [&] { staged.release(); }); });
  require_error({"index 5"}, ferry::wait);
}

void freed_memory_is_clean() {
  const ferry::Buffer<int> at = subscripts_wrong_at(7);
  const bool is_late = launch_late(at, *std::make_unique<ferry::Buffer<int>>(n));
  on_a_thread(do_an_innocent_job);
  if (is_late)
    require_error({"index 7"}, ferry::wait);
}

} // namespace

int main(int count, char** /*arguments*/) {
  const ferry::Buffer<int> spare(ferry::Device::cpu(1), 1); // With two devices, the CPU's launches do not block.
  if (count > 1) {
    const ferry::Buffer<int> at = subscripts_wrong_at(9);
    ferry::Buffer<int> y(n);
    bool is_late = false;
    on_a_thread([&] { is_late = launch_late(at, y); });
    if (!is_late)
      std::fputs("kernel 'gather' failed at index 9, and its thread has heard\n", stderr);
    return is_late ? 0 : 1;
  }

  each_thread_hears_of_its_own();
  the_next_user_hears([](ferry::Buffer<int>& y) { static_cast<void>(y.to_vector()); });
  the_next_user_hears(
      [](ferry::Buffer<int>& y) { static_cast<void>(ferry::Buffer<int>(ferry::Device::current(), y).to_vector()); });
  the_next_user_hears([](ferry::Buffer<int>& y) { ferry::offload_args([](ferry::Stream, std::span<int>) {}, y); });
  the_next_user_hears([](ferry::Buffer<int>& y) {
    std::vector<int> z(n);
    ferry::offload<increment>(n, y, z);
  });
  both_hear_when_a_handle_changes_hands();
  freed_memory_is_clean();
  do_an_innocent_job();
}
