// The source of format_1.o.xz. It uses each part of the runtime's interface, and prints what it gets.
#include <ferry/ferry.hpp>

#include <cstdio>
#include <numeric>

namespace {

constexpr std::size_t n = 1000;

void report(const char* name, const auto& values) {
  std::printf("%s %g\n", name, std::accumulate(values.begin(), values.end(), 0.0));
}

void report_error(const auto& work) try { work(); } catch (const ferry::Error& error) {
  std::printf("%s\n", error.what());
}

[[ferry::kernel]] void add(std::size_t i, std::size_t stride, std::span<const int> x, std::span<int> y) {
  y[i * stride] += x[i];
}

void transfers(const std::vector<int>& x) {
  std::vector<int> y(n);
  const std::uint64_t before = ferry::stats().bytes_to_device;
  for (int step = 0; step < 10; ++step)
    ferry::offload<add>(n, 1, x, y);
  std::printf("sent %zu\n", static_cast<std::size_t>(ferry::stats().bytes_to_device - before));
  report("lazy", y);

  std::vector<int, ferry::PinnedAllocator<int>> z(n);
  {
    const auto gx = ferry::preload(x);
    const auto gy = ferry::preload_mut(y);
    const auto gz = ferry::preload_mut(z);
    ferry::offload(n, [&](std::size_t i) { y[i] = x[i] + 1; });
    ferry::offload(n, [&](std::size_t i) { z[i] = y[i] * 2; });
  }
  report("fused", z);

  ferry::Buffer<int> buffer(x);
  ferry::inclusive_scan(buffer, buffer);
  buffer.copy_to(y);
  std::printf("scan %d\n", y.back());
  ferry::offload_args([](ferry::Stream, std::span<const int> all) { std::printf("call %zu\n", all.size()); }, x);
}

void parallel_writes(const std::vector<int>& x) {
  long total = 0;
  ferry::offload(n, [&](std::size_t i, ferry::Sum<long> sum) { sum += x[i]; }, total);
  std::printf("sum %ld\n", total);

  std::vector<int> y(n);
  ferry::offload(
      n, [](std::size_t, ferry::Region<int, ferry::Scatter> cell) { *cell = 3; }, ferry::region(y, ferry::Scatter{x}));
  report("scatter", y);
  ferry::offload(n / 100, [&](ferry::Team<100> team) { y[team.index(0)] = team.reduce(1, std::plus()); });
  report("team", y);
  ferry::offload(1, [&](int) { std::printf("printed %d\n", x[7]); });
}

void errors(const std::vector<int>& x) {
  std::vector<int> y(n);
  report_error([&] { ferry::offload<add>(n, 0, x, y); });
  report_error([&] { ferry::offload<add>(n, 2, x, y); });
  report_error([&] { ferry::offload(n, [&](std::size_t i) { y[i] = x[x[i] + 1]; }); });
}

} // namespace

int main() {
  std::vector<int> x(n);
  std::iota(x.begin(), x.end(), 0);
  transfers(x);
  parallel_writes(x);
  errors(x);
  ferry::wait();
  std::printf("on %s, of %zu\n", ferry::Device::current().name().c_str(), ferry::Device::all().size());
}
