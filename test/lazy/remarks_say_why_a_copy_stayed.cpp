// RUN: %compile %s -fplugin-arg-ferry-arch=cpu -fplugin-arg-ferry-remarks -Wno-c++11-narrowing '-DSTEP=int{step}' -o %t.o 2>&1 | grep -E 'arrays (stay|come)' | sort -t: -k2n | FileCheck %s --implicit-check-not=remark:
#include <ferry/ferry.hpp>

#include <atomic>
#include <cstdio>

void log_state(int step);

// As compiled here, the file needs its -Wno- flag.
#ifndef STEP
#define STEP static_cast<int>(step)
#endif

[[ferry::kernel]] void bump(std::size_t i, std::vector<int>& y) { ++y[i]; }

void run(std::vector<int>& y, std::atomic<int>& progress, void (*notify)(int), int steps) {
  for (int step = 0; step < steps; ++step) {
    // CHECK: .cpp:[[@LINE+1]]:5: remark: this launch's arrays stay on the device until the host touches them
    ferry::offload<bump>(y.size(), y);
    std::printf("%d\n", y[0]);
    if (step % 10 == 0)
      // CHECK: .cpp:[[@LINE+1]]:7: remark: arrays come back from the device here, if 'log_state' was compiled without the plugin; 'ferry::preload' would keep them there
      log_state(step);
    else if (step % 10 == 1)
      // CHECK: .cpp:[[@LINE+1]]:7: remark: {{.*}} an atomic operation
      ++progress;
    else if (step % 10 == 2)
      // CHECK: .cpp:[[@LINE+1]]:7: remark: {{.*}} if the function that is called was compiled
      notify(step);
  }
  // CHECK: .cpp:[[@LINE+1]]:1: remark: {{.*}} 'run' returns to code that was compiled without
}

namespace {

[[gnu::noinline]] void once(std::vector<int>& y) {
  ferry::offload<bump>(y.size(), y);
  // CHECK: .cpp:[[@LINE+1]]:1: remark: {{.*}} '{{.*}}once' returns, and Ferry sees no further launch in its caller
}

} // namespace

// What follows its launch is of no interest, but the copy that it makes is.
void then_log(std::vector<int>& y, long step) {
  once(y);
  log_state(STEP);
  // CHECK: .cpp:[[@LINE+1]]:1: remark: {{.*}} 'then_log' returns to code that was compiled without
}
