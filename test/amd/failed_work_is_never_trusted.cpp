// A queued copy has no caller to tell that it has failed, so no later call may return what the GPU holds.
// RUN: %build %s -fplugin-arg-ferry-arch=gfx90a -o %t && not %{on-amd} %t 2>&1 | FileCheck %s
// CHECK: every use has failed
// CHECK: ferry: the emulated AMD GPU 0 is out of use
#include "check.hpp"
#include "faulty_device.hpp"

int main() {
  faulty::breaks_queued_work = true;
  const std::vector<int> x(100'000, 1);
  const ferry::Buffer<int> first(x);
  ferry::wait();

  faulty::first_failure = faulty::last_failure = faulty::operations + 1; // The allocation comes before the copy.
  const ferry::Buffer<int> second(x);
  for (int use = 0; use < 2; ++use)
    require_error({"out of use", "could not copy 400000 bytes"}, [&] { static_cast<void>(second.to_vector()); });
  require_error({"out of use"}, [&] {
    long sum = 0;
    ferry::offload(x.size(), [](int i, std::span<const int> v, ferry::Sum<long> s) { s += v[i]; }, second, sum);
  });
  std::fputs("every use has failed\n", stderr);
}
