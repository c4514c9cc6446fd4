#include <ferry/ferry.hpp>

#include <cstdio>

[[ferry::kernel]] void saxpy(std::size_t i, float a, const std::vector<float>& x, std::vector<float>& y) {
  y[i] += a * x[i];
}

int main() {
  const std::vector<float> x(100, 3);
  std::vector<float> y(100, 1);
  ferry::offload<saxpy>(y.size(), 2.0F, x, y);
  std::printf("%g on %s\n", y[99], ferry::Device::current().name().c_str());
}
