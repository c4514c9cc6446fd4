#include "problems.hpp"

#include <algorithm>
#include <random>

std::vector<Problem> problems() {
  return {{"TINY", "queued", Kernel::daxpy, 32, 20'000},     {"TINY", "waited", Kernel::daxpy, 32, 5'000, true},
          {"TINY", "ragged", Kernel::ragged, 32, 20'000},    {"DAXPY", "default", Kernel::daxpy, 1'000'000, 500},
          {"DAXPY", "large", Kernel::daxpy, 64'000'000, 50}, {"TRIAD", "default", Kernel::triad, 1'000'000, 1000},
          {"TRIAD", "large", Kernel::triad, 64'000'000, 50}, {"JACOBI_2D", "default", Kernel::jacobi_2d, 1002, 500},
          {"GEMM", "default", Kernel::gemm, 1000, 10},       {"GATHER", "default", Kernel::gather, 1'000'000, 500}};
}

Arrays make_inputs(Kernel kernel, std::size_t size) {
  std::minstd_rand random(size);
  const auto numbers = [&](std::size_t count) {
    std::vector<double> values(count);
    std::ranges::generate(values, [&] { return static_cast<double>(random()) / std::minstd_rand::max(); });
    return values;
  };
  const std::size_t count = kernel == Kernel::jacobi_2d || kernel == Kernel::gemm ? size * size : size;
  Arrays data{.a = numbers(count),
              .b = numbers(count),
              .out = numbers(count),
              .order = std::vector<int>(kernel == Kernel::gather ? count : 0)};
  std::ranges::generate(data.order, [&] { return static_cast<int>(random() % count); });
  return data;
}

void run_serially(Kernel kernel, std::size_t size, Arrays& data) {
  auto& [a, b, out, order] = data;
  const auto relax = [&](const std::vector<double>& from, std::vector<double>& to) {
    for (std::size_t row = 1; row + 1 < size; ++row)
      for (std::size_t at = (row * size) + 1; at + 1 < (row + 1) * size; ++at)
        to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at + size] + from[at - size]);
  };
  switch (kernel) {
  case Kernel::daxpy:
  case Kernel::ragged:
  case Kernel::triad:
    for (std::size_t i = 0; i < size; ++i)
      out[i] = (alpha * a[i]) + (kernel == Kernel::triad ? b[i] : out[i]);
    break;
  case Kernel::jacobi_2d:
    relax(out, b);
    relax(b, out);
    break;
  case Kernel::gemm:
    std::ranges::fill(out, 0);
    for (std::size_t row = 0; row < size; ++row)
      for (std::size_t k = 0; k < size; ++k)
        for (std::size_t col = 0; col < size; ++col)
          out[(row * size) + col] += a[(row * size) + k] * b[(k * size) + col];
    break;
  case Kernel::gather:
    std::ranges::transform(order, out.begin(), [&](int at) { return a[at]; });
    break;
  }
}
