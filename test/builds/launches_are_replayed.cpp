// With a mock driver, which shows each launch's marked argument. A default build has no code for its sm_90.
// RUN: rm -rf %t.d && %{mock-driver} %t.d && env CUDA_HOME=%t.none %build -fplugin-arg-ferry-fuse=off %s -o %t
// DEFINE: %{mocked} = timeout 60 env -u FERRY_DEVICE LD_PRELOAD=%t.d/libcuda.so.1
// DEFINE: %{marks} = grep -oE "mark [0-9]+|the .*"
// RUN: %{mocked} FERRY_REPLAY=off %t > %t.off && not grep graph %t.off && %{marks} %t.off > %t.marks
// RUN: %{mocked} %t > %t.on && FileCheck %s < %t.on && %{marks} %t.on | diff - %t.marks
// RUN: %{mocked} MOCK_NO_GRAPHS=1 %t > %t.none && not grep "launch a graph" %t.none && %{marks} %t.none | diff - %t.marks
// RUN: %{mocked} MOCK_SM=80 %t | not grep early
// RUN: %{mocked} FERRY_OVERLAP=off %t | not grep early
#include <ferry/ferry.hpp>

#include <unistd.h>

#include <cstdio>

int main() {
  static std::array<char, std::size_t{4} << 20> output; // It has room for all that the mock prints.
  std::setvbuf(stdout, output.data(), _IOFBF, output.size());
  std::vector<int> x(64);
  const auto data = ferry::preload_mut(x);
  const auto step = [&](int number) {
    const int mark = 0x7e57'0000 + number;
    if (number % 3 != 0)
      ferry::offload(64, [&, mark](int i) { x[i] += mark; });
    else
      ferry::offload(32, [&, mark](std::size_t i) { x[2 * i] -= mark; });
  };
  // CHECK: mark 0, early
  // CHECK: build a graph
  // CHECK: launch a graph
  // CHECK: mark 8999
  // CHECK-NEXT: the call of other code
  for (int number = 0; number < 9000; ++number)
    step(number);
  getppid();
  std::puts("the call of other code");

  // Nothing here calls the runtime, and yet the launches must start.
  // CHECK: mark 9009
  // CHECK-NEXT: the end
  for (int number = 9000; number < 9010; ++number)
    step(number);
  const auto has_started = [] {
    for (const volatile char* at = output.data(); *at != 0; ++at)
      if (at[0] == '9' && at[1] == '0' && at[2] == '0' && at[3] == '9')
        return true;
    return false;
  };
  while (!has_started()) {
  }
  std::puts("the end");
}
