// The algorithms that are timed, and their inputs. Each side runs one on data that is already in its memory.
#pragma once

#include <cstdint>
#include <cstring>
#include <random>
#include <span>
#include <vector>

namespace algorithms {

enum class Algorithm : std::uint8_t {
  sort_integers,
  sort_floats,
  sort_longs,
  sort_by_key,
  sort_by_comparison,
  copy_if,
  reduce_by_key,
  inclusive_scan,
  exclusive_scan,
};

struct Size {
  std::size_t n;
  int repetitions;
};

struct Outcome {
  double microseconds; ///< For each repetition. A sort's includes a copy of its input.
  std::uint64_t checksum;
};

Outcome run_with_ferry(Algorithm algorithm, Size size);
Outcome run_with_cub(Algorithm algorithm, Size size);
/// Uses the standard library's parallel algorithms.
Outcome run_with_library(Algorithm algorithm, Size size);

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

struct IsOdd {
  ANYWHERE bool operator()(std::uint32_t x) const { return x % 2 != 0; }
};

/// A comparison that no library can turn into a radix sort.
struct ByHighBits {
  ANYWHERE bool operator()(std::uint32_t a, std::uint32_t b) const { return a / 2 < b / 2; }
};

/// Uniform over the type's range, or for a floating-point type over the whole numbers within a million of 0.
template <class T> std::vector<T> random_numbers(std::size_t n) {
  std::mt19937_64 random(n);
  std::vector<T> numbers(n);
  for (T& number : numbers)
    number = std::is_integral_v<T> ? static_cast<T>(random()) : static_cast<T>(random() % 2'000'000) - 1'000'000;
  return numbers;
}

/// The runs have 16 keys on average.
inline std::vector<std::uint32_t> keys_in_runs(std::size_t n) {
  std::vector<std::uint32_t> keys = random_numbers<std::uint32_t>(n);
  std::uint32_t run = 0;
  for (std::uint32_t& key : keys)
    key = run += key % 16 == 0 ? 1 : 0;
  return keys;
}

template <class T> std::uint64_t checksum(const std::vector<T>& values, std::size_t count) {
  std::uint64_t sum = count;
  for (const T& value : std::span(values).first(count)) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    sum = (sum * 1'000'003) + bits;
  }
  return sum;
}

} // namespace algorithms
