// Random runs of launches from two files must give the serial results, and the same bits once the runtime has joined
// them. It does that on NVIDIA's GPUs. The arguments are a seed and a count.
// RUN: %build %s %S/../Inputs/links.cpp -o %t && %run %t 1 12
// RUN: %if nvidia-gpu %{ env FERRY_TRACE=1 %t 2 3 2>&1 | grep "a chain runs as one kernel" %}
#include "../Inputs/links.hpp"
#include "check.hpp"

#include <chrono>
#include <memory>
#include <random>

namespace {

struct Step {
  unsigned kind, first, second, target;
};

struct State {
  explicit State(int n) : n(n), list(n), narrow(n, 1), particles(n, {.mass = 2, .speed = 0}), marks(n) {
    for (int i = 0; i < n; ++i) {
      list[i] = (i * 7) % n;
      start.push_back((i % 17) / 17.0);
    }
    for (std::vector<double>& array : kept)
      array.resize(n);
  }

  int n;
  std::vector<int> list;
  std::vector<double> start;
  std::array<std::vector<double>, 3> kept;
  std::vector<float> narrow;
  std::vector<Particle> particles;
  std::vector<char> marks;
  double total = 0;
};

template <bool O> [[gnu::noinline]] void fill(int n, const double* start, double factor, double* to) {
  loop<O>(n, [=](int i) { to[i] = start[i] * factor; });
}

template <bool O> [[gnu::noinline]] void average(int n, const double* x, const double* y, double* to) {
  loop<O>(n, [=](int i) { to[i] = (x[i] + y[i]) / 2; });
}

template <bool O> void take(const Step& step, State& s, double* x, const double* y, double* to) {
  using Other = Elsewhere<O>;
  const int n = s.n;
  const bool is_apart = x != to;
  switch (step.kind) {
  case 0:
    return Other::multiply(n, x, y, to);
  case 1:
    return Other::gather(n, s.list.data(), is_apart ? x : s.start.data(), to);
  case 2:
    return Other::clip(n, to);
  case 3:
    Other::narrow(n, x, s.narrow.data());
    return Other::push(n, s.narrow.data(), s.particles.data());
  case 4:
    return Other::mark(n, x, s.marks.data());
  case 5: // Each index reads its neighbour's element.
    return average<O>(n - 1, is_apart ? x + 1 : x, y, to);
  case 6:
    return loop<O>(n, [&](int i) { s.total += x[i] * y[i]; });
  case 7: // The compiler fuses these two.
    loop<O>(n, [=](int i) { to[i] = std::sqrt(to[i]); });
    loop<O>(n, [=](int i) { to[i] = (to[i] + s.start[i]) / 2; });
    return;
  case 8:
    return loop<O>(n, [&](int i) { to[i] = s.particles[i].speed / (1 + s.particles[i].speed); });
  default:
    return average<O>(n, x, y, to);
  }
}

template <bool O> void run(const std::vector<Step>& steps, State& s) {
  const auto scratch = [&] { return std::make_unique_for_overwrite<double[]>(s.n); }; // NOLINT(*-avoid-c-arrays)
  const std::array temporaries = {scratch(), scratch()};
  const std::array arrays = {s.kept[0].data(), s.kept[1].data(), s.kept[2].data(), temporaries[0].get(),
                             temporaries[1].get()};
  s.total = 0;
  loop<O>(s.n, [&](int i) { s.particles[i].speed = 0; });
  for (std::size_t k = 0; k < arrays.size(); ++k)
    fill<O>(s.n, s.start.data(), 1.0 / static_cast<double>(k + 1), arrays[k]);
  for (const Step& step : steps)
    take<O>(step, s, arrays[step.first], arrays[step.second], arrays[step.target]);
  average<O>(s.n, arrays[3], arrays[4], arrays[0]);
}

std::vector<double> results_of(const State& s) {
  std::vector<double> all = {s.total};
  for (int i = 0; i < s.n; ++i)
    all.insert(all.end(), {s.kept[0][i], s.kept[1][i], s.kept[2][i], s.particles[i].speed, 1.0 * s.marks[i]});
  return all;
}

} // namespace

int main(int /*count*/, char** arguments) {
  const bool joins = ferry::Device::current().name().starts_with("cuda") && !launches_block();
  std::mt19937 random(std::stoul(arguments[1]));
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  for (int left = std::stoi(arguments[2]); left > 0; --left) {
    const int n = std::array{3, 600, 1001, joins ? 140'001 : 70}.at(below(4));
    std::vector<Step> steps(1 + below(9));
    std::ranges::generate(steps, [&] { return Step{below(11), below(5), below(5), below(5)}; });
    State serial(n);
    State offloaded(n);
    run<false>(steps, serial);
    run<true>(steps, offloaded);
    const std::vector<double> first = results_of(offloaded);
    REQUIRE(std::ranges::equal(first, results_of(serial), [](double a, double b) { return close_to(a, b, 1e-6); }));

    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(400);
    while (joins && std::chrono::steady_clock::now() < end) {
      for (int repeat = 0; repeat < 100; ++repeat)
        run<true>(steps, offloaded);
      REQUIRE(results_of(offloaded) == first);
    }
  }
}
