// RUN: %build %s -o %t && %run %t
// RUN: %build -O0 -g %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <span>

namespace {

constexpr std::size_t n = 1000;
constexpr std::size_t bytes = n * sizeof(double);

struct Field {
  std::string label = "field";
  std::vector<double> values = std::vector<double>(n, 1);
  double& operator()(std::size_t i) { return values[i]; }
  double operator()(std::size_t i) const { return values[i]; }
};

struct Base {
  Base() = default;
  Base(const Base&) = delete;
  Base& operator=(const Base&) = delete;
  virtual ~Base() = default;
  double rate = 0.5;
};

struct Counters {
  std::array<double, n> per_cell{};
  unsigned flag : 1 = 1;
  unsigned level : 5 = 9;
};

class Solver : public Base, private Counters {
public:
  explicit Solver(const std::vector<double>& source) : source_(source) {}

  void step() {
    ferry::offload(n, [this](std::size_t i) { next(i) = now(i) + (rate * source_[i]); });
  }

  void count() {
    ferry::offload(n, [&](std::size_t i) {
      per_cell[i] += level + flag;
      if (i == 3)
        ++steps;
    });
  }

  [[nodiscard]] double counted(std::size_t i) const { return per_cell[i]; }

  Field now, next, unused;
  long steps = 0;

private:
  const std::vector<double>& source_;
  std::map<int, double> notes_;
  std::function<void()> callback_;
  [[maybe_unused]] double* stray_ = nullptr;
};

/// A pointer and a length, in a type that Ferry has to be taught.
struct Samples {
  std::size_t length = n;
  std::unique_ptr<double[]> owned = std::make_unique<double[]>(n); // NOLINT(modernize-avoid-c-arrays)
};

struct Wiring {
  std::reference_wrapper<Field> target;
  std::span<const double> weights;
  std::string_view text;
  std::pair<int, std::vector<double>> extra;
};

} // namespace

template <> struct ferry::Contiguous<Samples> {
  static double* data(const Samples& samples) { return samples.owned.get(); }
  static std::size_t size(const Samples& samples) { return samples.length; }
};

int main() {
  const std::vector<double> source(n, 4);
  Solver solver(source);
  REQUIRE(moved_by([&] { solver.step(); }) == Moved{2 * bytes, bytes});
  REQUIRE(all_equal(solver.next.values, 3) && solver.next.label == "field");

  REQUIRE(moved_by([&] { solver.count(); }) == Moved{bytes + sizeof(long), bytes + sizeof(long)});
  REQUIRE(solver.counted(n - 1) == 10 && solver.steps == 1);

  REQUIRE(moved_by([&] {
            const auto staged = ferry::preload_mut(solver);
            solver.rate = 1; // Numbers beside the arrays stay the host's.
            for (int step = 0; step < 4; ++step) {
              solver.step();
              std::swap(solver.now.values, solver.next.values);
            }
          }) == Moved{5 * bytes, 2 * bytes});
  REQUIRE(all_equal(solver.now.values, 17));

  Samples samples;
  REQUIRE(moved_by([&] { ferry::offload(samples.length, [&](std::size_t i) { samples.owned[i] += source[i]; }); }) ==
          Moved{2 * bytes, bytes});
  REQUIRE(samples.owned[n - 1] == 4);

  const Wiring wiring{.target = solver.unused, .weights = source, .text = "ab", .extra = {2, counting<double>(n)}};
  ferry::offload(n, [&](std::size_t i) {
    wiring.target(i) = wiring.weights[i] + wiring.text[i % 2] + (wiring.extra.first * wiring.extra.second[i]);
  });
  REQUIRE(solver.unused.values[5] == 4 + 'b' + 10);
}
