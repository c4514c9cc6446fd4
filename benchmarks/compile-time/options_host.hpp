// The host's side of a pricing program, which both versions share: the usual headers, parsing and a report.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <numbers>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

struct Option {
  double spot, strike, years, volatility;
};

ANYWHERE inline double call_price(const Option& option, double rate) {
  const double spread = option.volatility * std::sqrt(option.years);
  const double d = ((std::log(option.spot / option.strike) + (rate * option.years)) / spread) + (spread / 2);
  const auto normal = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  return (option.spot * normal(d)) - (option.strike * std::exp(-rate * option.years) * normal(d - spread));
}

inline std::map<std::string, double> read_settings(const char* path) {
  std::map<std::string, double> settings = {{"rate", 0.03}, {"count", 1000}};
  std::ifstream file(path);
  for (std::string line, key; std::getline(file, line);)
    if (std::istringstream words(line); words >> key)
      words >> settings[key];
  return settings;
}

inline std::vector<Option> random_options(int count) {
  std::mt19937 engine(std::random_device{}());
  std::uniform_real_distribution<> unit(0.5, 1.5);
  std::vector<Option> options(count);
  std::ranges::generate(options, [&] { return Option{100 * unit(engine), 100, unit(engine), unit(engine) / 4}; });
  return options;
}

inline void report(std::vector<double> prices, double total, std::chrono::steady_clock::time_point start) {
  std::ranges::sort(prices);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << std::setprecision(4) << prices[prices.size() / 2] << ' ' << total << ' ' << time.count() << '\n';
}
