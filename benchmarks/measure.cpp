#include "measure.hpp"

#include <stdexcept>

namespace {

void run_staged(const Variant& variant, Kernel kernel, const Inputs& inputs, Results& results, int repetitions) {
  variant.resident(kernel, inputs.with(results), results.totals, [&](const Repeat& repeat) { repeat(repetitions); });
}

void run_plain(const Variant& variant, Kernel kernel, const Inputs& inputs, Results& results, int repetitions) {
  variant.plain(kernel, inputs.with(results), results.totals, repetitions);
}

/// The serial loops take minutes over a large product, so that is checked as C·w = factor·A·(B·w), for random w.
bool is_product(const Problem& problem, const Inputs& inputs, const Results& got) {
  const Index n = inputs.n;
  const Index depth = std::ssize(inputs.in[0]) / n;
  const auto times = [](const std::vector<double>& matrix, const std::vector<double>& vector) {
    std::vector<double> result(matrix.size() / vector.size());
    for (std::size_t cell = 0; cell < matrix.size(); ++cell)
      result[cell / vector.size()] += matrix[cell] * vector[cell % vector.size()];
    return result;
  };
  const double factor = problem.kernel == Kernel::gemm ? alpha : 1;
  const std::vector<double> weights(inputs.in[1].end() - n, inputs.in[1].end()); // Any random numbers will do.
  std::vector<double> inner = times(inputs.in[1], weights);
  for (Index k = 0; k < depth; ++k)
    inner[k] *= factor;
  return Results{.out = {times(got.out[0], weights)}}.matches({.out = {times(inputs.in[0], inner)}});
}

/// Keeps every variant's data on the device at once, so that they can take turns.
std::vector<Measurement> stage_and_time(const Problem& problem, const Inputs& inputs,
                                        std::span<const Variant* const> unstaged, std::vector<Contestant>& ready) {
  if (unstaged.empty())
    return medians_in_turns(ready, problem.size == "large" ? 5 : 11);
  std::vector<Measurement> medians;
  Results results = inputs.initial;
  unstaged.front()->resident(problem.kernel, inputs.with(results), results.totals, [&](const Repeat& repeat) {
    ready.push_back({unstaged.front()->name, [&] {
                       repeat(1); // The last variant has left its own data in the caches.
                       return microseconds_for([&] { repeat(problem.repetitions); }) / problem.repetitions;
                     }});
    medians = stage_and_time(problem, inputs, unstaged.subspan(1), ready);
  });
  return medians;
}

} // namespace

const Variant* variant_named(std::string_view name) {
  const auto found = std::ranges::find(variants(), name, &Variant::name);
  return found != variants().end() ? &*found : nullptr;
}

void check_results(const Problem& problem, const Inputs& inputs, const std::vector<const Variant*>& compared) {
  const bool is_large = problem.size == "large";
  const bool by_identity =
      problem.size != "small" && (problem.kernel == Kernel::gemm || problem.kernel == Kernel::mat_mat_shared);
  const int repetitions = problem.size == "small" ? 2 : 1;
  Results wanted = inputs.initial;
  if (!by_identity)
    run_staged(*variant_named("serial"), problem.kernel, inputs, wanted, repetitions);

  Results got;
  const auto check = [&](const Variant& variant, const auto& run) {
    got = inputs.initial;
    run(variant, problem.kernel, inputs, got, repetitions);
    if (!(by_identity ? is_product(problem, inputs, got) : got.matches(wanted)))
      throw std::runtime_error(std::string(problem.name) + " gives a wrong result with " + variant.name);
  };
  for (const Variant* variant : compared) {
    check(*variant, run_staged);
    if (variant->name == "ferry")
      check(*variant, run_plain);
  }
  if (const Variant* eager = variant_named("ferry-lazy-off"); eager != nullptr && !is_large)
    check(*eager, run_plain);
}

std::vector<Measurement> time_resident(const Problem& problem, const Inputs& inputs,
                                       const std::vector<const Variant*>& compared) {
  std::vector<Contestant> ready;
  return stage_and_time(problem, inputs, compared, ready);
}

std::vector<Measurement> time_totals(const Problem& problem, const Inputs& inputs) {
  Results results = inputs.initial;
  const auto timer = [&](const Variant* variant, auto run) {
    return [&, variant, run] {
      return microseconds_for([&] { run(*variant, problem.kernel, inputs, results, problem.repetitions); });
    };
  };
  const Variant* ferry = variant_named("ferry");
  const bool is_large = problem.size == "large";
  std::vector<Measurement> times = medians_in_turns(
      {{"preload-total", timer(ferry, run_staged)}, {"plain-total", timer(ferry, run_plain)}}, is_large ? 3 : 11);
  // This takes seconds, so once is enough.
  if (const Variant* eager = variant_named("ferry-lazy-off"); eager != nullptr && !is_large)
    times.push_back({"plain-total-lazy-off", timer(eager, run_plain)()});
  return times;
}
