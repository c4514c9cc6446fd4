// RUN: %verify -fplugin-arg-ferry-remarks -fplugin-arg-ferry-arch=cpu %s
#include <ferry/ferry.hpp>

using Vector = std::vector<int>;
void prepare(Vector& values);

// expected-remark@+1 {{bounds of 'y'}}
[[ferry::kernel]] void bump(std::size_t i, Vector& y) { y[i] += 1; }

void in_a_loop(Vector& x, Vector& y, std::vector<Vector>& rows) {
  for (int step = 0; step < 9; ++step) {
    const auto a = ferry::preload(x);     // expected-remark {{'x' is staged anew in each iteration}}
    const auto b = ferry::preload_mut(y); // expected-remark {{'y' is staged anew in each iteration}}
    // expected-remark@+1 {{schedule: one thread runs each index}}
    ferry::offload<bump>(x[0], b); // expected-remark {{'y' goes to the device}} expected-remark {{proves}}
  }
  for (int step = 0; step < 9; ++step) {
    y[0] = 1;
    const auto written = ferry::preload_mut(y);
  }
  for (int step = 0; step < 9; ++step) {
    ferry::offload<bump>(9, y);
    const auto written_by_a_kernel = ferry::preload(y);
  }
  for (int step = 0; step < 9; ++step) {
    const auto differs = ferry::preload(rows[step]);
  }
  for (int step = 0; step < 9; ++step) {
    const auto swapped = ferry::preload(x);
    std::swap(x, y);
  }
}

void late(Vector& x, Vector& y, Vector& z) {
  prepare(x);
  prepare(y);
  const auto a = ferry::preload(x); // expected-remark {{'x' could be staged earlier}}
  const auto b = ferry::preload_mut(y);
  for (int& value : z)
    value = x[0];
  const auto c = ferry::preload(z);
}
