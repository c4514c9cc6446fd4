// RUN: %build %s -o %t && %run %t
// RUN: %build -O0 -g %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <numeric>

namespace {

constexpr int room = 8;

int record(int* trail, int steps) {
  *trail = steps;
  return steps <= 1 ? 1 : record(trail + 1, steps - 1) + *trail;
}

/// Each level hands its own array down, at an offset, and the next writes into it.
int relay(int* above, int offset, int at, int depth) {
  std::array<int, room> own{};
  above[at] = depth;
  return depth == 0 ? 0
                    : relay(own.data() + offset, offset, at, depth - 1) + std::accumulate(own.begin(), own.end(), 0);
}

struct Level {
  const Level* outer;
  int value;
};

int nest(const Level* outer, int depth) {
  const Level level{.outer = outer, .value = depth};
  if (depth > 0)
    return nest(&level, depth - 1);
  int sum = 0;
  for (const Level* at = &level; at != nullptr; at = at->outer)
    sum += at->value;
  return sum;
}

void recursion_stays_in_its_callers_variables() {
  std::vector<int> y(4);
  const auto trails = [&](int first, int second) {
    ferry::offload(4, [&](int i) {
      std::array<int, room> one{};
      std::array<int, room> other{};
      y[i] = record(one.data(), first) + record(other.data(), second);
    });
    return y[3];
  };
  REQUIRE(trails(room, 2) == 39);
  require_error({"out of bounds"}, [&] { trails(room + 1, 1); });
  require_error({"out of bounds"}, [&] { trails(1, room + 1); });

  const auto relays = [&](int offset, int at) {
    ferry::offload(4, [&](int i) {
      std::array<int, room> top{};
      y[i] = relay(top.data(), offset, at, 5) + nest(nullptr, 4);
    });
    return y[3];
  };
  REQUIRE(relays(0, room - 1) == 20 && relays(3, 4) == 20);
  // Some of these would land in the same array of another level.
  for (int beyond = room; beyond < 80; beyond += 2) {
    require_error({"out of bounds"}, [&] { relays(0, beyond); });
    require_error({"out of bounds"}, [&] { relays(beyond, 0); });
  }

  // One parameter that is a local in some calls and a vector in others.
  std::vector<int> kept(room);
  const auto either = [&](int steps) {
    ferry::offload(1, [&](int i) {
      std::array<int, room + room> local{};
      y[i] = record(local.data(), steps) + record(kept.data(), steps);
    });
    return y[0];
  };
  REQUIRE(either(room) == 72);
  require_error({"out of bounds"}, [&] { either(room + 1); });
}

template <class T> int median_of_scratch(int seed) {
  std::array<T, 50'000 / sizeof(T)> scratch;
  for (std::size_t k = 0; k < scratch.size(); ++k)
    scratch[k] = static_cast<T>(k * seed % 1009);
  std::sort(scratch.begin(), scratch.begin() + 40);
  return static_cast<int>(scratch[20] + scratch[seed * 91 % scratch.size()]);
}

int medians(int i) {
  std::array<int, 300> outer{};
  outer[i] = median_of_scratch<int>(i) + median_of_scratch<float>(i + 1);
  outer[i + 1] = median_of_scratch<int>(i + 2) + median_of_scratch<float>(i + 3);
  return outer[i] - outer[i + 1];
}

void locals_that_are_never_alive_together_share_room() {
  std::vector<int> y(20);
  ferry::offload(20, [&](int i) { y[i] = medians(i); });
  for (int k = 0; k < 20; ++k)
    REQUIRE(y[k] == medians(k));
}

} // namespace

int main() {
  recursion_stays_in_its_callers_variables();
  locals_that_are_never_alive_together_share_room();
}
