// RUN: %verify -ferror-limit=0 -fplugin-arg-ferry-arch=cpu %s
#include <ferry/ferry.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <numeric>
#include <ranges>
#include <thread>

using Vector = std::vector<int>;
struct Body {
  int x, v;
};

int read_only(Vector& x, Vector& out) {
  const auto staged = ferry::preload(x);
  int sum = x[0] + x.at(1) + x.front() + std::accumulate(x.begin(), x.end(), 0) + *std::ranges::max_element(x);
  for (int& value : x)
    sum += value;
  std::copy(x.begin(), x.end(), out.begin());
  std::ranges::transform(x, out.begin(), [](int value) { return -value; });
  std::for_each(x.begin(), x.end(), [&](int& value) { sum += value; });
  std::memcpy(out.data(), x.data(), 4);
  std::cout << x[0] << std::max(x[1], 2);
  out = x;
  out.insert(out.end(), x.begin(), x.end());
  sum += std::atomic_ref(x[0]).load();

  x[0] = 1;       // expected-error {{the host writes 'x' while 'preload' keeps it on a device [ferry-borrow]}}
  ++x.back();     // expected-error {{writes 'x'}}
  *x.data() += 2; // expected-error {{writes 'x'}}
  std::sort(x.begin(), x.end());                                                   // expected-error {{writes 'x'}}
  std::ranges::fill(x, 0);                                                         // expected-error {{writes 'x'}}
  std::copy(out.begin(), out.end(), x.begin());                                    // expected-error {{writes 'x'}}
  std::transform(x.begin(), x.end(), x.begin(), [](int value) { return -value; }); // expected-error {{writes 'x'}}
  std::ranges::copy(out, x.begin());                                               // expected-error {{writes 'x'}}
  std::fill_n(x.data(), 3, 0);                                                     // expected-error {{writes 'x'}}
  std::memset(x.data(), 0, 4);                                                     // expected-error {{writes 'x'}}
  std::swap(x[0], sum);                                                            // expected-error {{writes 'x'}}
  std::cin >> x[0];                                                                // expected-error {{writes 'x'}}
  std::atomic_ref(x[0]).fetch_add(1);                                              // expected-error {{writes 'x'}}
  std::for_each(x.begin(), x.end(), [](int& value) { value = 0; });                // expected-error {{writes 'x'}}
  std::ranges::for_each(x, [](auto& value) { value = 0; });                        // expected-error {{writes 'x'}}
  for (int& value : x)
    value = 0; // expected-error {{writes 'x'}}
  x = out;     // expected-error {{writes 'x'}}
  return sum;
}

int untouchable(Vector& y, const Vector& other) {
  const auto staged = ferry::preload_mut(y);
  int sum = static_cast<int>(y.size() + y.capacity() + std::size(y) + std::ranges::size(y) + sizeof(y[0])) + y.empty();
  sum += static_cast<int>((y.end() - y.begin()) + std::distance(y.begin(), y.end()) + staged.get().size());
  const int* address = &y[1];
  std::printf("%p\n", static_cast<const void*>(address));
  std::cout << y.data();
  const auto lazy = y | std::views::reverse | std::views::take(2);

  sum += y[0];            // expected-error {{the host reads 'y' while 'preload_mut' keeps it on a device}}
  sum += staged.get()[0]; // expected-error {{reads 'y'}}
  sum += *address;        // expected-error {{reads 'y'}}
  sum += y == other;      // expected-error {{reads 'y'}}
  sum += std::accumulate(y.begin(), y.end(), 0); // expected-error {{reads 'y'}}
  sum += std::min(y[0], 1);                      // expected-error {{reads 'y'}}
  const Vector copy = y;                         // expected-error {{reads 'y'}}
  const Vector part(y.begin(), y.begin() + 2);   // expected-error {{reads 'y'}}
  std::fwrite(y.data(), 4, 1, stdout);           // expected-error {{reads 'y'}}
  std::jthread([&] { y[0] = 1; }).join();        // expected-error {{writes 'y'}}
  for (const int value : lazy)                   // expected-error {{reads 'y'}}
    sum += value;
  return sum;
}

void reallocating(Vector& x, Vector& other) {
  const auto staged = ferry::preload(x);
  x.push_back(1);                                  // expected-error {{'x' is resized or replaced while it is staged}}
  x.resize(9);                                     // expected-error {{resized}}
  x.reserve(99);                                   // expected-error {{resized}}
  x.pop_back();                                    // expected-error {{resized}}
  x.erase(x.begin());                              // expected-error {{resized}}
  x.clear();                                       // expected-error {{resized}}
  x.assign(3, 1);                                  // expected-error {{resized}}
  x = {1, 2};                                      // expected-error {{resized}}
  x = Vector(5);                                   // expected-error {{resized}}
  std::ranges::copy(other, std::back_inserter(x)); // expected-error {{resized}}
  other.push_back(x[0]);
}

struct Sums {
  long all[600];
};
struct Counts {
  long hits[600];
};
struct Tally : Counts, Sums {
  long steps;
};

Tally plain_base(Tally& tally) {
  Sums& sums = tally;
  auto staged = ferry::preload_mut(sums);
  tally.steps++;
  tally.hits[0]++;
  tally.all[0]++; // expected-error {{the host writes}}
  return tally;   // expected-error {{the host reads}}
}

struct Labelled : std::pair<double, char> {
  int label;
};

void pair_as_base(Labelled& labelled) {
  std::pair<double, char>& base = labelled;
  auto staged = ferry::preload_mut(base);
  labelled.label = 5;
  labelled.second = 5; // expected-error {{the host writes}}
}

int plain_data(std::vector<Body>& bodies) {
  std::array<int, 4> small{};
  int raw[4] = {};
  int total = 0;
  const auto a = ferry::preload_mut(small);
  const auto b = ferry::preload(raw);
  const auto c = ferry::preload_mut(total);
  const auto d = ferry::preload_mut(bodies);
  small.fill(0);                // expected-error {{writes 'small'}}
  const auto copy = small;      // expected-error {{reads 'small'}}
  raw[1] = raw[0];              // expected-error {{writes 'raw'}}
  const Body first = bodies[0]; // expected-error {{reads 'bodies'}}
  auto& [x, v] = bodies[1];
  v = copy[0] + first.x; // expected-error {{writes 'bodies'}}
  return total;          // expected-error {{reads 'total'}}
}

[[ferry::kernel]] void add(std::size_t i, int amount, std::span<int> y) { y[i] += amount; }

void launches(Vector& y, Vector& z) {
  const auto staged = ferry::preload_mut(y);
  const auto body = [&](std::size_t i) { y[i] += 1; };
  ferry::offload(y.size(), body);
  ferry::offload<add>(2, z[0], std::span(y).last(2));
  ferry::inclusive_scan(y, y);

  ferry::offload<add>(2, y[0], z);                    // expected-error {{reads 'y'}}
  ferry::offload<add>(y[0], 1, z);                    // expected-error {{reads 'y'}}
  ferry::offload(2, [y, &z](int i) { z[i] = y[i]; }); // expected-error {{reads 'y'}}
}

void a_condition_outlasts_a_launch(Vector& y, int steps) {
  auto staged = ferry::preload_mut(y);
  for (int step = 0; step < steps; ++step) {
    if (step % 10 == 0)
      staged.release();
    ferry::offload(2, [&](int i) { y[i] += step; });
    ferry::offload<add>(2, step, y);
    if (step % 10 == 0) {
      y[0] = 1;
      staged = ferry::preload_mut(y);
    }
  }
}

struct Row {
  Vector values;
  auto begin() { return values.begin(); }
  auto end() { return values.end(); }
};

void a_range_of_ones_own(Row& row) {
  const auto staged = ferry::preload(row);
  std::cout << std::ranges::count(row, 1);
  std::ranges::fill(row, 1); // expected-error {{writes 'row'}}
}

void libraries_and_buffers(Vector& y) {
  const auto staged = ferry::preload_mut(y);
  ferry::Buffer<int> buffer(y);
  buffer.copy_to(y);
  const auto fill = [&](ferry::Stream, std::span<int> on_device) { on_device[0] = static_cast<int>(y.size()); };
  ferry::offload_args(fill, y);
  ferry::offload_args([&](ferry::Stream, std::span<int> on_device) { on_device[0] = 1; }, staged);
  ferry::offload_args([&](ferry::Stream, std::span<int> to) { to[0] = y[0]; }, buffer); // expected-error {{reads 'y'}}
}
