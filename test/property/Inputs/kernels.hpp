// Runs the random functions of kernels.py on the current device and on the host.
#pragma once

#include "check.hpp"

#include <bit>

using U64 = std::uint64_t;

inline constexpr std::size_t team_size = 100, count = 2 * team_size;

inline U64 scatter(U64 number) { return ((number + 1) * 0x9e3779b97f4a7c15) >> (number % 7); }

/// Calls `work(values, same, table)` several times. It changes the values on the device, and returns the host's.
void compare(int function, const auto& work) {
  std::vector<U64> table = counting<U64>(16);
  std::ranges::transform(table, table.begin(), scatter);
  for (U64 round = 0; round < 8; ++round) {
    std::vector<U64> values = counting<U64>(count);
    for (U64& value : values)
      value = scatter(value + (round * count));
    const std::vector<U64> wanted = work(values, scatter(round) + round, table);
    report_unless(values == wanted, ("f" + std::to_string(function) + " gives the host's values").c_str());
  }
}

template <auto Function> void alone(int function) {
  compare(function, [](std::vector<U64>& values, U64 same, const std::vector<U64>& table) {
    std::vector<U64> wanted = values;
    for (U64& value : wanted)
      value = Function(value, same, table);
    ferry::offload(count, [&](std::size_t i) { values[i] = Function(values[i], same, table); });
    return wanted;
  });
}

template <auto Function> void in_teams(int function) {
  compare(function, [](std::vector<U64>& values, U64 same, const std::vector<U64>& table) {
    const U64 rounds = 2 + (same % 2);
    std::vector<U64> wanted = values;
    for (U64 round = 0; round < rounds; ++round)
      for (std::size_t i = 0; i < count; ++i)
        wanted[i] = Function(wanted[i], same, table) + (i % team_size != 0 ? wanted[i - 1] : 0);
    ferry::offload(2, [&](ferry::Team<team_size> team) {
      for (U64 round = 0; round < rounds; ++round)
        values[team.index()] = team.inclusive_scan(Function(values[team.index()], same, table));
    });
    return wanted;
  });
}
