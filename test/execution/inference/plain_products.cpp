// Plain loops on the matrix units give the serial loop's values, whatever their sizes, layouts and surroundings. The
// operands are small integers, so that no order of the sums rounds.
// RUN: %build %s -o %t -fplugin-arg-ferry-cpu-schedule=gpu -fplugin-arg-ferry-fp=fast
// RUN: %run FERRY_TRACE=1 %t 2> %t.trace %if !opencl %{ && FileCheck %s < %t.trace %}
// RUN: %run FERRY_SCHEDULE_SEED=1 %t
// CHECK-COUNT-7: schedule 'product'
#include "check.hpp"

#include <bit>

namespace {

template <class T> std::vector<T> operands(int count, int seed) {
  std::vector<T> values(count);
  for (int k = 0; k < count; ++k)
    values[k] = static_cast<T>((((k + seed) % 1013 * 7919 % 1013) % 17) - 8);
  return values;
}

/// Runs `cell(i, j, out)` for each index on the device and on the host, from the same start.
template <class Out> void compare(int rows, int columns, const auto& cell) {
  std::vector<Out> got = operands<Out>(rows * columns, 3);
  std::vector<Out> wanted = got;
  ferry::offload(ferry::Shape{rows, columns}, [&](int i, int j) { cell(i, j, got[(i * columns) + j]); });
  for (int k = 0; k < rows * columns; ++k)
    cell(k / columns, k % columns, wanted[k]);
  REQUIRE(got == wanted);
}

/// The rows of `a` have a gap and start at an offset, and the gaps hold NaNs that no sum may meet.
void with_an_epilogue(int m, int n, int depth, int pitch, int offset) {
  std::vector<__bf16> a(offset + (m * pitch), static_cast<__bf16>(NAN));
  for (int i = 0; i < m; ++i)
    std::ranges::copy(operands<__bf16>(depth, i), &a[offset + (i * pitch)]);
  const std::vector<__bf16> b = operands<__bf16>(depth * n, 1);
  const std::vector<float> bias = operands<float>(n, 2);
  const __bf16* const first = &a[offset];
  compare<float>(m, n, [&](int i, int j, float& out) {
    float sum = bias[j];
    for (int k = 0; k < depth; ++k)
      sum += first[(i * pitch) + k] * b[(k * n) + j];
    out += std::max(sum, 0.0F);
  });
}

/// The left operand runs across the depth, the sum is kept in memory, and the bytes differ in their signs.
void of_bytes(int m, int n, int depth) {
  const std::vector<signed char> a = operands<signed char>(depth * m, 4);
  const std::vector<unsigned char> b = operands<unsigned char>(n * depth, 5);
  compare<int>(m, n, [&](int i, int j, int& out) {
    for (int k = 0; k < depth; ++k)
      out += a[(k * m) + i] * b[(j * depth) + k];
  });
}

/// A batch of two dimensions, of which only the lower triangles are computed.
void in_batches(int n, int depth) {
  const int heads = at_run_time(2);
  const std::vector<_Float16> q = operands<_Float16>(2 * heads * n * depth, 6);
  std::vector<float> got(std::size_t{2} * heads * n * n, -1);
  std::vector<float> wanted = got;
  const auto cell = [&](int batch, int head, int i, int j, std::vector<float>& out) {
    const int plane = (batch * heads) + head;
    if (j > i)
      return;
    float sum = 0;
    for (int k = 0; k < depth; ++k)
      sum += static_cast<float>(q[(((plane * n) + i) * depth) + k]) *
             static_cast<float>(q[(((head * n) + j) * depth) + k]);
    out[(((plane * n) + i) * n) + j] = sum;
  };
  ferry::offload(ferry::Shape{2, heads, n, n}, cell, got);
  for (int k = 0; k < 2 * heads * n * n; ++k)
    cell(k / n / n / heads, k / n / n % heads, k / n % n, k % n, wanted);
  REQUIRE(got == wanted);
}

/// Two sums share their left operand, as in a gated layer, and one of them subtracts.
void in_pairs(int m, int n, int depth) {
  const std::vector<__bf16> x = operands<__bf16>(m * depth, 9);
  const std::vector<__bf16> w = operands<__bf16>(2 * n * depth, 10);
  compare<float>(m, n, [&](int i, int j, float& out) {
    float gate = 0;
    for (int k = 0; k < depth; ++k) {
      gate += x[(i * depth) + k] * w[(j * depth) + k];
      out -= x[(i * depth) + k] * w[((depth + k) * n) + j];
    }
    out += 3 * gate;
  });
}

void of_floats(int m, int n, int depth) {
  const std::vector<float> a = operands<float>(m * depth, 7);
  const std::vector<float> b = operands<float>(depth * n, 8);
  compare<float>(m, n, [&](int i, int j, float& out) {
    for (int k = 0; k < depth; ++k)
      out += a[(i * depth) + k] * b[(k * n) + j];
  });
}

} // namespace

int main() {
  with_an_epilogue(70, 136, 203, 208, 8); // The runs are aligned, and the last of each row is short.
  with_an_epilogue(65, 35, 17, 19, 1);
  with_an_epilogue(20, 24, 1100, 1104, 0); // Several blocks share these rounds.
  with_an_epilogue(20, 24, 0, 8, 0);
  of_bytes(48, 40, 144);
  of_bytes(33, 21, 130);
  in_batches(24, 40);
  in_pairs(70, 72, 136);
  of_floats(30, 36, 52);
  if (const int large = ferry::Device::current().is_gpu() ? or_if_emulated(2100, 0) : 0; large != 0) {
    with_an_epilogue(large, large + 4, 200, 200, 0); // This depth uses a stage of the large tile twice.
    of_bytes(large, large, 144);
    in_pairs(large, large + 4, 72);
    of_floats(large, large, 40);
  }
}
