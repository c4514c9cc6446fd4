// A team's members leave their own loops at different times, and must still reach each collective together.
// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <numeric>

namespace {

unsigned scramble(unsigned x) {
  x ^= x << 13;
  x ^= x >> 17;
  return x ^ (x << 5);
}

/// Both loops start at the same place and end alike, so an optimiser would gladly make one loop of them.
void members_wait_after_loops_of_their_own() {
  constexpr unsigned size = 128;
  std::vector<unsigned> y(size);
  ferry::offload(1, [&](ferry::Team<size> team) {
    unsigned x = (team.rank() * 2654435761U) + 1;
    unsigned mine = 0;
    for (;;) {
      do {
        mine = scramble(x);
        x = mine / 3;
      } while (mine >> 30 != 0);
      const unsigned sum = team.reduce(mine);
      if (sum % 7 == 0)
        break;
      x = (sum + mine) / 3;
    }
    y[team.index()] = mine;
  });

  std::vector<unsigned> wanted = counting<unsigned>(size);
  for (unsigned round = 0, sum = 1; sum % 7 != 0; ++round) {
    for (unsigned& mine : wanted)
      for (mine = scramble(round == 0 ? (mine * 2654435761U) + 1 : (sum + mine) / 3); mine >> 30 != 0;)
        mine = scramble(mine / 3);
    sum = std::accumulate(wanted.begin(), wanted.end(), 0U);
  }
  REQUIRE(y == wanted);
}

/// NVIDIA's assembler, left alone, sends the members of a warp to the second collective one by one.
void members_wait_in_nested_loops() {
  const auto run = [](const ferry::Device& device, unsigned divisor) {
    std::vector<unsigned> y(200);
    ferry::offload(device, 2, [&](ferry::Team<100> team) {
      unsigned x = (team.index() * 2654435761U) + 1;
      unsigned steps = 0;
      for (;;) {
        do
          x = (x * 1664525U) + 1013904223U + (2 * steps);
        while (x >> 31 != 0);
        if (team.reduce(x >> 8) % divisor == 0)
          break;
        for (unsigned mine = 0;;) {
          do {
            mine = (x * 1664525U) + steps++;
            mine = (mine ^ (mine >> 17)) * 69069U;
            x = (mine / 3 * 2) + 1;
          } while (mine >> 30 != 0);
          const unsigned sum = team.reduce(mine >> 8);
          if (sum % divisor == 0)
            break;
          x = ((sum + mine) / 3 * 2) + 1;
        }
      }
      y[team.index()] = x + steps;
    });
    return y;
  };
  REQUIRE(run(ferry::Device::current(), at_run_time(3U)) == run(ferry::Device::cpu(), at_run_time(3U)));
}

} // namespace

int main() {
  members_wait_after_loops_of_their_own();
  members_wait_in_nested_loops();
}
