#include <ferry/algorithm.hpp>

#include "algorithms/programs.hpp"

namespace algorithms {
namespace {

struct WithFerry {
  static constexpr ferry::ParallelPolicy policy = ferry::par;
  static void wait() { ferry::wait(); }
  static void sort_by_key(auto& keys, auto& values) { ferry::sort_by_key(keys, values); }
  static std::size_t reduce_by_key(auto&... arrays) { return ferry::reduce_by_key(arrays...); }
};

} // namespace

Outcome run_with_ferry(Algorithm algorithm, Size size) { return Programs<WithFerry>::run(algorithm, size); }

} // namespace algorithms
