// Each of these calls keeps arrays on the device as a rule, but the program has set it up to reach them.
// RUN: %plain -c %S/../Inputs/replaced_new.cpp -o %t.o
// RUN: %build %s -o %t && %run %t
// RUN: %build %s -DWITH_REPLACED_NEW %t.o -o %t && %run %t
// RUN: %if libc++ %{ %build %s -stdlib=libc++ -o %t && %run %t %}
#include "check.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <iostream>
#include <locale>
#include <new>

[[ferry::kernel]] void bump(std::size_t i, std::span<int> y) { ++y[i]; }

#ifdef WITH_REPLACED_NEW
extern const int* watched_by_allocator;
extern int seen_by_allocator;

int main() {
  std::vector<int> y(3000);
  watched_by_allocator = &y[5];
  for (int k = 1; k < 7; k += 2) {
    ferry::offload<bump>(y.size(), y);
    void* block = at_run_time(::operator new[](10)); // The library's, which calls the replaced one.
    REQUIRE(seen_by_allocator == k);
    ferry::offload<bump>(y.size(), y);
    ::operator delete[](block, 10);
    REQUIRE(seen_by_allocator == k + 1);
  }
  watched_by_allocator = nullptr;
}
#else
namespace {

constexpr int n = 3000;

void usual_calls_move_nothing() {
  std::vector<int> y(n);
  REQUIRE(moved_by([&] {
            for (int k = 0; k < at_run_time(5); ++k) {
              ferry::offload<bump>(n, y);
              std::cerr << "";
              std::cout << std::rand() % 2 << '\n'; // NOLINT(misc-predictable-rand)
              std::printf("%ld\n", random() % 2);
              ::operator delete(at_run_time(::operator new(8)), 8);
            }
          }) == Moved(n * sizeof(int), n * sizeof(int)));
}

struct Spy : std::streambuf {
  explicit Spy(const int& value) : watched(value) {}
  const int& watched;
  int seen = 0;

protected:
  int overflow(int c) override { return seen = watched, c; }
  int sync() override { return seen = watched, 0; }
};

void stream_buffers_see_results() {
  std::vector<int> y(n);
  Spy spy(y[5]);
  std::streambuf* const console = std::cout.rdbuf(&spy);
  for (int k = 1; k < 7; k += 2) {
    ferry::offload<bump>(n, y);
    std::cout << k;
    REQUIRE(spy.seen == k);
    ferry::offload<bump>(n, y);
    std::cerr << '\n'; // It flushes `cout` first.
    REQUIRE(spy.seen == k + 1);
  }
  std::cout.rdbuf(console);
}

void facets_see_results() {
  static std::array<int, n> y;
  static int seen = 0;
  struct Digits : std::num_put<char> {
  protected:
    iter_type do_put(iter_type out, std::ios_base& /*stream*/, char /*fill*/, long /*value*/) const override {
      return seen = y[5], out;
    }
  };
  const std::locale before = std::cout.imbue(std::locale(std::locale(), new Digits));
  for (int k = 1; k <= 3; ++k) {
    ferry::offload<bump>(n, y);
    std::cout << k;
    REQUIRE(seen == k);
  }
  std::cout.imbue(before);
}

void memory_may_have_two_addresses() {
  const int file = memfd_create("ring", 0);
  REQUIRE(ftruncate(file, n * sizeof(int)) == 0);
  const auto map = [&] {
    return std::span(static_cast<int*>(mmap(nullptr, n * sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)), n);
  };
  const std::span<int> one = map();
  const auto twice = [&](std::span<int> other) {
    return moved_by([&] {
      for (int k = 0; k < at_run_time(2); ++k) {
        ferry::offload<bump>(n, one);
        ferry::offload<bump>(n, other);
      }
    });
  };
  REQUIRE(twice(one).in == one.size_bytes());
  twice(map());
  REQUIRE(all_equal(one, 8));
}

void kernels_see_what_is_printed_to_memory() {
  std::vector<char> text(n);
  std::FILE* const console = std::exchange(stdout, fmemopen(text.data(), n, "w"));
  for (int k = 1; k <= 3; ++k) {
    std::puts("line");
    std::fflush(stdout);
    int lines = 0;
    ferry::offload(n, [&](int i, ferry::Sum<int> count) { count += text[i] == '\n' ? 1 : 0; }, lines);
    REQUIRE(lines == k);
  }
  std::fclose(std::exchange(stdout, console));
}

void new_handlers_see_results() {
  static std::array<int, n> y;
  static volatile int seen = 0;
  for (int k = 1; k <= 3; ++k) {
    std::set_new_handler([] { seen = y[5], std::set_new_handler(nullptr); });
    ferry::offload<bump>(n, y);
    REQUIRE(at_run_time(::operator new(at_run_time(SIZE_MAX / 2), std::nothrow)) == nullptr && seen == k);
  }
}

long draws_after(std::span<int> state, const auto& stir) {
  char* const original = initstate(1, reinterpret_cast<char*>(state.data()), state.size_bytes());
  long draws = 0;
  for (int k = 0; k < 3; ++k) {
    stir(state.subspan(1));
    draws = (draws * 3) + (k == 1 ? random() : std::rand()); // NOLINT(misc-predictable-rand)
  }
  setstate(original);
  return draws;
}

void random_numbers_follow_their_state() {
  std::vector<int> state(32);
  const long wanted = draws_after(state, [](std::span<int> words) {
    for (int& word : words)
      word /= 3;
  });
  REQUIRE(draws_after(state, [](std::span<int> words) { ferry::offload(31, [=](int i) { words[i] /= 3; }); }) ==
          wanted);
}

void sizes_do_not_wrap() {
  std::vector<char> text(n, '.');
  for (int k = 1; k <= 3; ++k) {
    ferry::offload(n, [&](int i) { text[i] = i == 100 * k ? '!' : '.'; });
    REQUIRE(std::memchr(text.data(), '!', at_run_time(SIZE_MAX)) == &text[100L * k]);
  }
}

void other_processes_see_what_output_announces() {
  auto* shared =
      static_cast<int*>(mmap(nullptr, sizeof(int) * 4 * n, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const std::span<int> y(shared, 2UL * n);
  const std::atomic_ref<int> answer(shared[3L * n]);
  std::array<int, 2> line{};
  std::fflush(stdout);
  const int console = dup(STDOUT_FILENO);
  REQUIRE(pipe(line.data()) == 0 && dup2(line[1], STDOUT_FILENO) >= 0);
  if (fork() == 0) { // It owns the odd elements.
    char sign = 0;
    for (int k = 1; k <= 3 && read(line[0], &sign, 1) == 1; ++k) {
      y[1] += y[2];
      answer = k;
    }
    std::_Exit(0);
  }
  int seen = 0;
  for (int k = 1; k <= 3; ++k) {
    ferry::offload(n, [=](int i) { ++y[2L * i]; });
    std::putchar('.');
    std::fflush(stdout);
    while (answer != k) {
    }
    ferry::offload(1, [=](int, ferry::Sum<int> sum) { sum += y[1]; }, seen);
  }
  wait(nullptr);
  dup2(console, STDOUT_FILENO);
  REQUIRE(y[1] == 6 && y[2] == 3 && seen == 1 + 3 + 6);
}

} // namespace

int main() {
  usual_calls_move_nothing();
  stream_buffers_see_results();
  kernels_see_what_is_printed_to_memory();
  facets_see_results();
  memory_may_have_two_addresses();
  new_handlers_see_results();
  random_numbers_follow_their_state();
  sizes_do_not_wrap();
  other_processes_see_what_output_announces();
}
#endif
