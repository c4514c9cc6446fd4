// Compares Ferry's verdict on a launch with an enumeration of its accesses.
#pragma once

#include "check.hpp"

#include <random>

/// Volatile, since Ferry may drop a read whose value is overwritten, and with it a race that the enumeration counts.
inline unsigned get(const std::vector<unsigned>& array, auto at) {
  return static_cast<const volatile unsigned&>(array[at]);
}
inline void set(std::vector<unsigned>& array, auto at, unsigned value) { array[at] = value; }

/// Stands in for an array, and notes which index touches which element.
struct Traced {
  struct OutOfBounds {};
  struct Use {
    long first_index = -1;
    bool has_other_index = false, is_written = false;
  };

  [[nodiscard]] std::size_t size() const { return values.size(); }

  unsigned& touch(std::size_t at, bool writes) const {
    if (at >= size())
      throw OutOfBounds();
    Use& use = uses[at];
    if (use.first_index < 0)
      use.first_index = *index;
    use.has_other_index |= use.first_index != *index;
    use.is_written |= writes;
    has_race |= use.is_written && use.has_other_index;
    return values[at];
  }

  const long* index;
  mutable std::vector<unsigned> values;
  mutable std::vector<Use> uses = std::vector<Use>(values.size(), Use());
  mutable bool has_race = false;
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

struct Truth {
  bool strays = false, races = false;
  std::vector<unsigned> result;
};

template <int Rank> Truth enumerate(const auto& kernel, const Trial& trial, const std::vector<int>& data) {
  long index = 0;
  const Traced separate{.index = &index, .values = counting<unsigned>(trial.size)};
  Traced y = separate;
  const Traced& x = trial.is_aliased ? y : separate;
  const ferry::Range columns = Rank == 2 ? trial.ranges[1] : ferry::Range{0, 1};
  try {
    for (long i = trial.ranges[0].begin; i < trial.ranges[0].end; ++i)
      for (long j = columns.begin; j < columns.end; ++j, ++index)
        if constexpr (Rank == 1)
          kernel(i, trial.p, trial.q, trial.n, data, x, y);
        else
          kernel(i, j, trial.p, trial.q, trial.n, data, x, y);
  } catch (const Traced::OutOfBounds&) {
    return {.strays = true, .races = y.has_race, .result = {}};
  }
  return {.races = y.has_race, .result = y.values};
}

inline void compare(const Truth& truth, const std::string& error, const std::vector<unsigned>& y,
                    const std::string& trial) {
  const bool is_race = error.find("has a race") != std::string::npos;
  const bool is_early = is_race || error.find("would fail") != std::string::npos;
  const bool is_safe = !truth.strays && !truth.races;
  report_unless(error.empty() ? is_safe && y == truth.result : is_race || truth.strays, (trial + error).c_str());
  report_unless(!is_early || y == counting<unsigned>(y.size()), (trial + error).c_str());
  ++tally.launches;
  tally.safe += is_safe;
  tally.safe_refused += is_safe && is_race;
  tally.races += !truth.strays && truth.races;
  tally.strays += truth.strays;
  tally.strays_found_early += truth.strays && is_early;
}

template <int Rank, bool Compiles> void judge(const auto& kernel, int line = __builtin_LINE()) {
  std::mt19937 random(line);
  const std::vector<int> data = {3, 1, 4, 1, 5, 9, 2, 6};
  bool always_safe = true;
  for (int round = 0; round < 60; ++round) {
    const Trial trial(random);
    const Truth truth = enumerate<Rank>(kernel, trial, data);
    always_safe = always_safe && !truth.races;
    if constexpr (Compiles) {
      const std::vector<unsigned> x = counting<unsigned>(trial.size);
      std::vector<unsigned> y = x;
      const std::string error =
          launch<Rank>(kernel, trial, std::cref(data), std::cref(trial.is_aliased ? y : x), std::ref(y));
      compare(truth, error, y, "kernel at line " + std::to_string(line) + ", round " + std::to_string(round) + ": ");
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
