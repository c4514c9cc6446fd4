#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

struct Measurement {
  std::string variant;
  double microseconds;
};

double microseconds_for(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

struct Contestant {
  std::string name;
  std::function<double()> time_once;
};

/// The contestants take turns, after one round that does not count. Slow ones get fewer rounds, but three at least.
inline std::vector<Measurement> medians_in_turns(const std::vector<Contestant>& contestants, int rounds) {
  std::vector<std::vector<double>> times(contestants.size());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (int round = -1; round < 3 || (round < rounds && std::chrono::steady_clock::now() < deadline); ++round)
    for (std::size_t k = 0; k < contestants.size(); ++k)
      if (const double time = contestants[k].time_once(); round >= 0)
        times[k].push_back(time);
  std::vector<Measurement> medians;
  for (std::size_t k = 0; k < contestants.size(); ++k) {
    std::ranges::sort(times[k]);
    medians.push_back({contestants[k].name, times[k][times[k].size() / 2]});
  }
  return medians;
}
