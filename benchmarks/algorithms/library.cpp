#include <algorithm>
#include <execution>

#include "algorithms/programs.hpp"

namespace algorithms {
namespace {

using Words = std::vector<std::uint32_t>;

struct WithLibrary {
  static constexpr std::execution::parallel_policy policy{};
  static void wait() {}

  static void sort_by_key(Words& keys, Words& values) {
    using Pair = std::pair<std::uint32_t, std::uint32_t>;
    static std::vector<Pair> pairs;
    pairs.resize(keys.size());
    std::transform(policy, keys.begin(), keys.end(), values.begin(), pairs.begin(),
                   [](std::uint32_t key, std::uint32_t value) { return Pair(key, value); });
    std::stable_sort(policy, pairs.begin(), pairs.end(), [](Pair a, Pair b) { return a.first < b.first; });
    std::transform(policy, pairs.begin(), pairs.end(), keys.begin(), [](Pair pair) { return pair.first; });
    std::transform(policy, pairs.begin(), pairs.end(), values.begin(), [](Pair pair) { return pair.second; });
  }

  /// The library has nothing to build this from, so it is the serial loop.
  static std::size_t reduce_by_key(const Words& keys, const Words& values, Words& heads, Words& sums) {
    std::size_t runs = 0;
    for (std::size_t k = 0; k < keys.size(); ++k)
      if (k == 0 || keys[k] != keys[k - 1]) {
        heads[runs] = keys[k];
        sums[runs++] = values[k];
      } else {
        sums[runs - 1] += values[k];
      }
    return runs;
  }
};

} // namespace

Outcome run_with_library(Algorithm algorithm, Size size) { return Programs<WithLibrary>::run(algorithm, size); }

} // namespace algorithms
