// The source of format_1_writes.o.xz. Its summary lacks the unchecked write, and it has no guards for staged data.
#include <ferry/ferry.hpp>

#include <cstdio>

int main() {
  std::vector<int> y(5000, 1);
  const std::vector<int> far = {4999, 4000};
  ferry::offload(2, [&](int i) {
    y[i] += 1;
    ferry::unchecked(y[far[i]]) += 2;
  });
  std::printf("unchecked %d %d\n", y[1], y[4000]);
  {
    const auto staged = ferry::preload_mut(y);
    ferry::offload(y.size(), [&](std::size_t i) { y[i] *= 2; });
  }
  std::printf("staged %d %d\n", y[1], y[4000]);
}
