// RUN: %build %s -o %t && %run %t
#include "check.hpp"

namespace {

using Team = ferry::Team<16, 16>;

std::vector<int> transpose(std::size_t n, std::size_t pitch) {
  const std::vector<int> in = counting<int>(n * n);
  std::vector<int> out(n * n);
  ferry::offload(Team::covering(n, n), [&](Team team) {
    const auto tile = team.share(in[(team.index(0) * n) + team.index(1)]);
    const std::size_t row = (team.id(1) * 16) + team.member(0);
    out[(row * pitch) + (team.id(0) * 16) + team.member(1)] = tile(team.member(1), team.member(0));
  });
  return out;
}

} // namespace

int main() {
  for (const std::size_t n : {16, 48, 64, 256}) {
    const std::vector<int> out = transpose(n, at_run_time(n));
    for (std::size_t k = 0; k < n * n; ++k)
      REQUIRE(std::cmp_equal(out[k], (k % n * n) + (k / n)));
  }
  require_error({"has a race"}, [] { transpose(64, at_run_time(63)); });
}
