// A handle keeps the rows of nested and linked data on the device, with or without the help of guards.
// RUN: %build -fplugin-arg-ferry-lazy=off %s -o %t.eager && %run %t.eager
// RUN: %build -DGUARDED %s -o %t && %run %t
#include "check.hpp"

#include <memory>

namespace {

constexpr int n = 300;

/// Returns whether only the first of some launches copies anything.
bool settles(const auto& launch) {
  launch();
  const ferry::Stats before = ferry::stats();
  for (int step = 0; step < 3; ++step) {
    empty_devices();
    launch();
  }
  const ferry::Stats after = ferry::stats();
  return after.bytes_to_device == before.bytes_to_device && after.bytes_to_host == before.bytes_to_host;
}

void rows_move_as_one() {
  std::vector<std::vector<double>> u(n, std::vector<double>(40, 1));
  const std::uint64_t copies = ferry::stats().copies_to_device;
  auto handle = ferry::preload_mut(u);
  REQUIRE(ferry::stats().copies_to_device == copies + 2);
  REQUIRE(settles([&] { ferry::offload(ferry::Shape{n, 40}, [&](int i, int j) { u[i][j] += 1; }); }));
  REQUIRE(u[5].size() == 40);

  const std::uint64_t bytes = ferry::stats().bytes_to_device;
  ferry::offload(40, [&](int j) { u[7][j] += j; });
  handle = ferry::preload_mut(u);
  REQUIRE(ferry::stats().bytes_to_device == bytes);
  handle.release();
  REQUIRE(u[7][3] == 8 && all_equal(u[n - 1], 5));
}

void read_only_rows_refuse_writes() {
  struct Particle {
    double x;
    std::vector<int> near;
  };
  std::vector<Particle> particles(n);
  for (int i = 0; i < n; ++i)
    particles[i] = {.x = 1.0 * i, .near = std::vector(i % 5, (i + 1) % n)};
  std::vector<double> forces(n);
  const auto input = ferry::preload(particles);
  auto output = ferry::preload_mut(forces);
  REQUIRE(settles([&] {
    ferry::offload(n, [&](int i) {
      for (const int other : particles[i].near)
        forces[i] += particles[other].x;
    });
  }));
  output.release();
  REQUIRE(forces[3] == 4 * 3 * 4);
  require_error({"'preload' holds it read-only"},
                [&] { ferry::offload(n, [&](int i) { std::ranges::fill(particles[i].near, 0); }); });
}

void a_stray_write_is_found_in_any_row() {
  std::vector<std::vector<int>> rows(n, std::vector<int>(3));
  auto handle = ferry::preload(rows);
  asm volatile("movl $1, (%0)" : : "r"(rows[n / 2].data()) : "memory");
  require_error({"the host wrote", "'rows[...]'"}, [&] { handle.release(); });
}

struct Node {
  int key;
  std::unique_ptr<Node> left, right;
};

std::unique_ptr<Node> tree(int first, int last) {
  const int middle = (first + last) / 2;
  return first < last ? std::make_unique<Node>(middle, tree(first, middle), tree(middle + 1, last)) : nullptr;
}

void trees_and_pointers_to_rows_stay() {
  const std::unique_ptr<Node> root = tree(0, n / 2);
  auto* const* const rows = [] {
    auto** all = new int*[n];
    std::generate_n(all, n, [] { return new int[2](); });
    return all;
  }();
  {
    const auto input = ferry::preload(root);
    const auto output = ferry::preload_mut(rows);
    REQUIRE(settles([&] {
      ferry::offload(n, [&](int key) {
        const Node* at = root.get();
        while (at != nullptr && at->key != key)
          at = key < at->key ? at->left.get() : at->right.get();
        ++rows[key][at != nullptr ? 1 : 0];
      });
    }));
  }
  for (int key = 0; key < n; ++key) {
    REQUIRE(rows[key][key < n / 2 ? 1 : 0] == 4);
    delete[] rows[key];
  }
  delete[] rows;
}

#ifdef GUARDED
void double_all(std::vector<std::vector<std::vector<int>>>& u) {
  ferry::offload(u.size(), [&](std::size_t i) {
    for (std::vector<int>& row : u[i])
      for (int& value : row)
        value *= 2;
  });
}

void guarded_code_may_break_the_rules() {
  std::vector u(30, std::vector(30, std::vector(3, 1)));
  auto* volatile unseen = &u;
  auto handle = ferry::preload_mut(*unseen);
  int sum = 0;
  for (int step = 0; step < 4; ++step) {
    double_all(u);
    sum += u[2][3][1];
    u[4][4][0] = 1;
    if (step == 2)
      u[5][5].push_back(1);
  }
  handle.release();
  REQUIRE(sum == 30 && u[5][5][3] == 2 && u[4][4][0] == 1 && u[1][1][1] == 16);
}
#endif

} // namespace

int main() {
  rows_move_as_one();
  read_only_rows_refuse_writes();
  a_stray_write_is_found_in_any_row();
  trees_and_pointers_to_rows_stay();
#ifdef GUARDED
  guarded_code_may_break_the_rules();
#endif
}
