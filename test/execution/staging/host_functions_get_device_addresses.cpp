// RUN: %build %s -o %t && %run %t
#include "check.hpp"

namespace {

int scale(ferry::Stream /*stream*/, int factor, std::span<int> y) {
  for (int& value : y)
    value *= factor;
  return static_cast<int>(y.size());
}

} // namespace

int main() {
  const ferry::Device cpu = ferry::Device::cpu(1);
  const std::vector<int> x = counting<int>(100);
  std::vector<int> y(100);
  constexpr std::size_t bytes = 100 * sizeof(int);
  const auto reverse = [&](ferry::Stream stream, std::span<const int> from, std::span<int> to) {
    REQUIRE(stream.device() == cpu && stream.native() == nullptr && from.data() != x.data());
    std::ranges::reverse_copy(from, to.begin());
  };
  REQUIRE(moved_by([&] { ferry::offload_args(cpu, reverse, x, y); }) == Moved(2 * bytes, bytes) && y[0] == 99);

  REQUIRE(moved_by([&] {
            ferry::Buffer<int> between(cpu, 100);
            const auto gy = ferry::preload_mut(cpu, y);
            ferry::offload(cpu, 100, [&](int i) { between[i] = y[i] + 1; });
            ferry::offload_args(cpu, reverse, between, gy);
            REQUIRE(ferry::offload_args(cpu, scale, 2, gy) == 100);
            ferry::offload(cpu, 100, [&](int i) { ++y[i]; });
          }) == Moved(bytes, bytes));
  REQUIRE(y[0] == 3 && y[99] == 201);

  REQUIRE(moved_by([&] {
            ferry::offload_args([](ferry::Stream, auto from, auto to) { REQUIRE(from.size() == to.size()); }, x, y);
          }) == Moved(2 * bytes, bytes));

  require_error({place(1), "overlaps a part of"},
                [&] { ferry::offload_args(cpu, reverse, std::span(y).first(50), std::span(y).subspan(10, 50)); });
  try {
    ferry::offload_args(
        cpu, [](ferry::Stream, std::span<int> to) { to[0] = -1, throw std::logic_error("library"); }, y);
    REQUIRE(false);
  } catch (const std::logic_error&) {
    REQUIRE(y[0] == 3);
  }

  // On a CPU device, a library's memory is the host's.
  std::vector<int> theirs(100, 4);
  REQUIRE(moved_by([&] {
            const auto lent = ferry::lend(cpu, theirs.data(), theirs.size());
            ferry::offload(cpu, 100, [](int i, std::span<int> values) { values[i] += i; }, lent);
            const auto again = ferry::lend(cpu, theirs.data() + 99, 1);
            ferry::offload(cpu, 1, [](int i, std::span<int> last) { last[i] *= 2; }, again);
          }) == Moved(0, 0));
  REQUIRE(theirs[99] == 206);
  const auto staged = ferry::preload_mut(cpu, theirs);
  require_error({"holds already"}, [&] { const auto lent = ferry::lend(cpu, at_run_time(theirs.data()), 1); });
}
