// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <list>

[[ferry::kernel]] void add(std::size_t i, std::span<const int> x, std::span<int> y) { y[i] += x[i]; }
[[ferry::kernel]] void twice(std::size_t i, const ferry::Buffer<int>& x, ferry::Buffer<int>& y) { y[i] = 2 * x[i]; }

namespace {

constexpr std::size_t n = 1000, bytes = n * sizeof(int);

void launches_copy_nothing() {
  const std::vector<int> numbers = counting<int>(n);
  std::vector<int> result;
  REQUIRE(moved_by([&] {
            ferry::Buffer x(numbers);
            ferry::Buffer<int> y(n);
            ferry::offload<add>(n, x, y);
            swap(x, y);
            ferry::offload<twice>(n, x, y);
            ferry::offload(n, [&](std::size_t i) { y[i] += x[x.size() - 1 - i]; });
            ferry::offload<add>(10, std::span(x).last(10), std::span(y).first(10));
            ferry::offload(
                n, [](int, ferry::Region<int, ferry::Linear> out) { ++*out; }, ferry::region(y, ferry::Linear{}));
            result = y.to_vector();
          }) == Moved(bytes, bytes));
  REQUIRE(result[0] == 1990 && result[10] == 1010 && result[n - 1] == 1999);
}

void new_buffers_are_zero() {
  for (int round = 0; round < 2; ++round) {
    ferry::Buffer<int> y(n);
    REQUIRE(all_equal(y.to_vector(), 0));
    ferry::offload(n, [&](int i) { y[i] = -1; });
  }
  const ferry::Buffer<double> none(0);
  REQUIRE(none.empty() && none.to_vector().empty() && ferry::Buffer<int>().empty());
  REQUIRE(ferry::Buffer<double>(std::list{1, 2}).to_vector() == std::vector{1.0, 2.0});
  REQUIRE(ferry::Buffer<bool>(std::vector{true, false}).to_vector() == std::vector{true, false});
}

void parts_are_copied() {
  ferry::Buffer<int> y(n);
  std::vector<int> part = {1, 2, 3};
  REQUIRE(moved_by([&] { y.copy_from(part, 10), y.copy_to(part, 11); }) == Moved(12, 12));
  REQUIRE(part == std::vector{2, 3, 0});
  REQUIRE(moved_by([&] { y.copy_from(std::span(y).subspan(10, 3), n - 3); }) == Moved(0, 0));
  REQUIRE(y.to_vector()[n - 1] == 3);
  require_error({"1000 elements", "3 from position 998"}, [&] { y.copy_from(part, n - 2); });
  require_error({"overlap"}, [&] { y.copy_from(std::span(y).first(10), 5); });
}

void members_and_moves() {
  struct State {
    ferry::Buffer<int> sums{n};
    std::vector<int> terms = std::vector<int>(n, 1);
  } first;
  State state = std::move(first);
  {
    const auto staged = ferry::preload_mut(state);
    ferry::offload(n, [&](int i) { state.sums[i] = ++state.terms[i]; });
  }
  ferry::inclusive_scan(state.sums, state.sums);
  ferry::Buffer<int> total(1);
  ferry::offload(1, [&](int) {
    for (const int sum : state.sums)
      total[0] += sum;
  });
  REQUIRE(total.to_vector()[0] == n * (n + 1) && all_equal(state.terms, 2));
}

void mistakes_throw() {
  ferry::Buffer<int> y(n);
  require_error({"only kernels can index it"}, [&] { y[0] = 1; });
  require_error({"out of bounds", "'y'"}, [&] { ferry::offload(n + 1, [&](int i) { y[i] = 1; }); });
  require_error({"Buffer holds it on another device"}, [&] { ferry::offload<add>(ferry::Device::cpu(2), n, y, y); });
  require_error({"out of memory"}, [] { const ferry::Buffer<double> huge(SIZE_MAX / 2); });
  const ferry::Buffer<int> where(std::vector<int>(n, n));
  require_error({"out of bounds"}, [&] {
    ferry::offload(n, [&](int i) { y[i] = where[where[i]]; });
    static_cast<void>(y.to_vector());
  });
}

void pinned_vectors_are_vectors() {
  std::vector<int, ferry::PinnedAllocator<int>> y(1 << 20, 1);
  y.push_back(5);
  for (int round = 0; round < 2; ++round) {
    ferry::offload<add>(y.size(), y, y);
    std::fill_n(y.begin(), 10, 0);
  }
  REQUIRE(y.front() == 0 && y[10] == 4 && y.back() == 20);
}

/// Around the sizes at which copies are cut up, from an address that is not aligned.
void every_byte_arrives() {
  for (const std::size_t size : {1, 16'385, 300'001, (2 << 20) + 1, (6 << 20) - 1, (6 << 20) + 1, (37 << 20) + 77}) {
    std::vector<unsigned char> from(size + 3);
    for (std::size_t k = 0; k < from.size(); ++k)
      from[k] = k % 251;
    std::vector<unsigned char> to(size + 6);
    ferry::Buffer<unsigned char>(std::span(from).subspan(3)).copy_to(std::span(to).subspan(5, size));
    REQUIRE(std::equal(from.begin() + 3, from.end(), to.begin() + 5) && to[4] == 0 && to.back() == 0);
  }
}

} // namespace

int main() {
  launches_copy_nothing();
  new_buffers_are_zero();
  parts_are_copied();
  members_and_moves();
  mistakes_throw();
  pinned_vectors_are_vectors();
  every_byte_arrives();
}
