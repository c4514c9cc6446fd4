// RUN: %verify -ferror-limit=0 %s
#include <ferry/ferry.hpp>

using Team = ferry::Team<64>;

// expected-error@+1 {{some members of the team may not reach this collective}}
int descend(const Team& team, int k) { return k == 0 ? team.reduce(1) : descend(team, k - 1) + descend(team, k / 2); }

void collectives(int n, const std::vector<int>& x, std::vector<int>& y) {
  // expected-error@+1 {{some members of the team may not reach this collective [ferry-collective]}}
  ferry::offload(n, [&](Team team) { if (team.rank() < 32) y[team.index()] = team.reduce(1); });
  // expected-error@+1 {{may not reach}}
  ferry::offload(n, [&](Team team) { if (team.index() >= y.size()) return; y[team.index()] = team.share(1)[0]; });
  // expected-error@+1 {{may not reach}}
  ferry::offload(n, [&](Team team) { for (int k = 0; k < x[team.index()]; ++k) y[team.index()] = team.share(k)[0]; });
  ferry::offload(n, [&](Team team) {
    int steps = 0;
    while (x[team.index() + steps] != 0)
      ++steps;
    if (steps > 3)
      y[team.index()] = team.inclusive_scan(1); // expected-error {{may not reach}}
  });
  ferry::offload(n, [&](Team team) {
    int rounds = n;
    if (x[team.id()] > 0 && team.rank() == 0)
      rounds = x[0];
    if (rounds > 3)
      y[team.index()] = team.reduce(1); // expected-error {{may not reach}}
  });
  ferry::offload(n, [&](Team team) { y[team.index()] = descend(team, n); });
  // expected-error@+1 {{two indices may write}}
  ferry::offload(n, [&](Team team) { y[team.id()] = team.reduce(1); });
  // expected-error@+1 {{more than 227 KiB of shared memory}}
  ferry::offload(n, [&](Team team) { y[team.index()] = team.counters<int, 60'000>().add(0); });

  // These conditions are the same for a whole team.
  ferry::offload(n, [&](Team team) {
    for (int k = 0; k < x[team.id()] && team.id() % 2 == 0; ++k)
      if (team.share(x[team.index()])[k] > n)
        y[team.index()] = team.reduce(k);
  });
  ferry::offload(n, [&](Team team) {
    int rounds = n;
    if (x[team.id()] > 0) {
      rounds = x[0];
      if (team.rank() == 0)
        y[team.index()] = 0;
    }
    for (int k = 0; k < rounds; ++k)
      y[team.index()] += team.reduce(k);
  });
}

void warps(int n, const std::vector<int>& x, std::vector<int>& y) {
  // expected-error@+1 {{some members of the warp may not reach this collective}}
  ferry::offload(n, [&](Team team) { if (team.warp().lane() < 16) y[team.index()] = team.warp().reduce(1); });
  ferry::offload(n, [&](Team team) {
    if (team.warp().shuffle(x[team.index()], team.rank() + 1) > 0)
      y[team.index()] = team.warp().ballot(true); // expected-error {{of the warp may not reach}}
  });
  // expected-error@+1 {{of the team may not reach}}
  ferry::offload(n, [&](Team team) { if (team.warp().reduce(x[team.index()]) > 0) y[team.index()] = team.reduce(1); });
  ferry::offload(n, [&](Team team) {
    const ferry::Warp warp = team.warp();
    for (int left = x[team.index()]; warp.id() == 1 && warp.ballot(left > 0) != 0; left /= 2)
      if (warp.reduce(left) > warp.shuffle(left, 3))
        y[team.index()] += warp.reduce(1);
  });
  ferry::offload(n, [&](Team team) {
    if (team.rank() < 32 && team.index() / 32 < x.size())
      y[team.index()] = team.warp().reduce(1);
  });
  // expected-error@+1 {{of the warp may not reach}}
  ferry::offload(n, [&](Team team) { if (team.rank() < 48) y[team.index()] = team.warp().reduce(1); });
  // expected-error@+1 {{of the warp may not reach}}
  ferry::offload(n, [&](Team team) { if (team.index() / 48 < x.size()) y[team.index()] = team.warp().reduce(1); });
}

void accumulators(int n, std::vector<float>& y) {
  ferry::offload(n, [&](ferry::Team<128> team) {
    const auto tile = team.tile<float, 64, 16>();
    team.accumulator<float, 64, 16>().for_each([&](std::size_t row, std::size_t column, float) { tile(row, column) = 1; });
    team.barrier();
    y[team.index()] = tile[team.rank()];
  });
  ferry::offload(n, [&](ferry::Team<128> team) {
    const auto tile = team.tile<float, 64>();
    // expected-error@+1 {{no barrier}}
    team.accumulator<float, 64, 16>().for_each([&](std::size_t row, std::size_t, float) { tile[row] = 1; });
  });
}

void tiles(int n, const std::vector<int>& x, std::vector<int>& y) {
  ferry::offload(n, [&](Team team) {
    const auto tile = team.tile<int, 64>();
    tile[team.rank()] = n;
    y[team.index()] = tile[63 - team.rank()]; // expected-error {{with no barrier between them [ferry-race]}}
  });
  ferry::offload(n, [&](Team team) { // The barrier is missing only on the way from one round to the next.
    const auto tile = team.tile<int, 64>();
    for (int round = 0; round < n; ++round) {
      tile[team.rank()] = round; // expected-error {{no barrier}}
      team.barrier();
      y[team.index()] += tile[0];
    }
  });
  ferry::offload(n, [&](Team team) {
    const auto tile = team.tile<int, 64>();
    tile[team.rank()] = n;
    if (n > 5)
      team.barrier();
    y[team.index()] = tile[0]; // expected-error {{no barrier}}
  });
  ferry::offload(n, [&](Team team) {
    const auto tile = team.tile<int, 64>();
    if (team.rank() == 0)
      tile[5] = n;
    else
      y[team.index()] = tile[5]; // expected-error@-2 {{no barrier}}
  });
  ferry::offload(n, [&](Team team) { // Two members meet only in round 200.
    const auto tile = team.tile<int, 64>();
    for (int round = 0; round < n; ++round) {
      tile[round == 200 ? team.rank() / 2 : team.rank()] = round; // expected-error {{no barrier}}
      team.barrier();
    }
  });
  ferry::offload(n, [&](Team team) { // Only the second team races.
    team.tile<int, 64>()[team.id() == 1 ? 0 : team.rank()] = n; // expected-error {{no barrier}}
  });
  ferry::offload(n, [&](Team team) {
    team.tile<int, 64>()[x[team.index()]] = n; // expected-error {{no barrier}}
  });

  ferry::offload(n, [&](Team team) {
    const auto tile = team.tile<int, 64>();
    ferry::unchecked(tile[x[team.index()]]) = n;
    team.barrier();
    ferry::atomic_max(tile[x[team.index()]], n);
    team.barrier();
    for (std::size_t half = 32; half > 0; half /= 2) {
      if (team.rank() < half)
        tile[team.rank()] += tile[team.rank() + half];
      team.barrier();
    }
    y[team.index()] = tile[x[team.index()]];
  });
  ferry::offload(ferry::Shape{n, 1}, [&](ferry::Team<16, 16> team) { // An elimination, with as many steps as the launch says.
    const auto tile = team.tile<float, 16, 16>(1);
    const int row = team.member(0), column = team.member(1);
    for (int k = 0; k < n; ++k) {
      if (row > k && column > k)
        tile(row, column) -= tile(row, k) * tile(k, column) / tile(k, k);
      team.barrier();
    }
  });
}
