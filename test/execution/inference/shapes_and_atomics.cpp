// Shapes of more than three dimensions, and the atomic updates that `std::atomic_ref` lacks.
// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

namespace {

void five_dimensions() {
  std::vector<int> seen(std::size_t{3} * 2 * 4 * 5 * 7);
  std::vector<int> at(1);
  long total = 0;
  const auto visit = [&](int a, signed char b, std::size_t c, int d, long e) {
    const int plane = ((((a + 1) * 2) + b - 100) * 4) + static_cast<int>(c);
    const int place = (((plane * 5) + d) * 7) + static_cast<int>(e);
    seen[place] += 1 + place + at[a == 1 && b == 101 && c == 2 && d == 3 && e == 4 ? at[0] : 0];
    total += place;
  };
  const auto launch = [&](ferry::Range second, std::int64_t third) {
    ferry::offload(ferry::Shape{ferry::Range{-1, 2}, second, third, 5, 7}, visit);
  };
  launch({100, 102}, 4);
  launch({100, 100}, 4);
  REQUIRE(total == 839 * 840 / 2);
  for (int k = 0; k < 840; ++k)
    REQUIRE(seen[k] == k + 1);

  require_error({"negative count, -4"}, [&] { launch({100, 102}, -4); });
  require_error({"index 199 does not fit parameter 2", "signed char"}, [&] { launch({100, 200}, 4); });
  require_error({"first 3 dimensions have more than 4294967295"}, [&] { launch({100, 102}, std::int64_t{1} << 62); });
  require_error({"would fail at index (1, 101, 4, 0, 0)"}, [&] { launch({100, 102}, 5); });
  const auto fill = [&](int batch, int channels, int height, int width, int pitch) {
    ferry::offload(ferry::Shape{batch, channels, height, width},
                   [&](int n, int c, int y, int x) { seen[(((((n * pitch) + c) * height) + y) * width) + x] = -n; });
  };
  fill(2, 3, 4, 5, 3);
  REQUIRE(seen[59] == 0 && seen[60] == -1 && seen[120] == 121);
  require_error({"has a race"}, [&] { fill(2, 3, 4, 5, 2); });
  at[0] = 9;
  require_error({"at index (1, 101, 2, 3, 4): subscript 9"}, [&] { launch({100, 102}, 4); });
}

template <class T> void atomics() {
  const std::vector<int> keys = counting<int>(120);
  std::vector<T> counts(3);
  std::vector<T> least(3, 100);
  std::vector<T> most(3, -100);
  std::vector<int> tickets(120);
  ferry::offload(120, [&](int i) {
    const int key = keys[i] % 3;
    tickets[i] = static_cast<int>(ferry::atomic_add(counts[key], 1));
    ferry::atomic_min(least[key], static_cast<T>(i - 60));
    ferry::atomic_max(most[key], static_cast<T>(i - 60));
  });
  for (int key = 0; key < 3; ++key)
    REQUIRE(counts[key] == 40 && least[key] == static_cast<T>(key - 60) && most[key] == static_cast<T>(57 + key));
  for (int ticket = 0; ticket < 40; ++ticket)
    REQUIRE(std::count(tickets.begin(), tickets.end(), ticket) == 3);
}

void a_number_wins_against_a_nan() {
  std::vector<float> x = {NAN, 1};
  ferry::offload(2, [&](int i) { ferry::atomic_max(x[i], i == 0 ? -5.0F : NAN); });
  REQUIRE(x == std::vector<float>{-5, 1});
}

} // namespace

int main() {
  five_dimensions();
  atomics<_Float16>();
  atomics<__bf16>();
  atomics<double>();
  atomics<short>();
  a_number_wins_against_a_nan();
}
