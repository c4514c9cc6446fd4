// An application's file: much host code, and two kernels with mathematics.
#include "loops.hpp"
#include "options_host.hpp"

int main() {
  const auto settings = read_settings("settings.txt");
  const int count = settings.at("count");
  const double rate = settings.at("rate");
  const std::vector<Option> options = random_options(count);
  const auto start = std::chrono::steady_clock::now();
  std::vector<double> prices(count);
  for_each_index(count, [&](int i) { prices[i] = call_price(options[i], rate); });
  report(prices, sum_over(count, [&](int i) { return prices[i]; }), start);
}
