// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %{and-gfx1100} %s -o %t && %run %t
// RUN: %if !stand-in %{ %build -O0 %{this-device} %s -o %t && %run %t %}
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

int fill_upwards(std::span<int> part, int value) {
  if (part.empty())
    return 0;
  part[0] = value;
  return fill_upwards(part.subspan(1), value + 1) + fill_upwards({}, 0) + 1;
}

void members_keep_their_own_variables() {
  using Team = ferry::Team<8>;
  std::vector<int> y(16UL * 3);
  ferry::offload(
      2,
      [](Team team, int pick, ferry::Region<int, ferry::Chunks> mine) {
        const std::span<int> part = *mine;
        alignas(256) std::array<int, 4> local{};
        int* const chosen = &local[pick];
        *chosen = static_cast<int>(team.index());
        const int total = team.reduce(*chosen);
        local[team.rank() % 2] = total;
        fill_upwards(part, team.share(local[team.rank() % 2])[0] + *chosen);
      },
      at_run_time(3), ferry::region(y, ferry::Chunks{3}));
  REQUIRE(y[0] == 28 && y[5] == 31 && y.back() == 109);
}

void members_are_held_to_their_own_parts() {
  std::vector<int> y(8UL * 3);
  const auto fill = [&](std::size_t last_member) {
    ferry::offload(
        1,
        [=](ferry::Team<8> team, int rounds, ferry::Region<int, ferry::Chunks> mine) {
          int* const first = (*mine).data() + (3 * (std::max(last_member, team.rank()) - team.rank()));
          for (int value = 1; value < rounds; value = team.reduce(value))
            fill_upwards({first, 3}, value);
        },
        10, ferry::region(y, ferry::Chunks{3}));
  };
  fill(0);
  REQUIRE(y.front() == 8 && y.back() == 10);
  require_error({"out of bounds"}, [&] { fill(7); });
}

template <int... Bit>
int sum_where_set(const ferry::Team<4>& team, std::size_t bits, std::integer_sequence<int, Bit...> /*all*/) {
  int value = static_cast<int>(team.rank());
  ((value = (bits >> Bit) % 2 != 0 ? team.reduce(value) + Bit : value), ...);
  return value;
}

void any_collective_may_be_skipped() {
  std::vector<int> y(256UL * 4);
  ferry::offload(256, [&](ferry::Team<4> team) {
    y[team.index()] = sum_where_set(team, team.id(), std::make_integer_sequence<int, 8>());
  });
  REQUIRE(y[3] == 3 && y[4] == 6 && y[4UL * 129] == 31 && y[(4 * 0b110) + 2] == 30);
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

/// Without the faulty member's part, the sum would never reach its goal.
template <std::size_t Size> void a_fault_ends_the_loops_of_the_others() {
  std::vector<int> x(2 * Size, 1);
  for (const std::size_t faulty : {Size, Size + 1, (2 * Size) - 1}) {
    std::ranges::fill(x, 1);
    x[faulty] = 0;
    require_error({"failed at index " + std::to_string(faulty)}, [&] {
      ferry::offload(2, [&](ferry::Team<Size> team) {
        int tries = 0;
        for (; team.reduce(tries < 2 ? 0 : static_cast<int>(team.rank()) + 1) != int{Size * (Size + 1) / 2}; ++tries)
          assert(tries == 0 || x[team.index()] != 0);
        x[team.index()] = tries;
      });
    });
  }
}

/// The fault lies deep in code that only some members run, and the others never come near it.
void a_fault_in_a_branch_ends_the_loop() {
  const std::vector<int> at = {0, 0, 0, 1000};
  std::vector<int> x(128, 1);
  for (const std::size_t faulty : {3, 67, 127})
    require_error({"failed at index " + std::to_string(faulty), "subscript 1000"}, [&] {
      ferry::offload(1, [&](ferry::Team<128> team) {
        int mine = 0;
        while (team.reduce(mine) != 128)
          if (team.rank() % 4 == 3)
            for (std::size_t k = 0; k < (team.rank() == faulty ? 4U : 1U); ++k)
              mine = x[at[k]];
          else
            mine = 1;
      });
    });
}

} // namespace

int main() {
  members_exchange_values();
  halo();
  reduce_and_scan();
  members_keep_their_own_variables();
  members_are_held_to_their_own_parts();
  any_collective_may_be_skipped();
  a_fault_does_not_hang_the_team();
  a_fault_ends_the_loops_of_the_others<8>();
  a_fault_ends_the_loops_of_the_others<100>();
  a_fault_in_a_branch_ends_the_loop();
}
