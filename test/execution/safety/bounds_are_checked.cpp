// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
// RUN: %if !stand-in %{ %build -O0 %{this-device} %s -o %t && %run %t %}
#include "check.hpp"

#include <array>
#include <span>

namespace {

constexpr int n = 100;

struct Pair {
  int first[4]; // NOLINT(modernize-avoid-c-arrays)
  std::array<int, 4> second;
};

void found_before_the_launch() {
  const std::vector<int> x = counting<int>(n);
  std::vector<int> y(n, 7);
  const long huge = at_run_time(1L << 62);
  require_error({place(1), "would fail at index 100", "subscript 100 is out of bounds for 'y' of size 100"},
                [&] { ferry::offload(n + 5, [&](int i) { y[i] = 0; }); });
  require_error({"would fail at index 0", "subscript -1"}, [&] { ferry::offload(n, [&](int i) { y[i] = x[i - 1]; }); });
  require_error({"would fail at index (9, 10)"}, [&] {
    ferry::offload(ferry::Shape{10, 11}, [&](int r, int c) { std::printf("%d", x[(r * 10) + c]); });
  });
  require_error({"would fail"}, [&] { ferry::offload(n, [&](int i) { y[i] = *(x.data() + huge + i); }); });
  require_error({"would fail"}, [&] { ferry::offload(n, [&](int i) { y[i] = *(x.begin() + i + 1); }); });
  require_error({"would fail", "of size 10"},
                [&] { ferry::offload(11, [&](int i) { y[i] = std::span(x).first(10)[i]; }); });
  require_error({"would fail at index 98"}, [&] {
    ferry::offload(n, [&](int i) {
      y[i] = 0;
      for (int k = 0; k < 3; ++k)
        y[i] += x[i + k];
    });
  });
  require_error({"would fail at index 99"}, [&] {
    ferry::offload(n, [&](int i) {
      y[i] = x[i];
      while (y[i] > 1)
        y[i] /= 2;
      y[i] += x[i + 1];
    });
  });
  // A subscript that must fail is named, and not the one before it.
  const std::vector<std::array<int, 4>> rows(n);
  const std::vector<Pair> pairs(n);
  require_error({"subscript -1 is out of bounds for an array of size 4"}, [&] {
    ferry::offload(n, [&](int i) {
      for (int k = 0; k < 4; ++k)
        y[i] += rows[i][k - 1];
    });
  });
  require_error({"subscript 4 is out of bounds for an array of size 4"}, [&] {
    ferry::offload(n, [&](int i) {
      for (int k = 4; k > 0; --k)
        y[i] += pairs[i].first[k];
    });
  });
  REQUIRE(all_equal(y, 7) && ferry::stats().launches == 0);
}

void found_in_the_kernel() {
  std::vector<long> at(n);
  std::vector<int> y(n);
  std::vector<Pair> pairs(n);
  static constexpr std::array<int, 4> table = {1, 2, 3, 4};
  static constexpr std::span<const int> head(table.data(), 2);
  require_error({"subscript 3 is out"}, [&] {
    ferry::offload(n, [&](int i) {
      const int folded = head[3]; // The host's compiler takes this for a 4.
      y[i] = folded;
    });
  });
  for (const long bad : {4L, -1L}) {
    at[50] = bad;
    const std::string subscript = "subscript " + std::to_string(bad) + " is out";
    require_error({"failed at index 50", subscript},
                  [&] { ferry::offload(n, [&](int i) { pairs[i].first[at[i]] = 1; }); });
    require_error({"failed at index 50", subscript},
                  [&] { ferry::offload(n, [&](int i) { pairs[i].second[at[i]] = 1; }); });
    require_error({"failed at index 50", subscript}, [&] { ferry::offload(n, [&](int i) { y[i] = table[at[i]]; }); });
    require_error({"failed at index 50", "out of bounds"}, [&] {
      ferry::offload(n, [&](int i) {
        std::array<int, 4> local{};
        *(local.begin() + at[i]) = i;
        y[i] = local[i % 4];
      });
    });
  }
  at[50] = 1L << 61; // Its byte offset wraps to zero.
  require_error({"failed at index 50"},
                [&] { ferry::offload(n, [&](int i) { y[i] = static_cast<int>(*(at.data() + at[i])); }); });
}

void guarded_accesses_run() {
  const std::vector<int> x = counting<int>(n);
  const std::vector<int> none;
  std::vector<int> y(n);
  ferry::offload(2 * n, [&](std::size_t i) {
    if (i + 1 < n)
      y[i] = x[i + 1] + (i > 0 ? x[i - 1] : 0) + (none.empty() ? 0 : none[i]) + (x[i] < 10 ? x[i + 90] : 0);
  });
  REQUIRE(y[0] == 91 && y[98] == 196 && y[99] == 0);
  ferry::offload(n, [&](int i) {
    int k = i;
    while (x[k] % 10 != 9)
      ++k;
    y[i] = x[k];
  });
  REQUIRE(y[0] == 9 && y[95] == 99);
}

} // namespace

int main() {
  found_before_the_launch();
  found_in_the_kernel();
  guarded_accesses_run();
}
