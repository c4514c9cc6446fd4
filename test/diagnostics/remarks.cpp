// RUN: %verify %s -fplugin-arg-ferry-remarks
#include <ferry/ferry.hpp>

[[ferry::kernel]] void gather(int i, const std::vector<int>& at, const std::vector<int>& x, const std::vector<int>& other, std::vector<int>& y) {
  const int from = at[i];    // expected-remark {{the bounds of 'at' are checked once, before the launch}}
  const int value = x[from]; // expected-remark {{the bounds of 'x' are checked in the kernel: the subscript depends on data}}
  y[i] = value + static_cast<int>(other.size()); // expected-remark {{the bounds of 'y' are checked once}}
}

void run(const std::vector<int>& in, std::vector<int>& out) {
  // expected-remark@+6 {{schedule: one thread runs each index}}
  // expected-remark@+5 {{'at' goes to the device, and does not come back}}
  // expected-remark@+4 {{'x' goes to the device, and does not come back}}
  // expected-remark@+3 {{'other' stays on the host}}
  // expected-remark@+2 {{'y' goes to the device and comes back}}
  // expected-remark@+1 {{Ferry proves that no two indices collide in 'y'}}
  ferry::offload<gather>(out.size(), in, in, in, out);
}
