#include "problems.hpp"

#include <algorithm>
#include <random>

std::vector<Problem> problems() {
  return {{"TINY", "queued", Kernel::daxpy, 32, 20'000},        {"TINY", "waited", Kernel::daxpy, 32, 5'000, true},
          {"DAXPY", "default", Kernel::daxpy, 1'000'000, 500},  {"DAXPY", "large", Kernel::daxpy, 64'000'000, 50},
          {"TRIAD", "default", Kernel::triad, 1'000'000, 1000}, {"TRIAD", "large", Kernel::triad, 64'000'000, 50}};
}

Arrays make_inputs(Kernel /*kernel*/, std::size_t size) {
  std::minstd_rand random(size);
  const auto numbers = [&](std::size_t count) {
    std::vector<double> values(count);
    std::ranges::generate(values, [&] { return static_cast<double>(random()) / std::minstd_rand::max(); });
    return values;
  };
  return {.a = numbers(size), .b = numbers(size), .out = numbers(size)};
}

void run_serially(Kernel kernel, std::size_t size, Arrays& data) {
  auto& [a, b, out] = data;
  for (std::size_t i = 0; i < size; ++i)
    out[i] = (alpha * a[i]) + (kernel == Kernel::daxpy ? out[i] : b[i]);
}
