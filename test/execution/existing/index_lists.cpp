// Writes whose addresses depend on data: through lists, between offsets, and within an index's own row.
// RUN: %build %s -o %t && %run %t
// RUN: %run FERRY_PROFILE=%t.json %t steady 2>&1 | FileCheck %s

// The list is inspected once, though the data that the kernel tests changes in every step.
// CHECK: proof {{[2-4]}} {{.*}} relax
#include "check.hpp"

#include <ranges>
#include <span>

[[ferry::kernel]] void relax(int k, const int* list, const double* x, double* y) {
  if (x[list[k]] > 0)
    y[list[k]] = x[list[k]] + 1;
}

namespace {

constexpr int n = 1000;

std::vector<int> shuffled() {
  std::vector<int> list(n);
  for (int k = 0; k < n; ++k)
    list[k] = k * 7 % n;
  return list;
}

void steady() {
  const std::vector<int> list = shuffled();
  std::vector<double> x(n, 1);
  std::vector<double> y(n);
  for (int step = 0; step < 20; ++step) {
    ferry::offload<relax>(n, list.data(), x.data(), y.data());
    ferry::offload(n, [&](int i) { x[i] = y[i]; });
  }
  REQUIRE(all_equal(y, 21));
}

void lists() {
  std::vector<int> list = shuffled();
  std::vector<double> x(n, 1);
  std::vector<double> y(n);
  const auto run = [&] { ferry::offload<relax>(n, list.data(), x.data(), y.data()); };
  run();
  list[900] = list[17];
  require_error({"index 17 writes an element of 'y.data()' that index 900 uses too"}, run);
  REQUIRE(all_equal(y, 2));

  // A repeat does no harm among indices that do not reach the write, until they do.
  x[list[17]] = -1;
  run();
  ferry::offload(1, [&](int) { x[list[17]] = 1; });
  require_error({"index 17", "index 900"}, run);

  // A kernel may change the list, and the two arrays may be one.
  ferry::offload(n, [&](int k) { list[k] = n - 1 - k; });
  ferry::offload<relax>(n, list.data(), y.data(), y.data());
  REQUIRE(all_equal(y, 3));
  require_error({"index 0", "index 1"}, [&] { ferry::offload<relax>(n - 1, list.data() + 1, y.data() + 1, y.data()); });

  // Ghost cells take their values from cells that nothing writes.
  std::vector<int> from = counting<int>(n / 2);
  std::vector<int> u = counting<int>(n);
  const auto fill_ghosts = [&] { ferry::offload(n / 2, [&](int k) { u[list[k]] = u[from[k]]; }); };
  fill_ghosts();
  REQUIRE(u[n - 4] == 3);
  from[5] = list[8];
  require_error({"index 8 writes", "index 5 uses"}, fill_ghosts);

  std::vector<float> velocity(3L * n);
  long count = 0;
  ferry::offload(ferry::Shape{n / 10, 10}, [&](int r, int c) {
    for (int axis = 0; axis < 3; ++axis)
      velocity[(3 * list[(r * 10) + c]) + axis] = static_cast<float>(r + axis);
    ++count;
  });
  REQUIRE(velocity[2] == 101 && count == n);
}

void offsets() {
  std::vector<int> start = {0};
  for (int r = 0; r < n; ++r)
    start.push_back(start.back() + (r % 4));
  std::vector<char> owner(start.back());
  const auto fill = [&] {
    ferry::offload(n, [&](int r) {
      for (int k = start[r]; k != start[r + 1]; ++k)
        owner[k] = static_cast<char>(r % 100);
    });
  };
  fill();
  REQUIRE(owner[0] == 1 && owner[2] == 2 && owner.back() == 99);
  start[10] = start[7];
  require_error({"has a race", "'owner'"}, fill);
}

/// Rows between offsets, in which the addresses depend on data that the kernel writes, or on a running position.
void listed_rows() {
  std::vector<std::size_t> start = {0};
  for (int r = 0; r < n; ++r)
    start.push_back(start.back() + (r % 37 == 1 ? 40 : r % 4));
  std::vector<int> a(start.back());
  const auto matches_serial_loop = [&](const auto& row) {
    const auto scramble = [&] { std::ranges::generate(a, [k = 0]() mutable { return k++ * 7919 % 101; }); };
    scramble();
    for (int r = 0; r < n; ++r)
      row(r);
    const std::vector<int> wanted = a;
    scramble();
    ferry::offload(n, row);
    return a == wanted;
  };

  int* const cells = a.data();
  const auto sort_and_thin = [&](int r) {
    std::sort(cells + start[r], cells + start[r + 1]);
    std::fill(std::unique(cells + start[r], cells + start[r + 1]), cells + start[r + 1], -1);
  };
  REQUIRE(matches_serial_loop(sort_and_thin));

  // Sorting moves several elements at once.
  std::vector<std::array<int, 3>> triples(a.size());
  std::ranges::generate(triples, [k = 0]() mutable { return std::array{--k, 0, 0}; });
  ferry::offload(n, [&](int r) {
    std::sort(triples.begin() + static_cast<long>(start[r]), triples.begin() + static_cast<long>(start[r + 1]),
              [](const auto& left, const auto& right) { return left[0] < right[0]; });
  });
  REQUIRE(triples[0][0] == -40 && triples[39][0] == -1 && triples[42][0] == -45 && triples[44][0] == -43);

  // These lists have no entry for the last row's end, and what the rows leave unwritten must survive.
  const std::vector<long> firsts(start.begin(), start.end() - 1);
  const long* const first = firsts.data();
  const std::vector<int> keeps = {1, 0, 1, 1};
  int extra = 0;
  const auto collect = [&](int r) {
    int at = static_cast<int>(first[r]);
    for (int j = 0; j < (r % 4) + (r == 6 ? extra : 0); ++j)
      if (keeps[j] != 0)
        a[at++] = r + j;
  };
  REQUIRE(matches_serial_loop(collect));
  struct Row {
    double weight;
    int first;
  };
  std::vector<Row> table;
  table.reserve(n);
  for (const long offset : firsts)
    table.push_back({.weight = 0.5, .first = static_cast<int>(offset)});
  REQUIRE(matches_serial_loop([&](int i) {
    const int r = n - 1 - i;
    int* out = cells + table[r].first;
    for (int j = 0; j < r % 4; ++j)
      if (keeps[j] != 0)
        *out++ = j;
  }));

  extra = 2;
  require_error({"at index 6", "'a' leaves the part that belongs to this index"}, [&] { ferry::offload(n, collect); });
  // The second row starts far before the array, and yet reaches the first one's element.
  const std::vector<int> wild = {2, -100'000};
  const std::vector<int> jumps = {0, 100'002};
  std::vector<int> few(4);
  const auto leap = [&](int r) {
    int at = wild[r];
    for (int j = 0; j < extra; ++j)
      if (keeps[j] != 0)
        at += jumps[r];
      else
        few[at] = r;
  };
  require_error({"has a race", "'few'"}, [&] { ferry::offload(2, leap); });
  start[n] += 1000;
  require_error({"'cells'"}, [&] { ferry::offload(n, sort_and_thin); });
  start[n] -= 1000;
  start[10] = start[7];
  require_error({"has a race", "'cells'"}, [&] { ferry::offload(n, sort_and_thin); });
}

void rows() {
  const int width = at_run_time(8);
  std::vector<int> label(n, 3);
  std::vector<int> a(1L * n * width);
  const auto mark = [&] { ferry::offload(n, [&](int i) { a[(i * width) + label[i]] = i; }); };
  mark();
  REQUIRE(a[(5 * width) + 3] == 5 && a[(5 * width) + 4] == 0);
  label[6] = width;
  require_error({"at index 6", "'a' leaves the part that belongs to this index"}, mark);

  const auto scramble = [&] { std::ranges::generate(a, [k = 0]() mutable { return k++ * 7919 % 101; }); };
  const auto is_sorted = [&](long r) { return std::is_sorted(&a[r * width], &a[(r + 1) * width]); };
  scramble();
  ferry::offload(n, [&](long r) { std::sort(a.begin() + (r * width), a.begin() + ((r + 1) * width)); });
  REQUIRE(is_sorted(0) && is_sorted(77));
  scramble();
  int* const cells = a.data();
  ferry::offload(n, [&](long r) { std::ranges::sort(cells + (r * width), cells + (r * width) + width); });
  REQUIRE(is_sorted(0) && is_sorted(77));
  scramble();
  ferry::offload(n, [&](int r) {
    for (int j = 1; j < width; ++j)
      for (int k = j; k > 0 && a[(r * width) + k - 1] > a[(r * width) + k]; --k)
        std::swap(a[(r * width) + k - 1], a[(r * width) + k]);
  });
  REQUIRE(is_sorted(0) && is_sorted(77));

  const int order = at_run_time(100);
  ferry::offload(order, [&](int i) {
    for (int j = 0; j <= i; ++j)
      a[(i * (i + 1) / 2) + j] = i;
  });
  REQUIRE(a[44] == 8 && a[45] == 9 && a[5049] == 99);

  const int count = at_run_time(n);
  for (const int shift : {-1003, -3, 0, 2005}) {
    ferry::offload(count, [&](int i) { a[(((i + shift) % count) + count) % count] = i; });
    REQUIRE(a[(shift + (2 * n)) % n] == 0);
  }
}

} // namespace

int main(int argc, char** /*argv*/) {
  steady();
  if (argc > 1)
    return 0;
  lists();
  offsets();
  listed_rows();
  rows();
}
