// The driver is a mock, as in a container: libcuda.so.1 with no libcuda.so. Its kernels do nothing.
// RUN: rm -rf %t.d && %{mock-driver} %t.d && %build %s -o %t
// DEFINE: %{mocked} = timeout 60 env -u FERRY_DEVICE LD_LIBRARY_PATH=%t.d
//
// RUN: %{mocked} %t | count 0
// RUN: %{mocked} FERRY_DEVICE=cpu %t launch | FileCheck %s --check-prefix=CPU --implicit-check-not=driver:
// CPU: launched on cpu:0
// RUN: %{mocked} %t list | FileCheck %s --check-prefix=LIST --implicit-check-not=context
// LIST: cuda:0 (Mock GPU)
//
// RUN: %{mocked} %t launch | FileCheck %s
// RUN: %{mocked} FERRY_LAUNCH=blocking %t launch | FileCheck %s
// A library that only has the name, as the toolkit's stub does, is passed over.
// RUN: clang++ -shared -xc++ /dev/null -o %t.d/libcuda.so && %{mocked} %t launch | FileCheck %s
// CHECK: driver: context
// CHECK: driver: launch
// CHECK: launched on cuda:0
//
// RUN: %{mocked} MOCK_INIT=803 %t launch 2>&1 | FileCheck %s --check-prefix=BROKEN
// BROKEN: ferry: using cpu:0; NVIDIA's driver does not start: mock error 803 ({{.*}}reboot
// RUN: mv %t.d/libcuda.so %t.d/libcuda.so.1 && %{mocked} %t launch 2>&1 | FileCheck %s --check-prefix=EMPTY
// EMPTY: ferry: using cpu:0; NVIDIA's driver is too old or is broken
#include <ferry/ferry.hpp>

#include <cstdio>
#include <string_view>

int main(int count, char** arguments) {
  const std::string_view task = count > 1 ? arguments[1] : "";
  std::vector<int> y(10);
  if (task == "launch") {
    ferry::offload(y.size(), [&](int i) { y[i] = i; });
    std::printf("launched on %s\n", ferry::Device::current().name().c_str());
  } else if (task == "list") {
    for (const ferry::Device& device : ferry::Device::all())
      std::puts(device.name().c_str());
  } else {
    ferry::wait();
    return static_cast<int>(ferry::stats().launches);
  }
}
