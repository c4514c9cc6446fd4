// Times Ferry beside CUDA or OpenMP, in one process and in turns. docs/performance.md has the method and the results.

#include "algorithms/section.hpp"
#include "inference/section.hpp"
#include "loops/section.hpp"
#include "measure.hpp"
#include "memory.hpp"
#include "objects/section.hpp"
#include "steps/section.hpp"

#include <ferry/ferry.hpp>

#include <cstdio>
#include <regex>

namespace {

constexpr const char* usage = R"(usage: ferry-bench [--csv] [--resident] [--tried] [PATTERN]
       ferry-bench --check | --memory
  PATTERN     a regular expression that is looked for in "kernel,size", such as 'default' or 'FIR|COPY';
              'loops' chooses the plain loops, which are timed beside tuned kernels and libraries,
              'steps' the programs of many small launches, 'algorithms' the sorts, scans and filters,
              'objects' the nested containers and virtual calls, which are timed beside flat data,
              and 'inference' the products on matrix units, attention and a transformer
  --csv       prints kernel,size,variant,microseconds
  --resident  leaves out the totals that include copies
  --tried     adds the rough time of every tuned version of a plain loop, and not only the fastest
  --check     compares results at small sizes, and times nothing
  --memory    reports the memory in use, and its growth over a million launches
On a GPU the baseline is CUDA. With FERRY_DEVICE=cpu it is OpenMP.
)";

/// The baseline first, if it was built.
std::vector<const Variant*> compared_variants() {
  std::vector<const Variant*> compared;
  if (const Variant* baseline = variant_named(ferry::Device::current().is_gpu() ? "cuda" : "openmp"))
    compared.push_back(baseline);
  compared.push_back(variant_named("ferry"));
  if (!ferry::Device::current().is_gpu()) // The CPU takes long enough over one build.
    return compared;
  for (const Variant& variant : variants())
    if (variant.name.starts_with("ferry-") && variant.name != "ferry-lazy-off")
      compared.push_back(&variant);
  return compared;
}

struct Run {
  bool as_csv = false;
  bool with_totals = true;
  bool with_candidates = false;
  std::regex pattern{""};

  [[nodiscard]] bool wants(std::string_view kernel, std::string_view size) const {
    return std::regex_search(std::string(kernel) + "," + std::string(size), pattern);
  }

  void print(std::string_view kernel, std::string_view size, const std::vector<Measurement>& times) const {
    const std::string row = std::string(kernel) + "," + std::string(size);
    for (const auto& [variant, microseconds] : times) {
      if (as_csv)
        std::printf("%s,%s,%.3f\n", row.c_str(), variant.c_str(), microseconds);
      else
        std::printf("%-44s %-36s %12.2f us %7.3f\n", row.c_str(), variant.c_str(), microseconds,
                    microseconds / times.front().microseconds);
    }
    std::fflush(stdout);
  }

  void all() const {
    std::puts(as_csv ? "kernel,size,variant,microseconds" : ferry::Device::current().name().c_str());
    const std::vector<const Variant*> compared = compared_variants();
    for (const Problem& problem : problems()) {
      if (problem.size == "small" || !wants(problem.name, problem.size))
        continue;
      const Inputs inputs(problem);
      check_results(problem, inputs, compared);
      print(problem.name, problem.size, time_resident(problem, inputs, compared));
      if (with_totals && problem.is_in_suite())
        print(problem.name, problem.size, time_totals(problem, inputs));
    }

    constexpr std::size_t most = std::size_t{256} << 20;
    for (const auto& [name, time] : {std::pair("COPY_IN", &time_copy_in), std::pair("COPY_OUT", &time_copy_out)})
      for (std::size_t bytes = 8; bytes <= most; bytes *= bytes < 8192 ? 32 : 2)
        if (wants(name, std::to_string(bytes)))
          print(name, std::to_string(bytes), time(bytes));
    if (wants("COPY_ON_DEVICE", "large"))
      print("COPY_ON_DEVICE", "large", time_copy_on_device(32'000'000 * sizeof(double)));

    const Report report{.wants = std::bind_front(&Run::wants, this),
                        .print = std::bind_front(&Run::print, this),
                        .with_candidates = with_candidates};
    steps::time_all(report);
    loops::time_all(report);
    algorithms::time_all(report);
    objects::time_all(report);
    inference::time_all(report);
  }
};

} // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (arguments == std::vector<std::string_view>{"--check"}) {
    for (const Problem& problem : problems())
      if (problem.size == "small")
        check_results(problem, Inputs(problem), compared_variants());
    steps::check_all();
    loops::check_all();
    algorithms::check_all();
    objects::check_all();
    return 0;
  }
  if (arguments == std::vector<std::string_view>{"--memory"}) {
    report_memory();
    return 0;
  }

  Run run;
  for (const std::string_view& argument : arguments) {
    if (argument == "--csv") {
      run.as_csv = true;
    } else if (argument == "--resident") {
      run.with_totals = false;
    } else if (argument == "--tried") {
      run.with_candidates = true;
    } else if (!argument.starts_with('-') && &argument == &arguments.back()) {
      run.pattern.assign(argument.begin(), argument.end());
    } else {
      std::fputs(usage, stderr);
      return 2;
    }
  }
  run.all();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "ferry-bench: %s\n", error.what());
  return 1;
}
