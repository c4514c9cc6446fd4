// Judges the kernels of shared_blocks.py. A launch with a race must throw and change nothing. Any other must give the
// serial loop's result, and may throw only if its pointers' arrays overlap.
#pragma once

#include <ferry/ferry.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <map>
#include <numeric>
#include <random>

using Word = unsigned;
inline constexpr int n = 12, room = 3 * n;

struct Setting {
  Word *p, *q;
  const Word* r;
  const int *list, *other;
  int period;
};

/// The variables that a kernel may accumulate in.
using Totals = std::array<Word, 6>;
enum Use : std::uint8_t { reads, writes, adds, flips, sets, raises };
using Log = std::function<void(const Word&, Use)>;

// NOLINTBEGIN(cppcoreguidelines-macro-usage)
#define KERNEL(...)                                                                                                    \
  [](const Setting& s, Totals& totals, bool is_serial) {                                                               \
    auto [total_p, total_q, best_p, best_q, at_p, at_q] = totals;                                                      \
    const auto body = [&](int i) { __VA_ARGS__ };                                                                      \
    for (int i = 0; is_serial && i < n; ++i)                                                                           \
      body(i);                                                                                                         \
    if (!is_serial)                                                                                                    \
      ferry::offload(n, body);                                                                                         \
    totals = {total_p, total_q, best_p, best_q, at_p, at_q};                                                           \
  }
#define LISTING(...) [](const Setting& s, int i, const Log& log) { __VA_ARGS__ }
// NOLINTEND(cppcoreguidelines-macro-usage)

inline struct {
  int kernels = 0, agreed = 0, races = 0, refused = 0, wrong = 0;
} tally;

inline bool has_race(const Setting& setting, void (*listing)(const Setting&, int, const Log&)) {
  std::multimap<const Word*, std::pair<int, Use>> uses;
  bool found = false;
  for (int i = 0; i < n; ++i)
    listing(setting, i, [&](const Word& element, Use use) {
      for (auto [other, end] = uses.equal_range(&element); other != end; ++other)
        found |= other->second.first != i && (use == writes || use != other->second.second);
      uses.emplace(&element, std::pair(i, use));
    });
  return found;
}

inline void judge(void (*run)(const Setting&, Totals&, bool), void (*listing)(const Setting&, int, const Log&)) {
  std::mt19937 random(++tally.kernels);
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<Word> start(3L * room);
    std::ranges::generate(start, std::ref(random));
    std::vector<int> list(n);
    std::vector<int> other(n);
    std::iota(list.begin(), list.end(), 0);
    std::ranges::shuffle(list, random);
    std::ranges::generate(other, [&] { return random() % n; });
    if (trial % 4 == 1)
      list[random() % n] = list[0];
    const bool overlap = trial % 2 == 0;
    std::array<std::size_t, 3> offsets = {0, room, 2UL * room};
    for (std::size_t& offset : offsets)
      offset = overlap ? random() % 5 * room / 2 : offset;
    const int period = 1 + static_cast<int>(random() % 14);
    const auto setting_for = [&](std::vector<Word>& block) {
      return Setting{&block[offsets[0]], &block[offsets[1]], &block[offsets[2]], list.data(), other.data(), period};
    };

    const Totals initial = {1, 2, 4, 4, 99, 99};
    std::pair serial(start, initial);
    std::pair parallel(start, initial);
    const bool races = has_race(setting_for(start), listing);
    run(setting_for(serial.first), serial.second, true);
    bool is_right = false;
    try {
      run(setting_for(parallel.first), parallel.second, false);
      is_right = !races && parallel == serial;
      ++tally.agreed;
    } catch (const ferry::Error& error) {
      is_right = (races || overlap) && parallel == std::pair(start, initial);
      ++(races ? tally.races : tally.refused);
      if (!is_right)
        std::puts(error.what());
    }
    if (!is_right)
      std::printf("kernel %d is wrong in trial %d (%d so far)\n", tally.kernels, trial, ++tally.wrong);
  }
}

inline int report() {
  std::printf("%d agree, %d races are caught, %d safe launches are refused\n", tally.agreed, tally.races,
              tally.refused);
  return tally.wrong == 0 && tally.races > 0 && tally.agreed > 5 * tally.refused ? 0 : 1;
}
