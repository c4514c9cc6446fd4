// Computes y = a x + y with a function as the kernel, and then multiplies y by x with a lambda.
#include <ferry/ferry.hpp>

#include <algorithm>
#include <cstdio>
#include <vector>

[[ferry::kernel]] void saxpy(std::size_t i, float a, const std::vector<float>& x, std::vector<float>& y) {
  y[i] += a * x[i];
}

int main() try {
  const std::vector<float> x(1'000'000, 3);
  std::vector<float> y(x.size(), 1);

  ferry::offload<saxpy>(y.size(), 2.0F, x, y);                    // x only goes to the device. y also comes back.
  ferry::offload(y.size(), [&](std::size_t i) { y[i] *= x[i]; }); // A lambda's captures move in the same way.

  const bool is_right = std::ranges::all_of(y, [](float value) { return value == 21; });
  std::printf("saxpy on %s: %s\n", ferry::Device::current().name().c_str(), is_right ? "correct" : "WRONG");
  return is_right ? 0 : 1;
} catch (const ferry::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
