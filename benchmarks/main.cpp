// Times Ferry beside CUDA, in one process and in turns. docs/performance.md has the method and the results.

#include "problems.hpp"

#include <ferry/ferry.hpp>

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>

namespace {

struct NamedVariant {
  const char* name;
  Variant with;
};

/// The first is what the others are compared with.
std::vector<NamedVariant> variants() {
  std::vector<NamedVariant> all;
#ifdef FERRY_BENCH_CUDA
  if (ferry::Device::current().is_gpu())
    all.push_back({"cuda", with_cuda});
#endif
  all.push_back({"ferry", with_ferry});
  all.push_back({"ferry-bounds-off", with_ferry_unchecked});
  return all;
}

void check_result(const Problem& problem, const NamedVariant& variant, std::size_t size) {
  constexpr int repetitions = 2;
  Arrays wanted = make_inputs(problem.kernel, size);
  Arrays got = wanted;
  for (int k = 0; k < repetitions; ++k)
    run_serially(problem.kernel, size, wanted);
  variant.with(problem.kernel, size, got, [](const Resident& kernel) {
    for (int k = 0; k < repetitions; ++k)
      kernel.launch();
    kernel.wait();
  });
  if (!std::ranges::equal(got.out, wanted.out,
                          [](double a, double b) { return std::abs(a - b) <= 1e-12 * std::abs(b); }))
    throw std::runtime_error(std::string(problem.name) + " gives a wrong result with " + variant.name);
}

double microseconds_each(const Problem& problem, const Resident& kernel) {
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < problem.repetitions; ++k) {
    kernel.launch();
    if (problem.waits_each_time)
      kernel.wait();
  }
  kernel.wait();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
         problem.repetitions;
}

std::vector<double> medians_in_turns(const Problem& problem, const std::vector<const Resident*>& kernels) {
  constexpr int rounds = 15;
  std::vector<std::vector<double>> times(kernels.size());
  for (int round = -1; round < rounds; ++round)
    for (std::size_t k = 0; k < kernels.size(); ++k)
      if (const double time = microseconds_each(problem, *kernels[k]); round >= 0)
        times[k].push_back(time);
  std::vector<double> medians;
  for (std::vector<double>& samples : times) {
    std::ranges::sort(samples);
    medians.push_back(samples[rounds / 2]);
  }
  return medians;
}

/// Keeps every variant's data on the device at once, so that they can take turns.
std::vector<double> measure(const Problem& problem, const std::vector<NamedVariant>& all,
                            std::vector<const Resident*> ready = {}) {
  if (ready.size() == all.size())
    return medians_in_turns(problem, ready);
  std::vector<double> medians;
  Arrays data = make_inputs(problem.kernel, problem.size);
  all[ready.size()].with(problem.kernel, problem.size, data, [&](const Resident& kernel) {
    ready.push_back(&kernel);
    medians = measure(problem, all, ready);
  });
  return medians;
}

long resident_bytes() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGE_SIZE);
}

long device_bytes() {
#ifdef FERRY_BENCH_CUDA
  if (ferry::Device::current().is_gpu())
    return static_cast<long>(cuda_memory_used());
#endif
  return 0;
}

void report_growth() {
  Problem million = problems().front();
  Arrays data = make_inputs(million.kernel, million.size);
  with_ferry(million.kernel, million.size, data, [&](const Resident& kernel) {
    microseconds_each(million, kernel);
    const long device = device_bytes();
    const long host = resident_bytes();
    million.repetitions = 1'000'000;
    microseconds_each(million, kernel);
    std::printf("a million launches: host memory %+ld bytes, device memory %+ld bytes\n", resident_bytes() - host,
                device_bytes() - device);
  });
}

void report(const Problem& problem, const std::vector<NamedVariant>& all, bool as_csv) {
  const std::vector<double> times = measure(problem, all);
  const std::string name(problem.name);
  const std::string size(problem.size_name);
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (as_csv)
      std::printf("%s,%s,%s,%.3f\n", name.c_str(), size.c_str(), all[k].name, times[k]);
    else
      std::printf("%-10s %-8s %-16s %10.2f us %6.3f\n", name.c_str(), size.c_str(), all[k].name, times[k],
                  times[k] / times[0]);
  }
}

} // namespace

int main(int argc, char** argv) try {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (argc > 2 || (argc == 2 && mode != "--csv" && mode != "--check")) {
    std::fputs("usage: ferry-bench [--csv | --check]\n  --check compares results at small sizes, and times nothing\n",
               stderr);
    return 2;
  }
  std::puts(mode == "--csv" ? "kernel,size,variant,microseconds" : ferry::Device::current().name().c_str());
  const std::vector<NamedVariant> all = variants();
  for (const Problem& problem : problems()) {
    for (const NamedVariant& variant : all)
      check_result(problem, variant, mode == "--check" ? std::min<std::size_t>(problem.size, 100) : problem.size);
    if (mode != "--check")
      report(problem, all, mode == "--csv");
  }
  if (mode.empty())
    report_growth();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
