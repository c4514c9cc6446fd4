// RUN: %compile %s -o /dev/null -fplugin-arg-ferry-arch=sm_80 -fplugin-arg-ferry-remarks 2>&1 \
// RUN:   | grep remark: | FileCheck %s --check-prefixes=CHECK,SUMS
// RUN: %compile %s -o /dev/null -fplugin-arg-ferry-arch=sm_80 -fplugin-arg-ferry-remarks -fplugin-arg-ferry-fp=contract 2>&1 \
// RUN:   | grep remark: | FileCheck %s --check-prefixes=CHECK,ORDERED
#include <ferry/ferry.hpp>

#include <algorithm>

void loops(int n, int m, std::size_t size, const float* x, const int* length, float* y, int* at) {
  ferry::offload(n, [&](int i) {
    float sums[3] = {};
    // SUMS: :[[@LINE+2]]:{{.*}} schedule: a group of threads shares the rounds of this loop
    // ORDERED: :[[@LINE+1]]:{{.*}} stays serial: the option 'fp' keeps the order of its floating-point sum
    for (int j = 0; j < static_cast<long>(size); ++j)
      for (int d = 0; d < 3; ++d) sums[d] += x[j * 3 + d] * x[j * 3 + d + i] + x[j * 3 + d + i] / x[i + j];
    y[i] = sums[0] * sums[1] * sums[2];
  });
  ferry::offload(n, [&](int i) {
    float least = 1e30F;
    int nearest = -1;
    // CHECK: :[[@LINE+1]]:{{.*}} schedule: a group of threads shares the rounds of this loop
    for (int j = 0; j < length[i]; ++j)
      if (j != i && x[i * m + j] < least) least = x[i * m + j], nearest = j;
    at[i] = nearest;
  });
  ferry::offload(n, [&](int i) {
    // CHECK: :[[@LINE+1]]:{{.*}} schedule: this loop becomes one more dimension of the launch
    for (int j = 1; j + 1 < m; ++j) y[i * m + j] = x[i * m + j - 1] + x[i * m + j + 1];
  });
  ferry::offload(n, [&](int i) {
    // CHECK: :[[@LINE+1]]:{{.*}} that schedule runs only if the launch's counts and strides keep the rounds
    for (int j = 1; j < m; ++j) y[j * n + i] += y[(j - 1) * n + i];
  });
  ferry::offload(n, [&](int i) {
    float state = 0;
    // CHECK: :[[@LINE+1]]:{{.*}} stays serial: a round needs a value from the round before
    for (int j = 0; j < m; ++j) state = state * 0.5F + x[i * m + j];
    y[i] = state;
  });
  ferry::offload(n, [&](int i) {
    // CHECK: :[[@LINE+1]]:{{.*}} stays serial: one round may touch an element of 'y' that another writes
    for (int j = 2; j < m; ++j) y[i * m + j] = y[i * m + j - 2];
  });
  ferry::offload(n, [&](int i) {
    int j = i;
    // CHECK: :[[@LINE+1]]:{{.*}} stays serial: its number of rounds is not known when it starts
    while (x[j] > 0) ++j;
    at[i] = j;
  });
}

void loops_as_people_write_them(int n, int m, int depth, const float* x, float* y, int* at) {
  int k = 0;
  float sum = 0;
  ferry::offload(n, [&](int i) {
    sum = 0;
    // SUMS: :[[@LINE+1]]:{{.*}} schedule: a group of threads shares the rounds of this loop
    for (k = 0; k < m; k += depth) sum += x[i * m + k];
    y[i] = sum;
  });
  ferry::offload(n, [&](int i) {
    // CHECK: :[[@LINE+1]]:{{.*}} schedule: a group of threads shares the rounds of this loop
    at[i] = std::max_element(x + i * m, x + i * m + m) - (x + i * m);
  });
  ferry::offload(n, [&](int i) {
    // CHECK: :[[@LINE+1]]:{{.*}} schedule: a group of threads shares the rounds of this loop
    for (int j = 0; j < m; ++j)
      if (x[i * m + j] > y[i]) y[i] = x[i * m + j], at[i] = j;
  });
  ferry::offload(n, [&](int i) {
    // CHECK: :[[@LINE+1]]:{{.*}} schedule: this loop becomes one more dimension of the launch
    std::copy_n(x + at[i] * m, m, y + i * m);
  });
  ferry::offload(n, [&](int i) {
    for (int j = 0; j <= i; ++j) y[i * n + j] *= 2;
    // CHECK: :[[@LINE+1]]:{{.*}} schedule: this loop is tiled
    for (int p = 0; p < depth; ++p)
      for (int j = 0; j <= i; ++j) y[i * n + j] += x[i * depth + p] * x[j * depth + p];
  });
}
