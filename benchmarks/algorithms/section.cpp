#include "algorithms/section.hpp"

#include "algorithms/algorithms.hpp"

#include <ferry/device.hpp>

#include <array>
#include <optional>
#include <stdexcept>
#include <utility>

namespace algorithms {
namespace {

/// In the order of `Algorithm`.
constexpr std::array names = {"sort_integers", "sort_floats",   "sort_longs",     "sort_by_key",   "sort_by_comparison",
                              "copy_if",       "reduce_by_key", "inclusive_scan", "exclusive_scan"};

std::string name_of(std::size_t row) { return std::string("algorithms/") + names[row]; }

[[noreturn]] void report_difference(std::size_t row) {
  throw std::runtime_error("the results of " + name_of(row) + " differ");
}

std::vector<Measurement> time(std::size_t row, Size size, bool is_gpu) {
  std::optional<std::uint64_t> expected;
  std::vector<Contestant> contestants;
  const auto add = [&](const char* name, Outcome (*run)(Algorithm, Size)) {
    contestants.push_back({name, [=, &expected] {
                             const Outcome outcome = run(static_cast<Algorithm>(row), size);
                             if (std::exchange(expected, outcome.checksum).value_or(outcome.checksum) !=
                                 outcome.checksum)
                               report_difference(row);
                             return outcome.microseconds;
                           }});
  };
#ifdef FERRY_BENCH_EXPERTS
  if (is_gpu)
    add("CUB", run_with_cub);
#endif
  if (!is_gpu)
    add("TBB", run_with_library);
  add("ferry", run_with_ferry);
  return medians_in_turns(contestants, 7);
}

} // namespace

void time_all(const Report& report) {
  const bool is_gpu = ferry::Device::current().is_gpu();
  for (std::size_t row = 0; row < names.size(); ++row)
    for (const Size size : {Size{1 << 20, is_gpu ? 200 : 10}, Size{1 << 25, is_gpu ? 20 : 1}})
      if (report.wants(name_of(row), std::to_string(size.n)))
        report.print(name_of(row), std::to_string(size.n), time(row, size, is_gpu));
}

void check_all() {
  constexpr Size size{50'000, 1};
  for (std::size_t row = 0; row < names.size(); ++row)
    if (const auto algorithm = static_cast<Algorithm>(row);
        run_with_ferry(algorithm, size).checksum != run_with_library(algorithm, size).checksum)
      report_difference(row);
}

} // namespace algorithms
