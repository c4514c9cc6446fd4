// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <span>
#include <utility>

[[ferry::kernel]] void add(std::size_t i, std::span<const double> x, std::span<double> y) { y[i] += x[i]; }

namespace {

constexpr std::size_t n = 5000;
constexpr std::size_t bytes = n * sizeof(double);

void handles_and_objects_both_work() {
  const std::vector<double> x(n, 0.5);
  std::vector<double> y(n, 1);
  REQUIRE(moved_by([&] {
            const auto gx = ferry::preload(x);
            const auto again = ferry::preload(std::span(x).first(9));
            const auto gy = ferry::preload_mut(y);
            for (int step = 0; step < 50; ++step) {
              ferry::offload<add>(n, gx, gy);
              ferry::offload(n, [&](std::size_t i) { y[i] += x[i]; });
            }
            ferry::offload<add>(9, again, std::span(y).last(9));
          }) == Moved{2 * bytes, bytes});
  REQUIRE(y[0] == 51 && y[n - 10] == 51 && y[n - 9] == 51.5);
}

void residency_follows_the_storage() {
  std::vector<double> u(n, 1);
  std::vector<double> v(n, 1);
  auto gu = ferry::preload_mut(u);
  ferry::Staged<std::vector<double>> gv;
  gv = ferry::preload_mut(v);
  REQUIRE(moved_by([&] {
            for (int step = 0; step < 5; ++step) {
              ferry::offload<add>(n, u, v);
              std::swap(u, v);
            }
          }) == Moved{0, 0});
  auto moved = std::move(gu);
  moved.release();
  gv.release();
  gv.release();
  REQUIRE(all_equal(u, 13) && all_equal(v, 8));
}

void unwritten_data_stays() {
  std::vector<double> x(n, 1);
  std::vector<double> y(n);
  std::vector<double> empty;
  REQUIRE(moved_by([&] {
            const auto gx = ferry::preload_mut(x);
            const auto nothing = ferry::preload_mut(empty);
            ferry::offload<add>(n, gx, y);
          }) == Moved{2 * bytes, bytes});
}

void a_kernel_sees_an_earlier_result() {
  double factor = 1;
  std::array<double, 4> small = {1, 2, 3, 4};
  std::vector<double> y(4);
  const auto gf = ferry::preload_mut(factor);
  const auto gs = ferry::preload_mut(small);
  ferry::offload(4, [&](int i) {
    small[i] *= 2;
    if (i == 0)
      factor = 10;
  });
  ferry::offload(4, [&](int i) { y[i] = factor * small[i]; });
  REQUIRE(y == std::vector<double>{20, 40, 60, 80});
}

void conflicts_throw() {
  std::vector<double> x(n, 1);
  std::vector<double> y(n, 1);
  {
    const auto gx = ferry::preload(x);
    require_error({"'x' is written", "read-only"}, [&] { ferry::offload<add>(n, y, x); });
    require_error({"staged already"}, [&] { const auto second = ferry::preload_mut(x); });
    ferry::offload<add>(ferry::Device::cpu(2), n, x, y);
  }
  {
    const auto gy = ferry::preload_mut(std::span(y).first(100));
    require_error({"staged already"}, [&] { const auto second = ferry::preload_mut(y); });
    require_error({"only partly"}, [&] { ferry::offload<add>(n, x, y); });
    require_error({"another device"}, [&] { ferry::offload<add>(ferry::Device::cpu(2), 100, x, gy); });
  }
  REQUIRE(all_equal(x, 1) && all_equal(y, 2));
}

} // namespace

int main() {
  handles_and_objects_both_work();
  residency_follows_the_storage();
  unwritten_data_stays();
  a_kernel_sees_an_earlier_result();
  conflicts_throw();
}
