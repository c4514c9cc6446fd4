// What any scan consists of, and a way to run one in which each thread takes a long piece of the array.
#pragma once

#include <ferry/buffer.hpp>
#include <ferry/detail/addition.hpp>
#include <ferry/detail/standard.hpp>
#include <ferry/offload.hpp>
#include <ferry/region.hpp>

#include <span>
#include <utility>

namespace ferry::detail {

/// Says whether the total at each position includes the element at that position.
enum class Form : bool { inclusive, exclusive };

/// A sum that may have no terms yet, so that the user's operation needs no identity.
template <class T> struct Maybe {
  T value = blank<T>();
  bool is_there = false;
};

/// The arguments of a scan. The arrays have the same size and are not empty. All sums have type `T`.
template <class Input, class T, class Output, class Combine> struct Scan {
  [[nodiscard]] Maybe<T> join(const Maybe<T>& sum, const T& term) const {
    if (!sum.is_there)
      return {term, true};
    return {combined(combine, sum.value, term), true};
  }

  /// Adds an element to the sum so far, and returns the result for that element.
  [[nodiscard]] T advance(Maybe<T>& sum, const T& element) const {
    const Maybe<T> before = std::exchange(sum, join(sum, element));
    return form == Form::exclusive ? before.value : sum.value;
  }

  /// The write needs no race proof: even if `in` is `out`, an element is read only by the thread that writes it.
  void write(std::size_t at, const T& value) const { unchecked(out[at]) = static_cast<Output>(value); }

  /// Cuts the array into consecutive shares. One launch sums each share. A second scans each share, starting from the
  /// sum of the shares before it.
  void by_threads(const Device& device) const {
    constexpr std::size_t shortest = sizeof(T) <= 24 ? 2048 : 64;
    const std::size_t most_shares = device.is_gpu() ? 512 : 64;
    const std::size_t length = std::max(((in.size() - 1) / most_shares) + 1, shortest);
    Buffer<T> scratch(device, (in.size() - 1) / length, Unset{});
    const std::span<T> totals = scratch;
    offload(device, totals.size(), [=, this](std::size_t share) {
      Maybe<T> sum{};
      for (std::size_t at = share * length; at < (share + 1) * length; ++at)
        sum = join(sum, static_cast<T>(in[at]));
      totals[share] = sum.value;
    });
    offload(device, totals.size() + 1, [=, this](std::size_t share) {
      Maybe<T> sum = start;
      for (std::size_t earlier = 0; earlier < share; ++earlier)
        sum = join(sum, totals[earlier]);
      for (std::size_t at = share * length; at < std::min((share + 1) * length, in.size()); ++at)
        write(at, advance(sum, static_cast<T>(in[at])));
    });
  }

  std::span<const Input> in;
  std::span<Output> out;
  Maybe<T> start;
  Form form;
  Combine combine;
};

} // namespace ferry::detail
