// RUN: %build %s -Wno-deprecated-declarations -o %t && %run %t
// RUN: %if libc++ && !stand-in %{ %build %s -stdlib=libc++ %{this-device} -o %t.libcxx && %run %t.libcxx %}
#include "algorithms.hpp"

#include <cstring>

namespace {

using ferry::par;
using Small = Record<4>;
using Large = Record<92>;

template <class T> bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

void sorts_alike(auto values, auto less) {
  auto wanted = values;
  // Given `less` itself, libc++ would take its radix sort, which reorders the two zeros.
  std::stable_sort(wanted.begin(), wanted.end(), [&](const auto& a, const auto& b) { return less(a, b); });
  std::stable_sort(par, values.begin(), values.end(), less);
  REQUIRE(same_bits(values, wanted));
}

void numbers(int n) {
  sorts_alike(random_values(n, UINT64_MAX, [](std::uint64_t bits) { return static_cast<std::int8_t>(bits); }),
              std::less<>());
  // The two zeros are equal, and so must keep their order.
  static constexpr std::array<double, 6> special = {0.0, -0.0, HUGE_VAL, -HUGE_VAL, 5e-324, -5e-324};
  const std::vector<double> reals = random_values(
      n, 2000, [](std::uint64_t k) { return k < 600 ? special[k % 6] : (static_cast<double>(k) - 1300) / 7; });
  sorts_alike(reals, std::less<>());
  if (or_if_emulated(true, n < 100))
    sorts_alike(reals, std::greater<>());
}

void keys_with_values(int n) {
  std::vector<int> keys = random_ints(n, n % 2 == 0 ? 100 : INT32_MAX);
  std::vector<int> positions = counting<int>(n);
  std::vector<int> wanted = positions;
  std::stable_sort(wanted.begin(), wanted.end(), [&](int a, int b) { return keys[a] > keys[b]; });
  const std::vector<int> before = keys;
  ferry::sort_by_key(keys, positions, std::greater<>());
  REQUIRE(positions == wanted);
  for (int k = 0; k < n; ++k)
    REQUIRE(keys[k] == before[wanted[k]]);
}

void records(int n) {
  const std::vector<Small> values = random_records<Small>(n, (n / 4) + 1);
  sorts_alike(values, std::less<>());
  std::vector<Small> sorted = values;
  std::stable_sort(sorted.begin(), sorted.end());

  std::vector<Small> got = values;
  std::nth_element(par, got.begin(), got.begin() + (n / 2), got.end());
  REQUIRE(n == 0 || got[n / 2].key == sorted[n / 2].key);
  got.erase(got.begin() + (n / 3), got.end());
  REQUIRE(std::partial_sort_copy(par, values.begin(), values.end(), got.begin(), got.end()) == got.end());
  REQUIRE(std::equal(got.begin(), got.end(), sorted.begin()));

  got = values;
  const auto middle = got.begin() + (n / 3);
  std::stable_sort(got.begin(), middle);
  std::stable_sort(middle, got.end());
  std::vector<Small> merged = values;
  REQUIRE(std::merge(par, got.begin(), middle, middle, got.end(), merged.begin()) == merged.end());
  REQUIRE(merged == sorted);
}

/// Large elements are sorted by their positions, and what is not contiguous in a copy.
void large_keys_backwards(int n) {
  std::vector<Large> keys = random_records<Large>(std::min(n, 70'000), 50);
  std::vector<Large> wanted = keys;
  std::stable_sort(wanted.rbegin(), wanted.rend());
  std::vector<int> serials = counting<int>(keys.size());
  const auto backwards = [](auto& all) { return std::ranges::subrange(all.rbegin(), all.rend()); };
  ferry::sort_by_key(backwards(keys), backwards(serials));
  REQUIRE(keys == wanted);
  for (std::size_t k = 0; k < keys.size(); ++k)
    REQUIRE(serials[k] == keys[k].serial);
}

/// Gives any answer for some pairs, and looks into a table, so that a call with anything but two elements would fault.
struct Erratic {
  bool operator()(unsigned a, unsigned b) const {
    return ((a * 2654435761U) ^ (b * 40503U)) % 1000 < errors ? a % 2 == 0 : ranks[a] <= ranks[b];
  }
  std::span<const int> ranks;
  unsigned errors;
};

void a_bad_comparison_loses_nothing(int n) {
  const std::vector<int> ranks = random_ints(n, 1000);
  for (const unsigned errors : {0, 1, 500}) {
    std::vector<unsigned> order = counting<unsigned>(n);
    std::sort(par, order.begin(), order.end(), Erratic{ranks, errors});
    REQUIRE(errors > 0 ||
            std::is_sorted(order.begin(), order.end(), [&](int a, int b) { return ranks[a] < ranks[b]; }));
    std::sort(order.begin(), order.end());
    REQUIRE(order == counting<unsigned>(n));
  }
}

void mistakes() {
  std::vector<int> keys(100);
  std::vector<int> values(99);
  require_error({place(0), "100 keys, but 99 values"}, [&] { ferry::sort_by_key(keys, values); });
  require_error({place(0), "overlap"}, [&] { ferry::sort_by_key(keys, keys); });

  std::vector<Small> unsorted = random_records<Small>(or_if_emulated(300'000, 9000), 1000);
  std::vector<Small> merged = unsorted;
  const auto middle = unsorted.begin() + (std::ssize(unsorted) / 2);
  const auto merge_into = [&](auto output) {
    std::merge(par, unsorted.begin(), middle, middle, unsorted.end(), output);
  };
  require_error({"not sorted"}, [&] { merge_into(merged.begin()); });
  require_error({"overlaps an input"}, [&] { merge_into(unsorted.begin()); });
}

} // namespace

int main() {
  for_lengths(numbers);
  for_lengths(keys_with_values);
  for_lengths(records);
  for_lengths(large_keys_backwards);
  for_lengths(a_bad_comparison_loses_nothing);
  mistakes();
}
