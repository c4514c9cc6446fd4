// RUN: %verify %s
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
  // expected-error@+1 {{more than 48 KiB of shared memory}}
  ferry::offload(n, [&](Team team) { y[team.index()] = team.counters<int, 20'000>().add(0); });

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
