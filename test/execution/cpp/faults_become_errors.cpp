// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
// RUN: %build -O0 -g %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <cassert>
#include <optional>
#include <stdexcept>

namespace {

constexpr int n = 1000;

const std::string assertion_place = place(2);
[[ferry::kernel]] void checked(int i, const std::vector<int>& x, std::vector<int>& y) {
  assert(x[i] < n && "x is a subscript");
  y[i] = x[i];
}

int depth(int k) { return k == 0 ? 0 : depth(k - 1) ^ depth(k / 1'000'000'000); }

/// However much the kernel's own variables take, recursion gets its whole stack, and no more.
void recursion_starts_beyond_large_variables() {
  std::vector<int> y(3);
  const auto descend = [&](int levels) {
    ferry::offload(y.size(), [&](int i) {
      std::array<int, 10'000> large{};
      for (int k = 0; k < 10'000; ++k)
        large[((k * 7) + i) % 10'000] = k;
      y[i] = depth(levels) + large[(7 * (levels % 1000)) + i];
    });
  };
  descend(50);
  REQUIRE(all_equal(y, 50));
  require_error({"recursion needs more"}, [&] { descend(10'000'000); });
}

} // namespace

int main() {
  recursion_starts_beyond_large_variables();

  std::vector<int> x(n, 1);
  std::vector<int> y(n);
  x[777] = n;

  require_error(
      {assertion_place, "kernel 'checked'", "index 777", "assertion 'x[i] < n && \"x is a subscript\"' failed"},
      [&] { ferry::offload<checked>(n, x, y); });
  require_error({place(3), "lambda in main", "index (7, 77)", "threw std::domain_error: too large"}, [&] {
    ferry::offload(ferry::Shape{10, 100}, [&](int row, int col) {
      if (x[(row * 100) + col] >= n)
        throw std::domain_error("too large");
    });
  });
  require_error({"threw std::runtime_error"}, [&] {
    ferry::offload(n, [&](int i) {
      if (x[i] >= n)
        throw std::runtime_error("at " + std::to_string(i));
    });
  });
  require_error({"index 777", "subscript 1000 is out of bounds for 'x' of size 1000"},
                [&] { ferry::offload(n, [&](int i) { y[i] = x.at(x[i]); }); });
  require_error({"subscript 1000 is out of bounds for 'x'"},
                [&] { ferry::offload(n, [&](int i) { y[i] = x[x[i]]; }); });
  require_error({"index 777", "division by zero"}, [&] { ferry::offload(n, [&](int i) { y[i] = i / (n - x[i]); }); });
  require_error({"index 777", "bad_optional_access"}, [&] {
    ferry::offload(n, [&](int i) {
      y[i] = (x[i] < n ? std::optional(i) : std::nullopt).value();
    }); // NOLINT(bugprone-unchecked-optional-access)
  });
  require_error({"index 777", "assertion"}, [&] { ferry::offload(n, [&](int i) { y[i] = std::clamp(i, x[i], 5); }); });
  require_error({"index 777", "aborted"}, [&] { ferry::offload(n, [&](int i) { x[i] < n ? void() : std::abort(); }); });
  require_error({"index 777", "recursion needs more"},
                [&] { ferry::offload(n, [&](int i) { y[i] = depth(x[i] * x[i] * 10); }); });

  // Every index faults, and one is reported, once.
  require_error({"division by zero"}, [&] { ferry::offload(1'000'000, [&](int i) { assert(i / y[0] == 0); }); });
  ferry::wait();

  // Where all that a kernel writes is staged, its fault may wait for the data to be handed back.
  require_error({"index 777"}, [&] {
    const auto gx = ferry::preload(x);
    const auto gy = ferry::preload_mut(y);
    ferry::offload<checked>(n, gx, gy);
  });

  x[777] = 1;
  ferry::offload<checked>(n, x, y);
  REQUIRE(y == x);
}
