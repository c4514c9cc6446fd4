// Each index may allocate memory of its own, which has bounds and runs out as a fault.
// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t && %run FERRY_ARENA=1000000 %t roomy
#include "check.hpp"

#include <array>
#include <memory>
#include <numeric>

// NOLINTBEGIN(modernize-avoid-c-arrays)
#pragma clang diagnostic ignored "-Wvla-cxx-extension"
namespace {

/// Requires `function` to give the same on the device as on the host.
void compare(int count, const auto& function, int line = __builtin_LINE()) {
  std::vector<long> got(count);
  ferry::offload(count, [&](int i) { got[i] = function(i); });
  for (int i = 0; i < count; ++i)
    report_unless(got[i] == function(i), "the device agrees with the host", __FILE__, line);
}

/// There are more indices than threads, so each thread uses its memory again.
void sizes_known_at_the_launch() {
  const int size = at_run_time(7);
  compare(or_if_emulated(100'000, 600), [&](int i) {
    std::vector<int> values(size);
    int* zeros = new int[size]();
    auto* halves = static_cast<double*>(std::malloc(size * sizeof(double)));
    long squares[size];
    for (int k = 0; k < size; ++k) {
      values[k] += i + k;
      halves[k] = (zeros[k]++ + k) / 2.0;
      squares[k] = 1L * k * k;
    }
    const long sum = values[i % size] + zeros[i % size] + (2 * halves[i / 2 % size]) + squares[i / 3 % size];
    delete[] zeros;
    std::free(halves);
    return sum;
  });
}

void sizes_from_data() {
  std::vector<std::vector<int>> rows(100);
  for (int r = 0; r < 100; ++r)
    for (int k = 0; k <= r % 30; ++k)
      rows[r].push_back((r + k) * 37 % 101);
  compare(100, [&](int r) {
    std::vector<int> odd = {1};
    for (const int value : rows[r])
      if (value % 2 != 0)
        odd.push_back(value);
    std::sort(odd.begin(), odd.end()); // NOLINT(modernize-use-ranges): that is slower to compile.
    return odd[odd.size() / 2];
  });
}

/// The rounds together allocate far more than an index has.
void freed_memory_is_used_again() {
  const int size = at_run_time(50);
  const int rounds = or_if_emulated(2000, 20);
  compare(10, [&](int i) {
    std::vector<long> now(size, i);
    for (int round = 0; round < rounds; ++round) {
      std::vector<long> next(size);
      for (int k = 0; k < size; ++k)
        next[k] = now[size - 1 - k] + k;
      now = std::move(next);
    }
    return now[i];
  });
}

/// Blocks of random sizes come and go in a random order, and each must keep its contents.
void blocks_stay_apart() {
  const int rounds = or_if_emulated(200, 20);
  compare(64, [&](int i) {
    std::array<std::vector<unsigned>, 5> blocks;
    unsigned state = i;
    unsigned hash = 0;
    for (int round = 0; round < rounds; ++round) {
      state = (state * 1'664'525) + 1'013'904'223;
      std::vector<unsigned>& block = blocks[(state >> 8) % blocks.size()];
      hash = std::accumulate(block.begin(), block.end(), 31 * hash);
      block = std::vector<unsigned>(state >> 27, state);
    }
    return hash;
  });
}

void objects_are_linked() {
  struct Link {
    int value;
    std::unique_ptr<Link> next;
  };
  compare(12, [](int i) {
    std::unique_ptr<Link> list;
    for (int k = 0; k < i; ++k)
      list = std::make_unique<Link>(k, std::move(list));
    long digits = 0;
    for (const Link* link = list.get(); link != nullptr; link = link->next.get())
      digits = (16 * digits) + link->value;
    return digits;
  });
}

void each_block_has_its_bounds() {
  std::vector<int> places = {0, 6, 3};
  std::vector<int> got(3);
  const int size = at_run_time(7);
  const auto mark = [&] {
    ferry::offload(3, [&](int i) {
      const auto first = std::make_unique<int[]>(size);
      const auto second = std::make_unique<int[]>(size);
      second[places[i]] = 1;
      got[i] = first[i] + second[6];
    });
  };
  for (const int outside : {size, -1, 1000}) {
    places[2] = outside;
    require_error({"at index 2", "out of bounds"}, mark);
  }
  places[2] = 3;
  mark();
  REQUIRE(got == std::vector{0, 1, 0});
}

void room_runs_out(bool is_roomy) {
  std::vector<std::size_t> sizes = {1, 1};
  const auto allocate = [&] {
    ferry::offload(2, [&](int i) {
      const std::vector<unsigned char> bytes(sizes[i], 3);
      sizes[i] = bytes[sizes[i] / 2];
    });
  };
  sizes = {1, std::size_t{1} << 33};
  require_error({"at index 1", "no room", "8589934592 bytes", "FERRY_ARENA"}, allocate);
  sizes = {1, 200'000};
  if (!is_roomy) {
    require_error({"at index 1", "no room"}, allocate);
    sizes = {1, 1000};
  }
  allocate();
  REQUIRE(all_equal(sizes, 3U));
}

} // namespace
// NOLINTEND(modernize-avoid-c-arrays)

int main(int count, char**) {
  room_runs_out(count > 1);
  if (count > 1)
    return 0;
  sizes_known_at_the_launch();
  sizes_from_data();
  freed_memory_is_used_again();
  blocks_stay_apart();
  objects_are_linked();
  each_block_has_its_bounds();
}
