// Compares Ferry's verdict on a launch with an enumeration of its accesses.
#pragma once

#include "check.hpp"

#include <map>
#include <random>
#include <set>

inline unsigned get(const std::vector<unsigned>& array, auto at) { return array[at]; }
inline void set(std::vector<unsigned>& array, auto at, unsigned value) { array[at] = value; }

/// Stands in for an array, and notes which index touches which element.
struct Traced {
  struct OutOfBounds {};

  [[nodiscard]] std::size_t size() const { return values.size(); }

  unsigned& touch(std::size_t at, bool writes) const {
    if (at >= size())
      throw OutOfBounds();
    users[at].insert(*index);
    if (writes)
      written.insert(at);
    return values[at];
  }

  [[nodiscard]] bool has_race() const {
    return std::ranges::any_of(written, [&](std::size_t at) { return users[at].size() > 1; });
  }

  const long* index;
  mutable std::vector<unsigned> values;
  mutable std::map<std::size_t, std::set<long>> users{};
  mutable std::set<std::size_t> written{};
};

inline unsigned get(const Traced& array, auto at) { return array.touch(at, false); }
inline void set(Traced& array, auto at, unsigned value) { array.touch(at, true) = value; }

struct Tally {
  int kernels = 0, kernels_refused = 0, always_safe_kernels_refused = 0;
  int launches = 0, safe = 0, safe_refused = 0, races = 0, strays = 0, strays_found_early = 0;
};
inline Tally tally;

struct Trial {
  explicit Trial(std::mt19937& random) {
    const auto among = [&](std::initializer_list<long> choices) { return choices.begin()[random() % choices.size()]; };
    for (ferry::Range& range : ranges) {
      const long first = among({0, 0, 0, 1, 2});
      range = {first, first + among({1, 2, 3, 5, 8, 8, 13, 70})};
    }
    p = static_cast<int>(among({0, 1, 2, 3, 8, 13, 16, 75, 100, -1, -8, 256, 1 << 16, 1 << 30, INT32_MAX}));
    q = among({0, 1, 2, 5, 9, 13, 80, 128, -3, 1L << 32, 1L << 62, INT64_MIN});
    n = static_cast<int>(among({1, 2, 3, 4, 8, 13, 80}));
    size = among({1, 8, 64, 300, 5000, 20'000, 20'000});
    is_aliased = random() % 4 == 0;
  }

  std::array<ferry::Range, 2> ranges;
  int p, n;
  long q;
  std::size_t size;
  bool is_aliased;
};

template <int Rank> std::string launch(const auto& kernel, const Trial& trial, const auto&... arguments) {
  try {
    const auto shape = [&] {
      if constexpr (Rank == 1)
        return trial.ranges[0];
      else
        return ferry::Shape{trial.ranges[0], trial.ranges[1]};
    }();
    ferry::offload(shape, kernel, trial.p, trial.q, trial.n, arguments.get()...);
    return {};
  } catch (const ferry::Error& error) {
    return error.what();
  }
}

template <int Rank, bool Compiles> void judge(const auto& kernel, int line = __builtin_LINE()) {
  std::mt19937 random(line);
  const std::vector<int> data = {3, 1, 4, 1, 5, 9, 2, 6};
  bool always_safe = true;
  for (int round = 0; round < 60; ++round) {
    const Trial trial(random);
    const std::vector<unsigned> start = counting<unsigned>(trial.size);
    long index = 0;
    Traced traced_x{.index = &index, .values = start};
    Traced traced_y{.index = &index, .values = start};
    bool strays = false;
    const ferry::Range columns = Rank == 2 ? trial.ranges[1] : ferry::Range{0, 1};
    for (long i = trial.ranges[0].begin; i < trial.ranges[0].end && !strays; ++i)
      for (long j = columns.begin; j < columns.end && !strays; ++j, ++index)
        try {
          if constexpr (Rank == 1)
            kernel(i, trial.p, trial.q, trial.n, data, trial.is_aliased ? traced_y : traced_x, traced_y);
          else
            kernel(i, j, trial.p, trial.q, trial.n, data, trial.is_aliased ? traced_y : traced_x, traced_y);
        } catch (const Traced::OutOfBounds&) {
          strays = true;
        }
    always_safe = always_safe && !traced_y.has_race();
    if constexpr (Compiles) {
      std::vector<unsigned> y = start;
      const std::string error =
          launch<Rank>(kernel, trial, std::cref(data), std::cref(trial.is_aliased ? y : start), std::ref(y));
      const std::string context =
          "kernel at line " + std::to_string(line) + ", round " + std::to_string(round) + ": " + error;
      const bool is_race = error.find("has a race") != std::string::npos;
      const bool is_early = error.find("would fail") != std::string::npos;
      const bool is_safe = !strays && !traced_y.has_race();
      report_unless(error.empty() ? is_safe && y == traced_y.values : is_race || strays, context.c_str());
      report_unless(y == start || (!is_race && !is_early), context.c_str());
      ++tally.launches;
      tally.safe += is_safe;
      tally.safe_refused += is_safe && is_race;
      tally.races += !strays && !is_safe;
      tally.strays += strays;
      tally.strays_found_early += strays && (is_early || is_race);
    }
  }
  ++tally.kernels;
  tally.kernels_refused += !Compiles;
  tally.always_safe_kernels_refused += !Compiles && always_safe;
}

inline int summarize() {
  std::printf("%d kernels: %d refused by the compiler, of which %d raced in no trial\n", tally.kernels,
              tally.kernels_refused, tally.always_safe_kernels_refused);
  std::printf(
      "%d launches: %d safe, of which %d refused; %d races; %d out of bounds, of which %d stopped before the launch\n",
      tally.launches, tally.safe, tally.safe_refused, tally.races, tally.strays, tally.strays_found_early);
  // The trials must reach every verdict, and the prover must not win by refusing everything.
  return tally.races > 100 && tally.strays > 100 && tally.safe_refused * 10 < tally.safe ? 0 : 1;
}
