#include <algorithm>
#include <execution>
#include <vector>

int main() {
  std::vector<int> x(100);
  std::fill(std::execution::par, x.begin(), x.end(), 7);
  return x.back() == 7 ? 0 : 1;
}
