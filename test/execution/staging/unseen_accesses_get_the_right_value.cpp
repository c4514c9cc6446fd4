// In the file that stages, what the borrow checker cannot see works as it would after a plain launch.
// RUN: %build %s -o %t && %run %t
// RUN: %if !stand-in %{ %build -O0 %{this-device} %s -o %t && %run %t %}
#include "check.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <numeric>
#include <thread>

[[ferry::kernel]] void add(std::size_t i, std::span<const int> x, std::span<int> y) { y[i] += x[i]; }

namespace {

/// As a number, an address is out of the borrow checker's sight.
template <class T> T& unseen(T& object) {
  return *reinterpret_cast<T*>(at_run_time(reinterpret_cast<std::uintptr_t>(&object)));
}

void reads_and_writes(std::size_t n) {
  std::vector<int> x(n, 1);
  std::vector<int> y(n);
  {
    const auto gx = ferry::preload(x);
    const auto gy = ferry::preload_mut(y);
    for (int step = 1; step <= 3; ++step) {
      ferry::offload<add>(n, x, y);
      REQUIRE(unseen(y)[n / 2] == step && std::accumulate(unseen(y).begin(), unseen(y).end(), 0UL) == step * n);
    }
    ferry::offload(n, [&](std::size_t i) { y[i] *= x[i]; });
    int loaded = 0; // NOLINT(misc-const-correctness): the instruction writes it.
    __asm__("mov %1, %0" : "=r"(loaded) : "m"(unseen(y)[1]));
    REQUIRE(loaded == 3);
    unseen(x).back() = 10;
    std::atomic_ref(unseen(y).front()) += 100;
    ferry::offload<add>(n, x, y);
    REQUIRE(moved_by([&] { ferry::offload<add>(n, x, y); }) == Moved{0, 0}); // Both are staged again.

    std::FILE* file = std::tmpfile();
    REQUIRE(std::fwrite(unseen(y).data(), sizeof(int), n, file) == n);
    ferry::offload<add>(n, x, y);
    REQUIRE(std::fseek(file, 0, SEEK_SET) == 0);
    REQUIRE(std::fread(unseen(x).data(), sizeof(int), n, file) == n);
    std::fclose(file);
    ferry::offload<add>(n, x, y);
  }
  REQUIRE(y.front() == 211 && y[n / 2] == 11 && y.back() == 56);
}

/// Neither its neighbours, nor an access that never happens, nor a read under `preload`.
void correct_programs_move_nothing() {
  constexpr std::size_t n = 5000;
  const std::vector<int> x(n, 1);
  std::vector<int> y(3 * n);
  const auto gx = ferry::preload(x);
  const auto middle = ferry::preload_mut(std::span(y).subspan(n, n));
  REQUIRE(moved_by([&] {
            for (int step = 0; step < 3; ++step) {
              ferry::offload<add>(n, x, middle);
              std::vector<int>& all = unseen(y);
              for (std::size_t k = 0; k < all.size(); ++k)
                if (k / at_run_time(n) != 1)
                  all[k] += unseen(x)[k % n];
              REQUIRE(*std::ranges::find(all, step + 1) == step + 1);
            }
          }) == Moved{0, 0});
}

void freeing_ends_the_staging(std::size_t n) {
  struct Patch {
    std::vector<int> u;
    ferry::Staged<std::vector<int>> staged;
  };
  const std::vector<int> x(n, 1);
  std::vector<Patch> patches(3);
  for (Patch& patch : patches) {
    patch.u.resize(n);
    patch.staged = ferry::preload_mut(patch.u);
    ferry::offload<add>(n, x, patch.u);
  }
  unseen(patches).erase(patches.begin());
  unseen(patches[0].u) = std::vector<int>();
  std::vector<int> successor(n, 5); // It gets the freed memory, as a rule.
  ferry::offload<add>(n, x, successor);
  for (Patch& patch : patches)
    patch.staged.release();
  REQUIRE(all_equal(successor, 6) && all_equal(patches[1].u, 1));
}

void unmapping_leaves_the_results_in_the_file() {
  constexpr std::size_t n = 4096;
  const int file = memfd_create("results", 0);
  REQUIRE(ftruncate(file, n * sizeof(int)) == 0);
  auto* mapped = static_cast<int*>(mmap(nullptr, n * sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  const auto staged = ferry::preload_mut(std::span(mapped, n));
  ferry::offload<add>(n, std::vector<int>(n, 1), staged);
  munmap(&unseen(*mapped), n * sizeof(int));
  int first = 0;
  REQUIRE(pread(file, &first, sizeof first, 0) == sizeof first && first == 1);
}

void handles_restage_and_live_in_any_class() {
  struct Model {
    virtual ~Model() = default;
  };
  struct Heat : Model {
    ferry::Staged<std::vector<int>> staged;
  };
  const std::vector<int> x(2000, 1);
  std::vector<int> y(2000);
  auto heat = std::make_unique<Heat>();
  const auto gx = ferry::preload(x);
  REQUIRE(moved_by([&] {
            for (int phase = 0; phase < 3; ++phase) {
              heat->staged = ferry::preload_mut(y);
              ferry::offload<add>(y.size(), x, heat->staged);
            }
            heat.reset();
          }) == Moved{8000, 8000});
  REQUIRE(all_equal(y, 3));
}

void other_threads_and_children() {
  constexpr std::size_t n = 5000;
  std::vector<int> x(n, 1);
  std::vector<int> y(n);
  const auto gx = ferry::preload(x);
  auto gy = ferry::preload_mut(y);
  std::atomic<bool> is_done = false;
  int rounds = 0;
  std::jthread writer([&] {
    do
      unseen(y).back() = ++rounds;
    while (!is_done);
  });
  for (int step = 0; step < 50; ++step)
    ferry::offload<add>(n - 1, x, y);
  is_done = true;
  writer.join();
  gy.release();
  REQUIRE(y[0] == 50 && y[n - 2] == 50 && y.back() == rounds);

  if (fork() == 0)
    std::_Exit(++unseen(x)[n / 2]);
  int status = 0;
  wait(&status);
  REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 2);
}

} // namespace

int main() {
  for (const std::size_t n : {10, 5000, 5'000'000}) {
    reads_and_writes(n);
    freeing_ends_the_staging(n);
  }
  unmapping_leaves_the_results_in_the_file();
  correct_programs_move_nothing();
  handles_restage_and_live_in_any_class();
  other_threads_and_children();
}
