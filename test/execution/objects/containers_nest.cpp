// Kernels read and write the rows behind an array's elements. Each row keeps its own bounds.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <ferry/algorithm.hpp>

#include <array>
#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <variant>

namespace {

constexpr int n = 200;
using Rows = std::vector<std::vector<int>>;

/// Row `r` counts up from 0, and has `r % 7` elements.
Rows ragged_rows() {
  Rows rows;
  for (int r = 0; r < n; ++r)
    rows.push_back(counting<int>(r % 7));
  return rows;
}

void rows_are_read_and_written() {
  Rows rows = ragged_rows();
  std::vector<const int*> addresses;
  for (const std::vector<int>& row : rows)
    addresses.push_back(row.data());
  std::vector<int> sums(n);
  ferry::offload(n, [&](int r) {
    for (int& value : rows[r]) {
      sums[r] += value;
      value += r;
    }
  });
  for (int r = 0; r < n; ++r) {
    const int size = r % 7;
    REQUIRE(sums[r] == size * (size - 1) / 2 && std::ssize(rows[r]) == size && rows[r].data() == addresses[r]);
    for (int c = 0; c < size; ++c)
      REQUIRE(rows[r][c] == r + c);
  }
}

void three_levels() {
  std::vector<Rows> planes(9);
  for (int p = 0; p < 9; ++p)
    for (int r = 0; r < p; ++r)
      planes[p].emplace_back((p + r) % 4, 1);
  ferry::offload(ferry::Shape{9, 9}, [&](int p, int r) {
    if (r < std::ssize(planes[p]))
      for (int& value : planes[p][r])
        value += (10 * p) + r;
  });
  for (int p = 0; p < 9; ++p)
    for (int r = 0; r < p; ++r)
      REQUIRE(planes[p][r] == std::vector<int>((p + r) % 4, (10 * p) + r + 1));
}

void members_of_elements() {
  struct Town {
    std::string name;
    std::array<std::vector<int>, 2> roads;
    int people = 0, visitors = 0, vowels = 0;
  };
  std::vector<Town> towns(n);
  for (int t = 0; t < n; ++t) // Short names lie inside their strings, and long ones on the heap.
    towns[t] = {.name = std::string(t % 40, 'a') + "x", .roads = {{{(t + 1) % n}, {0, t / 2}}}, .people = t};
  ferry::offload(n, [&](int t) {
    for (const int other : towns[t].roads[t % 2])
      towns[t].visitors += towns[other].people;
    for (const char letter : towns[t].name)
      towns[t].vowels += letter == 'a' ? 1 : 0;
  });
  for (int t = 0; t < n; ++t)
    REQUIRE(towns[t].visitors == (t % 2 == 0 ? t + 1 : t / 2) && towns[t].vowels == t % 40);

  ferry::offload(n, [&](int t) { towns[t].name.back() = 'y'; });
  for (int t = 0; t < n; ++t)
    REQUIRE(towns[t].name == std::string(t % 40, 'a') + "y" && towns[t].people == t);
}

void each_row_has_its_bounds() {
  Rows rows(n, std::vector<int>(8));
  rows[77].resize(7); // Its capacity still has room for the eighth.
  const auto fill = [&] { ferry::offload(ferry::Shape{n, 8}, [&](int r, int c) { rows[r][c] = c; }); };
  require_error({"(77, 7)", "subscript 7 is out of bounds for 'rows[", "of size 7"}, fill);
  rows[77].resize(8);
  fill();
  REQUIRE(all_equal(rows, counting<int>(8)));

  std::vector<int> row_of = {3, 4};
  std::vector<int> column_of = {7, 8};
  std::vector<int> got(2);
  const auto gather = [&] { ferry::offload(2, [&](int i) { got[i] = rows[row_of[i]][column_of[i]]; }); };
  require_error({"out of bounds", "at index 1"}, gather);
  column_of[1] = -1;
  require_error({"out of bounds", "at index 1"}, gather);
  column_of[1] = 2;
  row_of[0] = n;
  require_error({"out of bounds", "at index 0"}, gather);
  row_of[0] = n - 1;
  gather();
  REQUIRE(got == std::vector{7, 2});
}

void add_to_cells(int** rows, int columns) {
  ferry::offload(ferry::Shape{n, columns}, [=](int r, int c) { rows[r][c] += (100 * r) + c; });
}

void require_additions(int* const* rows, int columns, int times) {
  for (int r = 0; r < n; ++r)
    for (int c = 0; c < columns; ++c)
      REQUIRE(rows[r][c] == times * ((100 * r) + c));
}

/// `rows` must lead to zeros.
void plain_pointers(std::vector<int*> rows, int columns) {
  const std::vector<int*> before = rows;
  add_to_cells(rows.data(), columns);
  require_additions(rows.data(), columns, 1);
  REQUIRE(rows == before);

  rows[150] = rows[20];
  require_error({"'rows[150]'", "overlaps", "'rows[20]'"}, [&] { add_to_cells(rows.data(), columns); });
  require_additions(before.data(), columns, 1);
  std::vector<int> last(n); // Rows that are only read may be the same.
  ferry::offload(n, [&](int r) { last[r] = rows[r][columns - 1]; });
  REQUIRE(last[150] == last[20] && last[151] == 15'100 + columns - 1);

  rows[150] = before[150];
  add_to_cells(rows.data(), columns);
  require_additions(rows.data(), columns, 2);
  require_error({"out of bounds"}, [&] { add_to_cells(rows.data(), columns + 1); });
  rows[150] = nullptr;
  require_error({"rows", "150"}, [&] { add_to_cells(rows.data(), columns); });
}

void rows_apart_and_in_one_block() {
  constexpr int columns = 6;
  std::vector<int*> rows(n);
  for (int*& row : rows)
    row = new int[columns]();
  plain_pointers(rows, columns);
  for (const int* row : rows)
    delete[] row;

  std::vector<int> block(std::size_t{n} * columns);
  for (std::size_t r = 0; r < n; ++r)
    rows[r] = &block[(n - 1 - r) * columns];
  plain_pointers(rows, columns);
}

void races_between_rows() {
  const Rows first(n, std::vector<int>(2, 1));
  Rows second = first;
  const auto shift = [](const Rows& from, Rows& to) {
    ferry::offload(n - 1, [&](int r) { to[r][0] = from[r + 1][0] + 1; });
  };
  shift(first, second);
  require_error({"race"}, [&] { shift(second, second); });
  for (int r = 0; r < n; ++r)
    REQUIRE(second[r] == std::vector{r < n - 1 ? 2 : 1, 1});
}

void rows_may_count_from_one() {
  constexpr int rows = 4;
  constexpr int columns = 5;
  std::vector<int> block((rows * columns) + 1);
  std::vector<int*> matrix(rows + 1);
  for (int r = 1; r <= rows; ++r)
    matrix[r] = &block[(r - 1L) * columns];
  for (const int first : {2, 1, 0})
    ferry::offload(ferry::Range{1, rows + 1}, [&](int r) {
      for (int c = first; c < std::min(first + columns, columns + 1); ++c)
        matrix[r][c] += 1;
    });
  REQUIRE(block[0] == 1 && block[1] == 2 && block[columns] == 3 && block.back() == 2);
}

/// The allocator keeps its own records in freed memory, so nothing may be copied back there.
void freed_rows_are_left_alone() {
  struct Slot {
    bool is_live;
    long* values;
  };
  std::vector<Slot> slots(4);
  for (Slot& slot : slots)
    slot = {.is_live = true, .values = new long[50]()};
  const auto count = [&] {
    ferry::offload(slots.size(), [&](std::size_t s) {
      for (int k = 0; slots[s].is_live && k < 50; ++k)
        ++slots[s].values[k];
    });
  };
  count();
  slots[1].is_live = false;
  long* const dead = slots[1].values;
  count();
  asm volatile("movq $7, %0" : "=m"(*dead)); // As a write by another owner would be, this is not guarded.
  REQUIRE(slots[3].values[0] == 2 && *dead == 7);
  delete[] dead;
  count();
  REQUIRE(slots[3].values[0] == 3);
  for (const Slot& slot : slots)
    if (slot.is_live)
      delete[] slot.values;
}

void optional_rows_come_and_go() {
  std::vector<std::optional<std::vector<long>>> rows(8);
  for (int step = 0; step < 200; ++step) {
    rows[(step * 5) % 8].reset();
    rows[(step * 3) % 8] = std::vector<long>(1 + (step % 4), step);
    ferry::offload(rows.size(), [&](std::size_t r) {
      if (auto& row = rows[r])
        ++row->back();
    });
    REQUIRE(rows[(step * 3) % 8].value_or(std::vector<long>(1)).back() == step + 1);
  }
}

void variants_hold_numbers_or_rows() {
  using Value = std::variant<long, double, int, std::vector<long>>;
  std::vector<Value> values(4, std::vector<long>{5, 6});
  values[0] = 7L;
  values[1] = 2.5;
  values[2] = 9; // The upper half of the old pointer stays.
  std::vector<long> squares(values.size());
  ferry::offload(values.size(), [&](std::size_t i) {
    const auto number_in = [](const auto& held) {
      if constexpr (requires { held.back(); })
        return held.back();
      else
        return static_cast<long>(held);
    };
    const long number = std::visit(number_in, values[i]);
    squares[i] = number * number;
  });
  REQUIRE(squares == std::vector<long>{49, 4, 81, 36});
}

void shared_objects_take_atomic_updates() {
  struct Spring {
    long *from, *to;
  };
  std::vector<std::unique_ptr<long>> forces(9);
  std::ranges::generate(forces, [] { return std::make_unique<long>(); });
  std::vector<Spring> springs;
  for (int k = 0; k + 1 < std::ssize(forces); ++k)
    springs.push_back({forces[k].get(), forces[k + 1].get()});
  ferry::offload(springs.size(), [&](long s) {
    std::atomic_ref(*springs[s].from) += s;
    std::atomic_ref(*springs[s].to) -= s;
  });
  REQUIRE(*forces[3] == 1 && *forces[8] == -7);
}

void string_literals() {
  const std::vector<const char*> words = {"one", "three", ""};
  std::vector<std::size_t> lengths(words.size());
  ferry::offload(words.size(), [&](std::size_t i) { lengths[i] = std::strlen(words[i]); });
  REQUIRE(lengths == std::vector<std::size_t>{3, 5, 0});
}

/// Past a vector's end lie the elements that it once had.
void stale_elements_do_not_count() {
  std::vector<int> numbers(2);
  std::vector<std::span<int>> rows(4, std::span(numbers).first(1));
  rows[1] = rows[3] = std::span(numbers).last(1);
  rows.resize(2);
  ferry::offload(2, [first = rows.data()](int r) { first[r][0] = r + 1; });
  REQUIRE(numbers == std::vector{1, 2});
}

void algorithms() {
  Rows rows = ragged_rows();
  const auto sum_of = [](const std::vector<int>& row) {
    long sum = 0;
    for (const int value : row)
      sum += value;
    return sum;
  };
  const std::uint64_t launches = ferry::stats().launches;
  std::for_each(ferry::par, rows.begin(), rows.end(), [](std::vector<int>& row) {
    for (int& value : row)
      value *= 2;
  });
  const long total = std::transform_reduce(ferry::par, rows.begin(), rows.end(), 0L, std::plus(), sum_of);
  REQUIRE(ferry::stats().launches >= launches + 2);
  long wanted = 0;
  for (const std::vector<int>& row : ragged_rows())
    wanted += 2 * sum_of(row);
  REQUIRE(total == wanted && rows[6][5] == 10);
}

} // namespace

int main() {
  rows_are_read_and_written();
  three_levels();
  members_of_elements();
  each_row_has_its_bounds();
  rows_apart_and_in_one_block();
  races_between_rows();
  rows_may_count_from_one();
  freed_rows_are_left_alone();
  optional_rows_come_and_go();
  variants_hold_numbers_or_rows();
  shared_objects_take_atomic_updates();
  string_literals();
  stale_elements_do_not_count();
  algorithms();
}
