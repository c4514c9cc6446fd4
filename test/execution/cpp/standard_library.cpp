// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
// RUN: %build -O0 -g %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>
#include <tuple>
#include <variant>

namespace {

/// The device computes what the host does.
void agree(const auto& function, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  std::vector<long> results(200);
  ferry::offload(results.size(), [&](int i) { results[i] = static_cast<long>(function(i)); });
  for (int i = 0; i < 200; ++i)
    report_unless(results[i] == static_cast<long>(function(i)), std::to_string(i).c_str(), file, line);
}

std::array<int, 40> scrambled(int seed) {
  std::array<int, 40> values{};
  std::ranges::generate(values, [&] { return seed = ((seed * 73) + 41) % 101; });
  return values;
}

bool descending(int a, int b) { return a > b; }

constexpr std::array<int, 6> primes = {2, 3, 5, 7, 11, 13};
constexpr std::array<const char*, 3> words = {"one", "three", "eleven"};

void algorithms() {
  agree([](int i) {
    auto values = scrambled(i);
    std::sort(values.begin(), values.end(), descending); // NOLINT(modernize-use-ranges): with a plain function.
    return values[i % 40] + (values.front() * 1000);
  });
  agree([](int i) {
    auto values = scrambled(i);
    std::ranges::nth_element(values, values.begin() + 20);
    return values[20];
  });
  agree([](int i) {
    auto values = scrambled(i);
    std::ranges::rotate(values, values.begin() + (i % 40));
    std::ranges::reverse(values);
    std::partial_sum(values.begin(), values.end(), values.begin());
    return std::inner_product(primes.begin(), primes.end(), values.begin(), 0L) + *std::ranges::max_element(values) +
           std::gcd(i, 60);
  });
  const std::vector<int> sorted = counting<int>(500);
  agree([&](int i) {
    return (std::ranges::lower_bound(sorted, 2 * i) - sorted.begin()) +
           std::accumulate(sorted.rbegin(), sorted.rbegin() + i, 0) +
           std::ranges::count_if(sorted, [&](int v) { return v < i; }) + std::min({i, sorted[9], 30});
  });
  agree([](int i) {
    long sum = 0;
    for (const int k : std::ranges::iota_view(0, i))
      sum += k;
    return sum;
  });
}

void numerics() {
  agree([](int i) {
    std::minstd_rand engine(i + 1);
    return 1000 * std::normal_distribution<double>()(engine);
  });
  agree([](int i) {
    return 1e6 * (std::cyl_bessel_j(1.0, 0.1 * i) + std::legendre(3, 0.001 * i) + std::lerp(1.0, 2.0, 0.37 * i) +
                  std::hypot(1.0, 2.0, 1.0 * i));
  });
}

void vocabulary_types() {
  const std::vector<std::variant<int, double>> mixed = {1, 2.5, 3};
  const std::optional<int> maybe = 5;
  agree([&](int i) { return std::visit([](auto v) { return 2.0 * v; }, mixed[i % 3]) + maybe.value_or(0); });
  agree([&](int i) { return std::visit([](auto a, auto b) { return 4.0 * a * b; }, mixed[i % 3], mixed[i % 2]); });
  agree([](int i) {
    const std::optional<std::tuple<int, char>> found = i % 2 == 0 ? std::optional(std::tuple(i, 'x')) : std::nullopt;
    return found ? std::apply(std::plus<>(), *found) : -1;
  });
}

void bits_and_bytes() {
  agree([](int i) {
    const auto word = static_cast<unsigned>(i) * 2654435761U;
    return std::popcount(word) + std::countl_zero(word) + std::rotl(word, i) +
           std::bit_cast<unsigned>(static_cast<float>(i));
  });
  agree([](int i) {
    std::array<char, 16> text{};
    const char* word = words[i % 3];
    std::memset(text.data(), '-', i % 5);
    std::memcpy(text.data() + (i % 5), word, std::strlen(word));
    std::memmove(text.data() + 1, text.data(), 12);
    return (std::strlen(text.data()) * 100) + (std::memcmp(text.data(), "---", 3) == 0 ? 10 : 0) +
           (std::strcmp(word, "three") == 0 ? 1 : 0);
  });
  agree([](int i) {
    return ((static_cast<__int128>(i) << 80) / (i + 3) >> 60) + std::div(i, 7).rem + std::abs(i - 100);
  });
}

struct Node {
  int value, left, right;
};

int total(const std::vector<Node>& tree, int at) {
  return at < 0 ? 0 : tree[at].value + total(tree, tree[at].left) + total(tree, tree[at].right);
}

bool is_odd(int k);
bool is_even(int k) { return k == 0 || is_odd(k - 1); }
bool is_odd(int k) { return k != 0 && is_even(k - 1); }

void tally(std::span<const int> values, int& sum) {
  if (values.size() == 1) {
    sum += values.front();
    return;
  }
  tally(values.first(values.size() / 2), sum);
  tally(values.subspan(values.size() / 2), sum);
}

void recursion() {
  std::vector<Node> tree(255);
  for (int k = 0; k < 255; ++k)
    tree[k] = {.value = k, .left = k < 127 ? (2 * k) + 1 : -1, .right = k < 127 ? (2 * k) + 2 : -1};
  agree([&](int i) { return total(tree, i) + (is_even(i % 50) ? 1 : 0); });
  const std::vector<int> values = counting<int>(300);
  agree([&](int i) {
    const auto fibonacci = [&](const auto& self, int k) -> int {
      return k < 2 ? values[k] : self(self, k - 1) + self(self, k - 2);
    };
    int sum = fibonacci(fibonacci, i % 12);
    tally(std::span(values).first(i + 1), sum);
    tally(scrambled(i), sum);
    return sum;
  });
}

} // namespace

int main() {
  algorithms();
  numerics();
  vocabulary_types();
  bits_and_bytes();
  recursion();
}
