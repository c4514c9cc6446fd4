// The algorithms as a program calls them, on plain vectors and with any policy.
#pragma once

#include "algorithms/algorithms.hpp"
#include "timing.hpp"

#include <numeric>

namespace algorithms {

/// `Side` has the `policy`, a function to `wait`, and forms of the two algorithms that the standard lacks.
template <class Side> class Programs {
public:
  static Outcome run(Algorithm algorithm, Size size) {
    using enum Algorithm;
    switch (algorithm) {
    case sort_integers:
      return time_sort<std::uint32_t>(size);
    case sort_floats:
      return time_sort<float>(size);
    case sort_longs:
      return time_sort<std::uint64_t>(size);
    case sort_by_comparison:
      return time_stable_sort(size);
    case sort_by_key:
      return time_sort_by_key(size);
    case reduce_by_key:
      return time_reduce_by_key(size);
    case copy_if:
      return time_with<std::uint32_t>(size, [](const auto& in, auto& out) {
        return std::copy_if(Side::policy, in.begin(), in.end(), out.begin(), IsOdd());
      });
    case inclusive_scan:
      return time_with<std::uint32_t>(size, [](const auto& in, auto& out) {
        return std::inclusive_scan(Side::policy, in.begin(), in.end(), out.begin());
      });
    case exclusive_scan:
      break;
    }
    return time_with<double>(size, [](const auto& in, auto& out) {
      return std::exclusive_scan(Side::policy, in.begin(), in.end(), out.begin(), 0.0);
    });
  }

private:
  /// The first call takes the data to the device.
  static double time(Size size, const auto& work) {
    work();
    Side::wait();
    return microseconds_for([&] {
             for (int k = 0; k < size.repetitions; ++k)
               work();
             Side::wait();
           }) /
           size.repetitions;
  }

  /// `work` returns the end of its output.
  template <class T> static Outcome time_with(Size size, const auto& work) {
    const std::vector<T> in = random_numbers<T>(size.n);
    std::vector<T> out(size.n);
    auto end = out.begin();
    const double microseconds = time(size, [&] { end = work(in, out); });
    return {microseconds, checksum(out, end - out.begin())};
  }

  template <class T> static Outcome time_sort(Size size) {
    return time_with<T>(size, [](const auto& in, auto& out) {
      std::copy(Side::policy, in.begin(), in.end(), out.begin());
      std::sort(Side::policy, out.begin(), out.end());
      return out.end();
    });
  }

  static Outcome time_stable_sort(Size size) {
    return time_with<std::uint32_t>(size, [](const auto& in, auto& out) {
      std::copy(Side::policy, in.begin(), in.end(), out.begin());
      std::stable_sort(Side::policy, out.begin(), out.end(), ByHighBits());
      return out.end();
    });
  }

  static Outcome time_sort_by_key(Size size) {
    std::vector<std::uint32_t> keys(size.n);
    std::vector<std::uint32_t> positions(size.n);
    std::iota(positions.begin(), positions.end(), 0U);
    return time_with<std::uint32_t>(size, [&](const auto& in, auto& values) {
      std::copy(Side::policy, in.begin(), in.end(), keys.begin());
      std::copy(Side::policy, positions.cbegin(), positions.cend(), values.begin());
      Side::sort_by_key(keys, values);
      return values.end();
    });
  }

  static Outcome time_reduce_by_key(Size size) {
    const std::vector<std::uint32_t> keys = keys_in_runs(size.n);
    std::vector<std::uint32_t> heads(size.n);
    return time_with<std::uint32_t>(size, [&](const auto& values, auto& sums) {
      return sums.begin() + static_cast<std::ptrdiff_t>(Side::reduce_by_key(keys, values, heads, sums));
    });
  }
};

} // namespace algorithms
