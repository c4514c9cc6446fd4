// RUN: %build %s -o %t && %run %t
// RUN: %build -O0 %s -o %t && %run %t
// RUN: %compile %s -o %t.o -fplugin-arg-ferry-arch=gfx90a,gfx1100
// RUN: %build %root/examples/tiled_product.cpp -o %t && %run %t
// RUN: %build %root/examples/histogram.cpp -o %t && %run %t
#include "check.hpp"

#include <cassert>

namespace {

void members_exchange_values() {
  using Team = ferry::Team<2, 3, 5>;
  std::vector<int> y(4UL * 9 * 10);
  ferry::offload(ferry::Shape{2, 3, 2}, [&](Team team) {
    int value = static_cast<int>(team.rank() + (100 * team.id(1)));
    for (int round = 0; round < 7; ++round)
      value = team.share(value)[(team.rank() + 1) % Team::size];
    y[(((team.index(0) * 9) + team.index(1)) * 10) + team.index(2)] = value;
  });
  REQUIRE(y[0] == 7 && y.back() == 206);
}

void halo() {
  using Team = ferry::Team<64>;
  const std::vector<int> x = counting<int>(1000);
  std::vector<int> y(x.size());
  ferry::offload(Team::covering(x.size()).grid(3), [&](Team team) {
    const auto window = team.share<66>([&](std::size_t k) {
      const std::size_t at = (team.id() * 64) + k - 1;
      return at < x.size() ? x[at] : 0;
    });
    if (team.index() < y.size())
      y[team.index()] = window(team.member()) + window(team.member() + 2);
  });
  REQUIRE(y[0] == 1 && y[64] == 128 && y[999] == 998);
}

void reduce_and_scan() {
  using Team = ferry::Team<100>;
  std::vector<int> halvings(5);
  std::vector<int> before(500);
  long members = 0;
  ferry::offload(
      5,
      [&](const Team& team, ferry::Sum<long> count) {
        before[team.index()] = team.exclusive_scan(2, 1000) + team.inclusive_scan(1);
        // All members get one result, so they leave the loop together.
        int rounds = 0;
        for (std::size_t value = team.index(); team.reduce(value, [](auto a, auto b) { return std::max(a, b); }) > 0;
             value /= 2)
          ++rounds;
        if (team.rank() == 0)
          halvings[team.id()] = rounds;
        count += 1;
      },
      members);
  REQUIRE(halvings == std::vector{7, 8, 9, 9, 9} && before[0] == 1001 && before[499] == 1298 && members == 500);
}

void a_fault_does_not_hang_the_team() {
  std::vector<int> x(4096, 1);
  const auto run = [&] {
    ferry::offload(4, [&](ferry::Team<1024> team) {
      const int sum = team.reduce(x[team.index()]);
      assert(x[team.index()] != 0);
      x[team.index()] = team.reduce(sum) / 1024;
    });
  };
  x[1500] = 0;
  require_error({"failed at index 1500"}, run);
  std::ranges::fill(x, 1);
  run();
  REQUIRE(all_equal(x, 1024));
  require_error({"takes a team"}, [] { ferry::offload(ferry::Shape{4}.block(8), [](ferry::Team<16>) {}); });
}

} // namespace

int main() {
  members_exchange_values();
  halo();
  reduce_and_scan();
  a_fault_does_not_hang_the_team();
}
