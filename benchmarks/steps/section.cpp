#include "steps/section.hpp"

#include "steps/steps.hpp"

#include <ferry/device.hpp>

#include <cmath>
#include <stdexcept>

namespace steps {
namespace {

struct Row {
  std::string name;
  Program program;
  Size size, small;
  int units;      ///< What the time of a run is divided by.
  bool has_graph; ///< The baseline is a graph, and not queued launches.
};

std::vector<Row> rows() {
  using enum Program;
  constexpr int stages = 16 * 17 / 2;
  return {{"tiny", tiny, {32, 4000}, {32, 300}, 4000, false},
          {"rotary", rotary, {rotary_pairs, 4000}, {6, 200}, 4000, false},
          {"bitonic", bitonic, {1 << 16, 20}, {256, 1}, 20 * stages, false},
          {"stencil", stencil, {128, 4000}, {9, 20}, 4000, true},
          {"stencil", stencil, {512, 4000}, {34, 2}, 4000, true},
          {"elimination", elimination, {1024, 0}, {150, 0}, 1, true},
          {"scaled_sum", scaled_sum, {1 << 16, 2000}, {300, 50}, 2000, true},
          {"gradients", gradients, {317, 400}, {20, 30}, 400, false},
          {"chain", chain, {1 << 14, 2000}, {600, 20}, 2000, true},
          {"chain", chain, {1 << 24, 20}, {5, 3}, 20, true}};
}

void compare(const Row& row, const Outcome& one, const Outcome& other) {
  // Rounding adds up over the steps of conjugate gradients.
  const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-5 * std::max(std::abs(a), 1.0); };
  if (!std::ranges::equal(one.values, other.values, is_close))
    throw std::runtime_error("the results of steps/" + row.name + " differ");
}

std::vector<Measurement> time(const Row& row) {
  std::vector<Contestant> contestants;
#ifdef FERRY_BENCH_EXPERTS
  const Outcome own = run_with_ferry(row.program, row.size);
  const auto add = [&](const char* name, Route route) {
    compare(row, own, run_with_cuda(row.program, row.size, route));
    contestants.push_back(
        {name, [&row, route] { return run_with_cuda(row.program, row.size, route).microseconds / row.units; }});
  };
  if (row.has_graph) {
    add("graph", Route::graph);
    add("overlapped graph", Route::overlapped_graph);
  } else {
    add(row.program == Program::gradients ? "cuBLAS" : "queued", Route::queued);
  }
#endif
  contestants.push_back({"ferry", [&] { return run_with_ferry(row.program, row.size).microseconds / row.units; }});
  return medians_in_turns(contestants, 7);
}

} // namespace

void time_all(const Report& report) {
  if (!ferry::Device::current().is_gpu())
    return;
  for (const Row& row : rows())
    if (const std::string size = std::to_string(row.size.n); report.wants("steps/" + row.name, size))
      report.print("steps/" + row.name, size, time(row));
  const auto with_and_without = [&](const char* name, const char* size, const char* baseline, auto time_with) {
    if (report.wants(name, size))
      report.print(name, size,
                   medians_in_turns(
                       {{baseline, [&] { return time_with(false); }}, {"ferry", [&] { return time_with(true); }}}, 5));
  };
  with_and_without("steps/lookups", "1000", "every copy", [](bool is_lazy) { return time_lookups(!is_lazy); });
  with_and_without("steps/buffers", "15000", "no large buffer", time_small_buffers);
}

void check_all() {
  for (const Row& row : rows())
    compare(row, run_serially(row.program, row.small), run_with_ferry(row.program, row.small));
}

} // namespace steps
