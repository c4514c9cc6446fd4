#include <ferry/ferry.hpp>

#include <cstdio>

#ifdef FERRY_DEVICE_PASS
#include "device_only.hpp"
#else
constexpr int answer = 0;
#endif

int main() {
  std::vector<int> y(1);
  ferry::offload(y.size(), [&](int i) { y[i] = answer; });
  std::printf("answer %d\n", y[0]);
}
