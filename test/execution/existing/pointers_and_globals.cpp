// A raw pointer's array is the block or the variable that its accesses fall in.
// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <sys/mman.h>

#include <memory>
#include <optional>
#include <valarray>

// NOLINTBEGIN(modernize-avoid-c-arrays, cppcoreguidelines-no-malloc, cppcoreguidelines-avoid-non-const-global-variables)
namespace {

constexpr int n = 1000;
double table[n];
double factor = 2;

struct Mesh {
  int cells;
  double* volume;
  const Mesh* coarser;
  static inline int passes = 0;
};

[[ferry::kernel]] void scale(int i, const double* __restrict from, double* __restrict to) { to[i] = factor * from[i]; }

void kinds_of_pointer() {
  const auto owned = std::make_unique<double[]>(n);
  const std::shared_ptr<double[]> shared = std::make_shared<double[]>(n, 3);
  const std::string text(n, 'a');
  const std::valarray<double> values(5, n);
  std::vector<double> storage(n, 7);
  const std::optional<std::vector<double>> perhaps(std::in_place, n, 11);
  const auto first = storage.cbegin();
  ferry::offload(n, [&](int i) { owned[i] = shared[i] + (text[i] - 'a') + values[i] + first[i] + (*perhaps)[i]; });
  REQUIRE(owned[0] == 26 && owned[n - 1] == 26);

  ferry::offload<scale>(n, owned.get(), table);
  factor = 3;
  ferry::offload(n, [](int i) { table[i] += factor, ++Mesh::passes; });
  REQUIRE(table[5] == 55 && Mesh::passes == n);

  auto* rows = reinterpret_cast<double (*)[4]>(storage.data());
  const Mesh coarse{.cells = n / 4, .volume = owned.get(), .coarser = nullptr};
  const Mesh fine{.cells = n, .volume = nullptr, .coarser = &coarse};
  const Mesh* mesh = at_run_time(&fine);
  ferry::offload(n / 4,
                 [=](int r) { rows[r][3] = mesh->volume != nullptr ? mesh->volume[r] : mesh->coarser->volume[r]; });
  REQUIRE(storage[3] == 26 && storage[4] == 7);
  require_error({"null"}, [&] { ferry::offload(n, [=](int i) { table[i] = mesh->volume[i]; }); });
}

void pointers_into_one_block() {
  auto* block = static_cast<double*>(std::calloc(3L * n, sizeof(double)));
  double* one_based = block - 1;
  double* end = block + (3L * n);
  REQUIRE(moved_by([&] { ferry::offload(ferry::Range{1, n + 1}, [=](int i) { one_based[i] = i; }); }) ==
          Moved{0, n * sizeof(double)});
  ferry::offload(n, [=](int i) { end[-1 - i] = block[i]; });
  ferry::offload<scale>(n, block, block + n);
  REQUIRE(block[n] == 3 && end[-2] == 2);

  require_error({"has a race"}, [&] { ferry::offload<scale>(n, block, block + 1); });
  require_error({"'block + n'", "out of bounds"}, [&] { ferry::offload<scale>((2 * n) + 1, block + n, block + n); });
  std::free(block);
}

/// A subscript from data stays within a block, a global or a local array, even where other memory follows.
void extents_are_known() {
  double local[n] = {};
  std::vector<double> heap(n);
  std::vector<int> at = {0, n};
  std::vector<double> y(2);
  for (const double* array : {&local[0], &table[0], heap.data()})
    require_error({"at index 1", "at byte 8000 of an array of 8000 bytes"},
                  [&] { ferry::offload(2, [&](int i) { y[i] = array[at[i]]; }); });
}

void memory_of_others() {
  auto* mapped =
      static_cast<double*>(mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::vector<int> at = {10, 19};
  std::vector<double> y(2);
  mapped[19] = 4;
  REQUIRE(moved_by([&] { ferry::offload(2, [&](int i) { y[i] = mapped[at[i]]; }); }).in ==
          (10 * sizeof(double)) + (2 * sizeof(int)));
  REQUIRE(y[1] == 4);
  require_error({"'mapped'", "std::span"},
                [&] { ferry::offload(2, [&](int i) { y[i] = mapped[static_cast<long>(y[i])]; }); });
}

void blank_scratch_stays_out() {
  const int size = at_run_time(100'000);
  std::vector<int> y(size, 1);
  const Moved moved = moved_by([&] {
    for (int step = 0; step < 5; ++step) {
      ferry::offload(size, [&](int i) { ++y[i]; });
      int* scratch = static_cast<int*>(std::malloc(size * sizeof(int)));
      for (const int parity : {0, 1})
        ferry::offload(size / 2, [&](int i) { scratch[(2 * i) + parity] = y[(2 * i) + parity]; });
      ferry::offload(size, [&](int i) { y[i] += scratch[size - 1 - i]; });
      std::free(scratch);
    }
  });
  REQUIRE(all_equal(y, 94) && moved == Moved{size * sizeof(int), size * sizeof(int)});
}

void errors_are_printed() {
  require_error({"at index 3", "exit(4)"}, [] {
    ferry::offload(at_run_time(5), [](int i) {
      if (table[i] > 0 && i == 3) {
        std::fprintf(stderr, "cell %d is negative\n", i);
        std::exit(4);
      }
    });
  });
}

} // namespace
// NOLINTEND(modernize-avoid-c-arrays, cppcoreguidelines-no-malloc, cppcoreguidelines-avoid-non-const-global-variables)

int main() {
  kinds_of_pointer();
  pointers_into_one_block();
  extents_are_known();
  memory_of_others();
  blank_scratch_stays_out();
  errors_are_printed();
}
