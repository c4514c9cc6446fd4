// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <span>

[[ferry::kernel]] void add(int i, std::span<const int> a, std::span<const int> b, std::span<int> sum) {
  sum[i] = a[i] + b[i];
}

[[ferry::kernel]] void write_then_read(int i, std::span<const int> x, std::span<int> y, std::span<int> z) {
  const int before = x[i];
  y[i] = before + 1;
  z[i] = x[i];
}

struct Pair {
  std::vector<int> left, right;
};

[[ferry::kernel]] void whole_and_member(int i, const Pair& pair, std::vector<int>& member) {
  member[i] = pair.left[i] + pair.right[i];
}

int main() {
  const int n = 1000;
  std::vector<int> x = counting<int>(n);
  std::vector<int> y(n);
  const std::span<const int> all = x;

  REQUIRE(moved_by([&] { ferry::offload<add>(n - 1, all.first(n - 1), all.subspan(1), y); }).in == n * sizeof(int));
  REQUIRE(y[0] == 1 && y[n - 2] == (2 * n) - 3);

  ferry::offload<add>(n, x, x, x);
  REQUIRE(x[n - 1] == 2 * (n - 1));
  ferry::offload<write_then_read>(n, x, x, y);
  REQUIRE(x == y && y[1] == 3);

  Pair pair{.left = std::vector<int>(n, 1), .right = std::vector<int>(n, 2)};
  ferry::offload<whole_and_member>(n, pair, pair.left);
  REQUIRE(all_equal(pair.left, 3));

  // References and views into one array compare and subtract as they do on the host.
  const int& chosen = x[17];
  const std::span<const int> tail = all.subspan(100);
  ferry::offload(n, [&](int i) { y[i] = &x[i] == &chosen ? x[i] + static_cast<int>(tail.data() - x.data()) : -1; });
  REQUIRE(y[17] == x[17] + 100 && std::ranges::count(y, -1) == n - 1);

  // That holds too if the kernel copies such a view, whose copy must have the address on the device.
  const std::span<const int, 8> low = all.first<8>();
  const std::span<const int> high = all.subspan(8, 8);
  ferry::offload(4, [&](int i) {
    std::array rows = {high.first<8>(), high.first<8>(), high.first<8>(), high.first<8>()};
    rows[i] = low;
    y[i] = static_cast<int>(high.data() - low.data()) + rows[i * i % 4][0];
  });
  REQUIRE(y[0] == 8 + x[0] && y[3] == 8 + x[8]);

  for (int round = 1; round <= 5; ++round) {
    const std::vector<int> reused(n, round); // Most likely at the address of the last one.
    ferry::offload<add>(n, reused, reused, y);
    REQUIRE(all_equal(y, 2 * round));
  }
}
