// RUN: %build %s -o %t && %run %t > /dev/null
#include "check.hpp"

#include <chrono>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <unordered_map>

[[ferry::kernel]] void add(std::size_t i, std::span<const int> x, std::span<int> y) { y[i] += x[i]; }
[[ferry::kernel]] void follow(std::size_t i, std::span<const int> from, std::span<int> to) { to[i] = from[i] + 1; }
[[ferry::kernel]] void total(std::size_t i, std::span<const int> x, ferry::Sum<long> sum) { sum += x[i]; }

namespace {

constexpr std::size_t n = 100'000, bytes = n * sizeof(int), page = 4096;
constexpr int steps = 40;

struct Stepper {
  virtual ~Stepper() = default;
  virtual void step() = 0;
};

struct Solver : Stepper {
  [[gnu::noinline]] void step() override {
    ferry::offload<follow>(n, u, next);
    std::swap(u, next);
    ++clock;
  }
  [[nodiscard, gnu::noinline]] int probe(std::size_t at) const { return u[at]; }

  std::vector<int> u = std::vector<int>(n), next = std::vector<int>(n);
  int clock = 0;
};

void through_methods() {
  Solver solver;
  const auto loop = [&](const auto& step) {
    return moved_by([&] {
      for (int k = 0; k < at_run_time(steps); ++k)
        step();
    });
  };
  const Moved once_each = {.in = bytes, .out = 2 * bytes};
  REQUIRE(loop([&] { solver.Solver::step(); }) == once_each);
  auto* unknown = at_run_time<Stepper*>(&solver);
  REQUIRE(loop([&] { unknown->step(); }) == once_each);
  std::function<void()> erased = [&] { solver.Solver::step(); };
  const std::function<void()>* hidden = at_run_time(&erased);
  REQUIRE(loop([&] { (*hidden)(); }) == once_each);
  REQUIRE(solver.clock == 3 * steps && all_equal(solver.u, 3 * steps));
}

void past_progress_lines_and_clocks() {
  const std::vector<int> x(n, 1);
  std::vector<int> y(n);
  const std::string title = "step";
  REQUIRE(moved_by([&] {
            const auto start = std::chrono::steady_clock::now();
            for (int k = 0; k < steps; ++k) {
              ferry::offload<add>(n, x, y);
              const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
              std::printf("%s %d after %.3f s\n", title.c_str(), k, std::sqrt(time.count()));
              std::fflush(stdout);
              // NOLINTNEXTLINE(performance-avoid-endl)
              std::cout << title << ' ' << std::setfill('0') << std::setw(4) << k << ": " << time.count() << std::endl;
              std::cerr << "";
              ferry::wait();
            }
          }) == Moved(2 * bytes, bytes));
  REQUIRE(all_equal(y, steps));
}

void past_host_work_on_other_data() {
  const std::vector<int> x(n, 1);
  std::vector<int> y(n);
  std::vector<long> history;
  std::map<long, int> seen;
  std::unordered_map<std::string, int> named;
  const Moved moved = moved_by([&] {
    for (int k = 0; k < steps; ++k) {
      ferry::offload<add>(n, x, y);
      long sum = 0;
      ferry::offload<total>(n, y, sum);
      history.push_back(-sum);
      std::ranges::sort(history);
      const auto copy = std::make_unique<long[]>(history.size()); // NOLINT(modernize-avoid-c-arrays)
      std::ranges::copy(history, at_run_time(copy.get()));
      ++seen[copy[0] + std::accumulate(x.begin(), x.end(), 0)];
      ++named["step " + std::to_string(k % 2)];
    }
  });
  REQUIRE(moved == Moved((2 * bytes) + (steps * sizeof(long)), bytes + (steps * sizeof(long))));
  REQUIRE(history.front() == -long{steps * n} && seen.size() == steps && named.size() == 2);
}

void only_what_is_touched_moves() {
  Solver solver;
  long seen = 0;
  const Moved moved = moved_by([&] {
    for (int k = 0; k < steps; ++k) {
      solver.Solver::step();
      for (std::size_t at = 0; at < n; at += n / 4)
        seen += solver.probe(at);
      solver.u[n - 1] = 0;
    }
  });
  REQUIRE(seen == 4 * steps * (steps + 1) / 2 && solver.u[n - 1] == 0 && solver.next[n - 1] == 0);
  REQUIRE(moved.in <= bytes + (steps * page) && moved.out <= (2 * bytes) + (5 * page * steps));

  std::vector<int> read(n);
  std::vector<int> unread(n);
  REQUIRE(moved_by([&] {
            for (int k = 0; k < steps; ++k) {
              ferry::offload<add>(n, read, unread);
              ferry::offload(n, [&](std::size_t i) { ++read[i]; });
              seen += std::accumulate(read.begin(), read.end(), 0L);
            }
          }) == Moved(2 * bytes, (steps + 1) * bytes));
  REQUIRE(seen == (4 + n) * steps * (steps + 1) / 2);
}

void scratch_never_moves() {
  std::vector<int> y(n);
  REQUIRE(moved_by([&] {
            for (int k = 0; k < steps; ++k) {
              std::vector<int> scratch(n);
              ferry::offload<follow>(n, y, scratch);
              ferry::offload<follow>(n, scratch, y);
            }
          }) == Moved(bytes, bytes));
  REQUIRE(all_equal(y, 2 * steps));
}

void inputs_stay_on_two_devices() {
  const std::vector<int> x(n, 1);
  std::vector<int> a(n);
  std::vector<int> b(n);
  REQUIRE(moved_by([&] {
            for (int k = 0; k < steps; ++k) {
              ferry::offload<add>(n, x, a);
              ferry::offload<add>(ferry::Device::current(), n, x, a);
            }
          }) == Moved(2 * bytes, bytes));
  const ferry::Device other = ferry::Device::cpu(1);
  REQUIRE(moved_by([&] {
            for (int k = 0; k < steps; ++k) {
              ferry::offload<add>(n, x, a);
              ferry::offload<add>(other, n, x, b);
            }
          }) == Moved(4 * bytes, 2 * bytes));
  REQUIRE(all_equal(a, 3 * steps) && all_equal(b, steps));
}

} // namespace

int main() {
  through_methods();
  past_progress_lines_and_clocks();
  past_host_work_on_other_data();
  only_what_is_touched_moves();
  scratch_never_moves();
  inputs_stay_on_two_devices();
}
