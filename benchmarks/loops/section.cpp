#include "loops/section.hpp"

#include "loops/reference.hpp"
#include "loops/sides.hpp"

#include <ferry/device.hpp>

#include <cmath>
#include <stdexcept>

namespace loops {
namespace {

std::string to_string(Size size) {
  return std::to_string(size.m) + "x" + std::to_string(size.n) + (size.k > 0 ? "x" + std::to_string(size.k) : "");
}

/// Returns a timer of one repetition, which averages over enough of them to last that long.
std::function<double()> timer_for(const Repeat& repeat, double once, double microseconds) {
  const int count = std::ceil(microseconds / once);
  return [&repeat, count] { return microseconds_for([&] { repeat(count); }) / count; };
}

double time_once(const Repeat& repeat) {
  return microseconds_for([&] { repeat(1); });
}

/// Holds one problem at a time, at one size.
class Bench {
public:
  void prepare(Loop loop, Reference reference, Size size) {
    loop_ = loop;
    experts_.clear();
    generate(loop, size, in_, out_);
    expected_.compute(loop, reference, in_, out_);
#ifdef FERRY_BENCH_EXPERTS
    if (ferry::Device::current().is_gpu())
      experts_ = experts_for(loop, in_, out_);
#endif
  }

  void check_everything() {
    for (const Expert& expert : experts_)
      check(expert);
    check_ferry();
  }

  std::vector<Measurement> time(bool with_candidates) {
    std::vector<Measurement> candidates;
    for (const Expert& expert : experts_) {
      expert.repeat(1); // Loads its code.
      candidates.push_back({"tried " + expert.name, timer_for(expert.repeat, time_once(expert.repeat), 2'000)()});
    }
    std::vector<Contestant> contestants;
    if (!experts_.empty()) {
      const auto fastest = std::ranges::min_element(candidates, {}, &Measurement::microseconds);
      const Expert& expert = experts_[fastest - candidates.begin()];
      check(expert);
      contestants.push_back({"expert " + expert.name, timer_for(expert.repeat, fastest->microseconds, round_length)});
    }
    std::vector<Measurement> times = time_beside_ferry(contestants);
    if (with_candidates)
      times.insert(times.end(), candidates.begin(), candidates.end());
    return times;
  }

private:
  static constexpr double round_length = 5'000; ///< In microseconds.
  static constexpr int rounds = 7;

  void check(const Expert& expert) {
    poison(out_);
    expert.compute(out_);
    if (!expected_.matches(out_))
      throw std::runtime_error("a wrong result with " + expert.name);
  }

  /// Returns the time of that run, which may include the ends of the copies.
  double check_ferry() {
    poison(out_);
    double time = 0;
    with_ferry(loop_, in_, out_, [&](const Repeat& repeat) { time = time_once(repeat); });
    if (!expected_.matches(out_))
      throw std::runtime_error("a wrong result with Ferry");
    return time;
  }

  /// A slow loop is timed only once, and a very slow one only while it is checked.
  std::vector<Measurement> time_beside_ferry(std::vector<Contestant> contestants) {
    std::vector<Measurement> times;
    double once = check_ferry();
    if (once < 200 * round_length)
      with_ferry(loop_, in_, out_, [&](const Repeat& repeat) {
        repeat(1); // Waits for the copies.
        once = time_once(repeat);
        if (once < 4 * round_length) {
          contestants.push_back({"ferry", timer_for(repeat, once, round_length)});
          times = medians_in_turns(contestants, rounds);
        }
      });
    if (times.empty()) {
      times = medians_in_turns(contestants, rounds);
      times.push_back({"ferry", once});
    }
    return times;
  }

  Loop loop_{};
  Inputs in_;
  Outputs out_;
  Expected expected_;
  std::vector<Expert> experts_;
};

/// Gathers the rows that throw, so that one of them does not cost the others their turn.
class Failures {
public:
  void attempt(const Problem& problem, Size size, const std::function<void()>& row) {
    try {
      row();
    } catch (const std::exception& error) {
      text_ += "\n  " + std::string(problem.name) + ", " + to_string(size) + ": " + error.what();
    }
  }

  void throw_if_any() const {
    if (!text_.empty())
      throw std::runtime_error("these loops failed:" + text_);
  }

private:
  std::string text_;
};

} // namespace

void time_all(const Report& report) {
  Bench bench;
  Failures failures;
  for (const Problem& problem : problems())
    for (const auto& [kind, size] : {std::pair("square ", problem.square), std::pair("skewed ", problem.skewed)}) {
      const std::string kernel = "loops/" + std::string(problem.name);
      const std::string label = kind + to_string(size);
      if (report.wants(kernel, label))
        failures.attempt(problem, size, [&, size] {
          bench.prepare(problem.loop, problem.reference, size);
          report.print(kernel, label, bench.time(report.with_candidates));
        });
    }
  failures.throw_if_any();
}

void check_all() {
  Bench bench;
  Failures failures;
  const auto round_up = [](int extent) { return (extent + 3) / 4 * 4; }; // As the experts need it.
  for (const Problem& problem : problems()) {
    const auto [m, n, k] = problem.small;
    for (const Size size : {problem.small, Size{round_up(m), round_up(n), round_up(k)}})
      failures.attempt(problem, size, [&] {
        bench.prepare(problem.loop, Reference::serial, size);
        bench.check_everything();
      });
  }
  failures.throw_if_any();
}

} // namespace loops
