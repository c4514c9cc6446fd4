// What the tests that compare Ferry's algorithms with the host's have in common.
#pragma once

#include "check.hpp"

#include <ferry/algorithm.hpp>

#include <random>

/// Calls `work(n)` with lengths on both sides of the sizes of warps, tiles and pieces, and with random ones. The
/// emulator gets only a few, of which the longest still has several tiles.
void for_lengths(const auto& work) {
  std::vector<int> lengths = {0, 1, 2, 33, 1281, 17'000};
  if (or_if_emulated(true, false)) {
    for (const int edge : {32, 256, 1280, 2560, 3328, 4096, 4608, 8192, 9984, 16'384, 65'536})
      lengths.insert(lengths.end(), {edge - 1, edge, edge + 1});
    std::minstd_rand random;
    for (int k = 0; k < 10; ++k)
      lengths.push_back(static_cast<int>(random() % (40U << k)));
  }
  if (ferry::Device::current().is_gpu() && or_if_emulated(true, false))
    lengths.push_back(5'000'011); // Many more tiles than a GPU runs at once.
  for (const int n : lengths)
    work(n);
}

/// Returns `make(number)` for `n` random numbers below `limit`.
template <class Make> auto random_values(int n, std::uint64_t limit, Make make) {
  std::mt19937_64 random(n + limit);
  std::vector<decltype(make(limit))> values;
  values.reserve(n);
  for (int k = 0; k < n; ++k)
    values.push_back(make(random() % limit));
  return values;
}

inline std::vector<int> random_ints(int n, int limit) {
  return random_values(n, limit, [&](std::uint64_t number) { return static_cast<int>(number) - (limit / 2); });
}

/// An element whose `key` ties with others, and whose `serial` then shows which came first. It has no default
/// constructor.
template <std::size_t Padding> struct Record {
  Record(int key, int serial) : key(key), serial(serial) { padding.fill(static_cast<char>(serial)); }
  bool operator==(const Record&) const = default;
  bool operator<(const Record& other) const { return key < other.key; }

  int key, serial;
  std::array<char, Padding> padding{};
};

template <class T> std::vector<T> random_records(int n, int limit) {
  int serial = 0;
  return random_values(n, limit, [&](std::uint64_t number) { return T(static_cast<int>(number), serial++); });
}
