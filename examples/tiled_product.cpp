// A matrix product in which each team keeps a tile of both factors in shared memory.
#include <ferry/ferry.hpp>

#include <cstdio>
#include <span>
#include <vector>

constexpr std::size_t side = 16;
using Team = ferry::Team<side, side>;

[[ferry::kernel]] void multiply(Team team, std::size_t n, std::span<const float> a, std::span<const float> b,
                                std::span<float> product) {
  const std::size_t row = team.index(0);
  const std::size_t col = team.index(1);
  const auto at = [&](std::span<const float> matrix, std::size_t r, std::size_t c) {
    return r < n && c < n ? matrix[(r * n) + c] : 0.0F;
  };

  float sum = 0;
  for (std::size_t first = 0; first < n; first += side) {
    // Each member fills one cell of each tile. Ferry places the barriers.
    const auto left = team.share(at(a, row, first + team.member(1)));
    const auto right = team.share(at(b, first + team.member(0), col));
    for (std::size_t k = 0; k < side; ++k)
      sum += left(team.member(0), k) * right(k, team.member(1));
  }
  if (row < n && col < n)
    product[(row * n) + col] = sum;
}

int main() {
  const std::size_t n = 150;
  std::vector<float> a(n * n);
  std::vector<float> b(n * n);
  for (std::size_t k = 0; k < n * n; ++k) {
    a[k] = static_cast<float>(k % 7);
    b[k] = static_cast<float>(k % 11);
  }
  std::vector<float> product(n * n);
  ferry::offload<multiply>(Team::covering(n, n), n, a, b, product);

  bool is_right = true;
  for (std::size_t cell = 0; cell < n * n; ++cell) {
    float wanted = 0;
    for (std::size_t k = 0; k < n; ++k)
      wanted += a[(cell / n * n) + k] * b[(k * n) + (cell % n)];
    is_right = is_right && product[cell] == wanted;
  }
  std::printf("tiled product on %s: %s\n", ferry::Device::current().name().c_str(), is_right ? "correct" : "WRONG");
  return is_right ? 0 : 1;
}
