// RUN: %build %s -Wno-deprecated-declarations -o %t && %run %t
// RUN: %if libc++ && !stand-in %{ %build %s -stdlib=libc++ %{this-device} -o %t.libcxx && %run %t.libcxx %}
#include "algorithms.hpp"

#include <ranges>

namespace {

using ferry::par;
using Small = Record<4>;
using Large = Record<92>;

/// Runs `call(policy..., a copy of values)` with Ferry and on the host. It returns where its results end in the copy.
void changes_alike(const auto& values, const auto& call) {
  auto got = values;
  auto wanted = values;
  const auto count = call(wanted) - wanted.begin();
  REQUIRE(call(got, par) - got.begin() == count);
  REQUIRE(std::equal(got.begin(), got.begin() + count, wanted.begin()));
}

// The arguments that follow the algorithm's name may use `out`, which starts as a copy of `values`.
#define WRITES_ALIKE(values, name, ...)                                                                                \
  changes_alike(values, [&](auto& out, auto... policy) { return std::name(policy..., __VA_ARGS__); })
#define GIVES_ALIKE(name, ...) REQUIRE(std::name(par, __VA_ARGS__) == std::name(__VA_ARGS__))
#define ALL(values) (values).begin(), (values).end()

constexpr auto is_even = [](const auto& record) { return record.key % 2 == 0; };
constexpr auto triple = [](int x) { return 3L * x; };

void elementwise(int n) {
  const std::vector<int> x = random_ints(n, 1000);
  WRITES_ALIKE(x, transform, ALL(x), out.begin(), triple);
  WRITES_ALIKE(x, transform, ALL(out), x.rbegin(), out.begin(), std::minus<>());
  WRITES_ALIKE(x, copy, x.rbegin(), x.rend(), out.begin());
  // A negative count copies nothing. The host is not asked about that, since libc++ crashes on it.
  changes_alike(x, [&](auto& out, auto... policy) {
    return std::copy_n(policy..., x.rbegin(), sizeof...(policy) != 0 ? n - 5 : std::max(n - 5, 0), out.begin());
  });
  WRITES_ALIKE(x, fill_n, out.begin(), n / 2, 7);
  WRITES_ALIKE(x, for_each_n, out.begin(), n, [](int& value) { value *= 2; });
  WRITES_ALIKE(x, adjacent_difference, ALL(x), out.begin());
  changes_alike(x, [](auto& out, auto... policy) { return std::reverse(policy..., ALL(out)), out.end(); });
}

void reductions(int n) {
  const std::vector<int> x = random_ints(n, (n / 3) + 1);
  std::vector<int> sorted = x;
  std::sort(ALL(sorted));
  GIVES_ALIKE(reduce, ALL(x), 5L);
  GIVES_ALIKE(transform_reduce, ALL(x), 1L, std::bit_xor<>(), triple);
  GIVES_ALIKE(transform_reduce, ALL(x), x.begin(), 0U, std::plus<>(), [](unsigned a, unsigned b) { return a * b; });
  GIVES_ALIKE(count, ALL(x), 1);
  GIVES_ALIKE(find, ALL(x), 1);
  for (const int limit : {-n, 0, n}) {
    const auto is_above = [limit](int value) { return value > limit; };
    GIVES_ALIKE(all_of, ALL(x), is_above);
    GIVES_ALIKE(any_of, ALL(x), is_above);
    GIVES_ALIKE(none_of, ALL(x), is_above);
  }
  for (const std::vector<int>* other : {&x, &std::as_const(sorted)}) {
    GIVES_ALIKE(equal, ALL(x), ALL(*other));
    GIVES_ALIKE(is_sorted, ALL(*other));
  }

  const auto small = random_records<Small>(n, 10);
  const auto large = random_records<Large>(std::min(n, 70'000), 10);
  GIVES_ALIKE(minmax_element, ALL(small));
  GIVES_ALIKE(max_element, ALL(small));
  GIVES_ALIKE(min_element, ALL(large));
}

/// Composes two functions `key * x + serial`, which does not commute.
constexpr auto then = [](const Small& a, const Small& b) {
  const auto wrapped = [](long number) { return static_cast<int>(number); };
  return Small(wrapped(1L * a.key * b.key), wrapped((1L * a.serial * b.key) + b.serial));
};

void scans(int n) {
  const std::vector<int> x = random_ints(n, 1000);
  WRITES_ALIKE(x, inclusive_scan, ALL(out), out.begin());
  WRITES_ALIKE(x, exclusive_scan, ALL(out), out.begin(), 9);
  const auto odd = [](const Small& record) { return Small(record.key | 1, record.serial); };
  const auto steps = random_records<Small>(n, 1000);
  WRITES_ALIKE(steps, transform_inclusive_scan, ALL(steps), out.begin(), then, odd);
  WRITES_ALIKE(steps, transform_inclusive_scan, ALL(steps), out.begin(), then, odd, Small(3, 4));
  WRITES_ALIKE(steps, transform_exclusive_scan, ALL(steps), out.begin(), Small(3, 4), then, odd);
}

void selections(int n) {
  std::vector<Small> small = random_records<Small>(n, 3);
  const auto large = random_records<Large>(std::min(n, 70'000), 3);
  WRITES_ALIKE(small, copy_if, ALL(small), out.begin(), is_even);
  WRITES_ALIKE(small, remove_if, ALL(out), is_even);
  WRITES_ALIKE(small, unique, ALL(out), [](const Small& a, const Small& b) { return a.key == b.key; });
  changes_alike(large, [](auto& out, auto... policy) {
    const auto end = std::stable_partition(policy..., ALL(out), is_even);
    REQUIRE(end == std::partition_point(ALL(out), is_even));
    return out.end();
  });
}

void runs_of_keys(int n) {
  const auto steps = random_values(n, 1000, [](std::uint64_t k) { return Small(static_cast<int>(k) | 1, 1); });
  for (const int spacing : {1, 9, 5000}) {
    const auto keys = random_values(n, spacing, [key = 0](std::uint64_t k) mutable { return key += k == 0 ? 1 : 0; });
    std::vector<int> wanted_heads;
    std::vector<Small> wanted;
    for (int k = 0; k < n; ++k)
      if (k == 0 || keys[k] != keys[k - 1]) {
        wanted_heads.push_back(keys[k]);
        wanted.push_back(steps[k]);
      } else {
        wanted.back() = then(wanted.back(), steps[k]);
      }
    std::vector<int> heads(wanted.size());
    std::vector<Small> sums(wanted.size(), Small(0, 0));
    REQUIRE(ferry::reduce_by_key(keys, steps, heads, sums, then) == wanted.size());
    REQUIRE(heads == wanted_heads && sums == wanted);
    if (n == 1281 && spacing == 1)
      require_error({place(1), "1281 runs", "room for 1280"},
                    [&] { ferry::reduce_by_key(keys, steps, heads, std::span(sums).first(1280), then); });
  }
}

void sums_by_key_take_a_wider_output() {
  const std::vector<std::uint8_t> bytes(1000, 200);
  std::vector<std::uint8_t> heads(1);
  std::vector<long> sums(1);
  REQUIRE(ferry::reduce_by_key(bytes, bytes, heads, sums) == 1 && sums[0] == 200'000);
}

void huge_ranges() {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 12'345;
  const auto all = std::views::iota(std::int64_t{0}, size);
  const auto endless = std::views::iota(std::int64_t{0}, std::int64_t{1} << 60);
  const auto is_rare = [](std::int64_t i) { return i % (1 << 30) == 100; };
  REQUIRE(*std::find_if(par, ALL(endless), is_rare) == 100);
  REQUIRE(std::count_if(par, ALL(all), is_rare) == 5);
  if (!ferry::Device::current().is_gpu()) // The CPU device would need a byte for each element.
    return;
  std::vector<std::int64_t> rare(5);
  REQUIRE(std::copy_if(par, ALL(all), rare.begin(), is_rare) == rare.end() && rare.back() == size - 12'245);
}

void mistakes() {
  const std::vector<int> x = counting<int>(1000);
  std::vector<int> y(1000);
  std::vector<int> cramped(999);
  require_error({place(0), "'cramped'"}, [&] { std::transform(par, ALL(x), cramped.begin(), triple); });
  require_error({place(0), "'output'"}, [&] { std::inclusive_scan(par, ALL(x), cramped.begin()); });
  require_error({place(0), "overlaps"}, [&] { std::inclusive_scan(par, y.begin(), y.end() - 1, y.begin() + 1); });
  require_error({place(0), "overlaps"}, [&] { std::adjacent_difference(par, ALL(y), y.begin()); });
  require_error({place(0), "race"}, [&] { std::copy(par, y.crbegin(), y.crend(), y.begin()); });
  const auto compare_with_less = [&] { static_cast<void>(std::equal(par, ALL(y), cramped.begin())); };
  require_error({place(-1) + " kernel", "out of bounds"}, compare_with_less);
  require_error({place(0), "ends before"}, [&] { std::fill(par, y.end(), y.begin(), 1); });

  std::vector<Small> records = random_records<Small>(1000, 2);
  const auto evens = std::count_if(ALL(records), is_even);
  std::vector<Small> exact(evens, Small(1, 1));
  std::vector<Small> tight(evens - 1, Small(1, 1));
  const auto copy_evens = [&](int from, auto output) {
    return std::copy_if(par, records.begin() + from, records.end(), output, is_even);
  };
  REQUIRE(copy_evens(0, exact.begin()) == exact.end());
  require_error({"'output'", "out of bounds"}, [&] { copy_evens(0, tight.begin()); });
  require_error({"overlaps"}, [&] { copy_evens(100, records.begin()); });
  REQUIRE(copy_evens(400, records.begin()) < records.begin() + 400);
}

} // namespace

int main() {
  for_lengths(elementwise);
  for_lengths(reductions);
  for_lengths(scans);
  for_lengths(selections);
  for_lengths(runs_of_keys);
  sums_by_key_take_a_wider_output();
  if (or_if_emulated(true, false))
    huge_ranges();
  mistakes();
}
