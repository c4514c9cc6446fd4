// Files of one name in two folders, and one file built twice, each have a private kernel `k`.
// RUN: rm -rf %t.d && mkdir -p %t.d/a %t.d/b
// RUN: cp %S/../Inputs/private_kernel.cpp %t.d/a && cp %S/../Inputs/private_kernel.cpp %t.d/b
// RUN: %compile %t.d/a/private_kernel.cpp -DENTRY=first -DNUMBER=1 -o %t.1.o
// RUN: %compile %t.d/a/private_kernel.cpp -DENTRY=second -DNUMBER=2 -o %t.2.o
// RUN: %compile %t.d/b/private_kernel.cpp -DENTRY=on_cpu_only -DNUMBER=3 -o %t.3.o -fplugin-arg-ferry-arch=cpu
// RUN: %plain %s %t.1.o %t.2.o %t.3.o %link -o %t && %run %t
#include "check.hpp"

void first(const ferry::Device& device, std::vector<int>& y);
void second(const ferry::Device& device, std::vector<int>& y);
void on_cpu_only(const ferry::Device& device, std::vector<int>& y);

int main() {
  const ferry::Device device = ferry::Device::current();
  // Taking turns has libomptarget load images while it holds others that lack one for the device.
  for (int round = 0; round < 2; ++round) {
    std::vector<int> y(10);
    on_cpu_only(ferry::Device::cpu(round), y);
    first(device, y);
    on_cpu_only(ferry::Device::cpu(), y);
    second(device, y);
    first(ferry::Device::cpu(3), y);
    REQUIRE(all_equal(y, 31'321));
  }
  std::vector<int> y(10);
  if (device.is_gpu())
    require_error({"needs code for", "b/private_kernel.cpp was compiled for cpu"}, [&] { on_cpu_only(device, y); });
}
