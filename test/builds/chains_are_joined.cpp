// With a mock driver, which saves the kernel that the runtime writes for a chain of launches from two files.
// RUN: rm -rf %t.d %t.ptx && %{mock-driver} %t.d
// DEFINE: %{both} = env CUDA_HOME=%t.none %build %s %S/../execution/Inputs/links.cpp
// DEFINE: %{mocked} = timeout 60 env -u FERRY_DEVICE LD_PRELOAD=%t.d/libcuda.so.1 MOCK_LINKED=%t.ptx
// RUN: %{both} -fplugin-arg-ferry-arch=sm_75 -o %t && %{mocked} %t > /dev/null
// RUN: FileCheck %s --implicit-check-not=st.global < %t.ptx
// RUN: %if ptxas %{ %{ptxas} --gpu-name sm_90 %t.ptx -o %t.cubin %}
// RUN: %{mocked} %t scaled > /dev/null && FileCheck %s --check-prefix=SCALED < %t.ptx
// RUN: %if ptxas %{ %{ptxas} --gpu-name sm_90 %t.ptx -o %t.cubin %}
// RUN: %{mocked} FERRY_TRACE=1 %t scaled 2>&1 | grep "chain runs as one kernel: arithmetic on sums + .* + "
// The program may end while the driver is still compiling.
// RUN: %{mocked} MOCK_LINK_MS=1000 %t > /dev/null
#include "../execution/Inputs/links.hpp"

#include <memory>
#include <thread>

namespace {

constexpr int n = 1000;

void repeat(const auto& step) {
  for (int pause = 0; pause < 5; ++pause) {
    for (int k = 0; k < 2000; ++k)
      step();
    std::this_thread::sleep_for(std::chrono::milliseconds(10)); // The compiler has a thread of its own.
  }
}

// One kernel has the arithmetic on a sum, the launch that takes the result, and the next sum.
// SCALED: CALCULATED:
// SCALED: $ferry_end0_0:
// SCALED: shfl.sync
void scale_by_the_sum(std::vector<double>& x) {
  double sum = 0;
  ferry::offload(n, [&](int i) { sum += x[i]; });
  const double scale = 1 / sum;
  ferry::offload(n, [&](int i) { x[i] *= scale; });
}

// CHECK: .target sm_90
// CHECK: griddepcontrol.wait
// CHECK-NOT: griddepcontrol
// The product has no store, since its array is freed. `x` is stored once, after the last launch that writes it.
// CHECK: mul.rn.f64
// CHECK: $ferry_end1_0:
// CHECK: $ferry_end2_0:
// CHECK-NEXT: st.global.b64
// CHECK-NEXT: ret;
void add_product(std::vector<double>& x, const std::vector<double>& y) {
  const auto product = std::make_unique_for_overwrite<double[]>(n); // NOLINT(*-avoid-c-arrays)
  Elsewhere<true>::multiply(n, x.data(), y.data(), product.get());
  ferry::offload(n, [&, terms = product.get()](int i) { x[i] += terms[i]; });
  Elsewhere<true>::clip(n, x.data());
}

} // namespace

int main(int count, char** /*arguments*/) {
  std::vector<double> x(n);
  const std::vector<double> y(n);
  repeat([&] { count > 1 ? scale_by_the_sum(x) : add_product(x, y); });
}
