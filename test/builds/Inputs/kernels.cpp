#include "kernels.hpp"

#include <ferry/ferry.hpp>

int scaled_one(int count, int factor) {
  std::vector<int> values(count, 1);
  ferry::offload(count, [&](int i) { values[i] *= factor; });
  return values.back();
}
