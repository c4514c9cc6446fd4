// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

namespace {

constexpr int rows = 50;
constexpr int width = 24;

struct Record {
  int first[3]; // NOLINT(modernize-avoid-c-arrays)
  std::array<int, 3> second;
  int last;
};

void put(int* array, int at) { array[at] = 1; }

void a_member_array_bounds_its_pointers() {
  std::vector<Record> records(rows);
  const std::vector<int> at(rows, at_run_time(3));
  require_error({"would fail"}, [&] { ferry::offload(rows, [&](int i) { put(records[i].first, 3); }); });
  require_error({"would fail"}, [&] { ferry::offload(rows, [&](int i) { put(records[i].second.data(), -1); }); });
  require_error({"out of bounds"}, [&] { ferry::offload(rows, [&](int i) { put(records[i].first, at[i]); }); });
  require_error({"out of bounds"}, [&] {
    ferry::offload(rows, [&](int i) {
      Record local{};
      put(i % 2 == 0 ? local.first : local.second.data(), at[i]);
      records[i] = local;
    });
  });
  REQUIRE(std::ranges::all_of(records, [](const Record& record) { return record.last == 0 && record.second[0] == 0; }));
  ferry::offload(rows, [&](int i) { put(records[i].second.data(), at[i] - 1); });
  REQUIRE(records.back().second[2] == 1);
}

void null_is_out_of_bounds() {
  std::vector<int> y(rows);
  const std::vector<int> x = counting<int>(rows);
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference)
  require_error({"index 7"}, [&] { ferry::offload(rows, [&](int i) { *(x[i] != 7 ? &y[i] : nullptr) = 1; }); });
  ferry::offload(rows, [&](int i) {
    if (int* target = x[i] != 7 ? &y[i] : nullptr)
      *target = 2;
  });
  REQUIRE(y[6] == 2 && y[7] == 0);
}

std::vector<int> scrambled(int count, int limit) {
  std::vector<int> values(count);
  for (int k = 0; k < count; ++k)
    values[k] = (k * 7919) % 1009 % limit;
  return values;
}

/// `work(row, count)` on each index's own row must do what it does on the host.
void on_own_row(const auto& work) {
  const std::vector<int> counts = scrambled(rows, width);
  std::vector<int> y = scrambled(rows * width, 40);
  std::vector<int> wanted = y;
  const int pitch = at_run_time(width);
  for (int i = 0; i < rows; ++i)
    work(std::span(wanted).subspan(std::size_t{width} * i, width), counts[i]);
  ferry::offload(rows, [&](std::size_t i) { work(std::span(y).subspan(i * pitch, pitch), counts[i]); });
  REQUIRE(y == wanted);
}

void on_own_element(const auto& work) {
  const std::vector<int> counts = scrambled(rows, width);
  std::vector<std::array<int, width>> w(rows);
  for (int i = 0; i < rows; ++i)
    std::ranges::copy(scrambled(width, i + 2), w[i].begin());
  auto wanted = w;
  for (int i = 0; i < rows; ++i)
    work(wanted[i], counts[i]);
  ferry::offload(rows, [&](int i) { work(w[i], counts[i]); });
  REQUIRE(w == wanted);
}

void on_own_part(const auto& work) {
  on_own_row(work);
  on_own_element(work);
}

void algorithms_stay_in_an_own_part() {
  on_own_part([](auto&& row, int) { *std::max_element(row.begin(), row.end()) = -1; });
  on_own_part([](auto&& row, int) { std::sort(row.begin(), row.end()); });
  on_own_part([](auto&& row, int count) { std::rotate(row.begin(), row.begin() + count, row.end()); });
  on_own_part([](auto&& row, int count) {
    if (const auto found = std::find(row.begin(), row.end(), count); found != row.end())
      *found = -1;
  });
  on_own_part([](auto&& row, int count) {
    std::fill_n(row.begin(), count, 5);
    std::copy_n(row.end() - (count / 2), count / 2, row.begin());
  });
  on_own_part([](auto&& row, int count) { std::ranges::fill(std::span<int>(row).first(count), 5); });
  on_own_part([](auto&& row, int count) { row[count] += 1; });
  on_own_row([](std::span<int> row, int count) {
    *std::ranges::min_element(count % 2 == 0 ? row.first(width / 2) : row.first(width)) = -1;
  });

  const std::vector<int> counts = scrambled(rows, 2 * width);
  std::vector<int> y(std::size_t{rows} * width);
  const int pitch = at_run_time(width);
  ferry::offload(rows, [&](int i) {
    for (int j = 0; j < std::min(counts[i], pitch); ++j)
      y[(i * pitch) + j] = 1;
  });
  REQUIRE(std::reduce(y.begin(), y.end()) ==
          std::accumulate(counts.begin(), counts.end(), 0, [](int sum, int c) { return sum + std::min(c, width); }));
}

void parts_that_overlap_or_are_left_throw() {
  std::vector<int> y(std::size_t{rows} * width);
  const std::vector<int> at(rows, at_run_time(width));
  const int pitch = at_run_time(width - 1);
  const int length = at_run_time(width);
  require_error({"has a race"}, [&] {
    ferry::offload(rows,
                   [&](std::size_t i) { *std::ranges::max_element(std::span(y).subspan(i * pitch, length)) = 1; });
  });
  require_error({"out of bounds"}, [&] {
    ferry::offload(rows - 1, [&](std::size_t i) { put(std::span(y).subspan(i * length, length).data(), at[i]); });
  });
  REQUIRE(all_equal(y, 0));
}

void distances_are_those_on_the_host() {
  const std::vector<int> all = counting<int>(1000);
  const std::span<const int> low = std::span(all).first(300);
  const std::span<const int> high = std::span(all).subspan(300);
  const int& element = all[301];
  std::vector<long> out(4);
  ferry::offload(1, [&](int) {
    out[0] = (high.data() - low.data()) + low[0] + high[0];
    out[1] = low.data() + low.size() == high.data();
    out[2] = &element - low.data();
    out[3] = (low[1] == 1 ? &high[5] : &low[5]) - low.data();
  });
  REQUIRE(out == std::vector<long>{600, 1, 301, 305});
}

} // namespace

int main() {
  a_member_array_bounds_its_pointers();
  null_is_out_of_bounds();
  algorithms_stay_in_an_own_part();
  parts_that_overlap_or_are_left_throw();
  distances_are_those_on_the_host();
}
