// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
// RUN: not %run %t leave-a-fault 2>&1 | FileCheck %s
// CHECK: kernel 'gather' failed at index 5
#include "check.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <mutex>
#include <thread>

[[ferry::kernel]] void gather(int i, const std::vector<int>& x, std::vector<int>& y) { y[i] += x[x[i]]; }

namespace {

bool launch_works(const std::vector<int>& x = counting<int>(1000)) {
  std::vector<int> y(x.size());
  ferry::offload<gather>(x.size(), x, y);
  return y == x;
}

/// Results come back between the moment when `call_once` notes its function and the one when it calls it.
void call_once_follows_a_launch() {
  std::vector<int> y(100);
  std::once_flag once;
  int seen = 0;
  ferry::offload(100, [&](int i) { y[i] = i; });
  std::call_once(once, [&] { seen = y[99]; });
  REQUIRE(seen == 99);
}

int status_of_child(const auto& work) {
  const pid_t child = fork();
  if (child == 0)
    std::exit(work() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

struct LaunchesLast {
  LaunchesLast() = default;
  LaunchesLast(const LaunchesLast&) = delete;
  LaunchesLast& operator=(const LaunchesLast&) = delete;
  ~LaunchesLast() { REQUIRE(getpid() != owner || launch_works()); }
  pid_t owner = getpid();
} launches_last;

} // namespace

int main(int argc, char** /*argv*/) {
  REQUIRE(status_of_child([] { return launch_works(); }) == 0);

  call_once_follows_a_launch();

  const std::vector<int> shared = counting<int>(1000);
  std::latch start(8);
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      start.arrive_and_wait();
      for (int round = 0; round < 20; ++round) {
        const auto staged = ferry::preload(shared);
        REQUIRE(launch_works(shared));
      }
    });
  threads.clear();

  REQUIRE(status_of_child([] {
            require_error({"forked"}, [] { launch_works(); });
            return true;
          }) == 0);

  std::vector<int> x = counting<int>(10);
  std::vector<int> y(10);
  x[5] = argc > 1 ? 10 : 5;
  const auto gx = ferry::preload(x);
  const auto gy = ferry::preload_mut(y);
  try {
    ferry::offload<gather>(10, gx, gy);
  } catch (const ferry::Error& error) { // A device that blocks reports at once.
    std::fputs(error.what(), stderr);
    std::exit(1);
  }
  std::exit(0); // With data still staged.
}
