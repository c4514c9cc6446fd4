// With a mock driver, which shows each copy that goes beside the queue: the queue then waits for an event.
// RUN: rm -rf %t.d && %{mock-driver} %t.d && %build %s -o %t
// DEFINE: %{mocked} = timeout 60 env -u FERRY_DEVICE FERRY_REPLAY=off LD_LIBRARY_PATH=%t.d
// RUN: %{mocked} %t | FileCheck %s --implicit-check-not=event
// RUN: %{mocked} FERRY_OVERLAP=off %t | FileCheck %s --check-prefix=OFF --implicit-check-not=event
// OFF: after a wait
#include <ferry/ferry.hpp>

#include <cstdio>

int main() {
  const std::size_t size = 100'000;
  std::vector<int> sums(size);
  const auto add = [&](const std::vector<int>& terms) {
    ferry::offload(size, [&](std::size_t i) { sums[i] += terms[i]; });
  };
  const std::vector<int> first(size, 1);
  std::vector<int> second(size, 2);

  std::puts("nothing to overtake"); // CHECK: nothing to overtake
  add(first);
  std::puts("a new array"); // CHECK: a new array
  add(second);              // CHECK-NEXT: driver: wait for an event
  std::puts("a changed part");
  std::fill_n(second.begin(), size - 10'000, 3);
  add(second);
  std::puts("a temporary");  // CHECK: a temporary
  add(std::vector(size, 4)); // CHECK-NEXT: driver: wait for an event
  std::puts("its place again");
  add(std::vector(size, 5));

  ferry::wait();
  add(first);
  std::puts("after a wait"); // CHECK: after a wait
  add(std::vector(size, 6)); // CHECK-NEXT: driver: wait for an event

  asm volatile("" ::: "memory"); // It frees every array's place, after the wait.
  add(first);
  std::puts("after a sync"); // CHECK: after a sync
  add(second);               // CHECK-NEXT: driver: wait for an event
}
