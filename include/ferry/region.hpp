// A part of an array for each index, and the way out of the race proof.
#pragma once

#include <ferry/detail/intrinsics.hpp>
#include <ferry/detail/passing.hpp>
#include <ferry/detail/signature.hpp>
#include <ferry/detail/standard.hpp>
#include <ferry/error.hpp>
#include <ferry/preload.hpp>
#include <ferry/shape.hpp>

#include <span>
#include <type_traits>

namespace ferry {

class Scatter;

/// Takes every use of the reference out of the race proof. Its bounds are still checked.
template <class T> T& unchecked(T& reference) {
#ifdef FERRY_DEVICE_PASS
  return *static_cast<T*>(detail::unchecked_address(std::addressof(reference)));
#else
  return reference;
#endif
}

/// What `ferry::region` returns: an array, and how to divide it.
template <class T, class Strategy> struct Divided {
  std::span<T> all;
  Strategy strategy;

  operator Divided<const T, Strategy>() const
    requires(!std::is_const_v<T>)
  {
    return {all, strategy};
  }
};

/// The argument for a `Region` parameter. `array` is anything that converts to a span, or its handle.
template <class Array, class Strategy> auto region(Array&& array, Strategy strategy) {
  const std::span elements(detail::unwrap(array));
  return Divided<typename decltype(elements)::element_type, Strategy>{elements, strategy};
}

namespace detail {

template <class Strategy, class T>
concept TwoDimensional =
    requires(const Strategy& strategy, std::span<T> all) { strategy.part(all, std::size_t{}, std::size_t{}); };

template <class T, class Strategy> decltype(auto) part_type(const Strategy& strategy, std::span<T> all) {
  if constexpr (TwoDimensional<Strategy, T>)
    return strategy.part(all, 0, 0);
  else
    return strategy.part(all, 0);
}

} // namespace detail

/// A kernel's parameter. `*region` is the calling index's part, as the strategy gives it.
template <class T, class Strategy> class Region {
public:
  using Part = decltype(detail::part_type(std::declval<Strategy>(), std::span<T>()));

  /// For calling a kernel on the host: the part at an index, or at a row and a column.
  explicit Region(const Divided<T, Strategy>& divided, std::convertible_to<std::size_t> auto... index)
      : part_(divided.strategy.part(divided.all, static_cast<std::size_t>(index)...)) {}

  Part operator*() const { return part_; }
  auto* operator->() const { return std::addressof(part_); }

private:
  Part part_;
};

namespace detail {

template <class T, class Strategy> struct RegionPassing : PlainPassing<Divided<T, Strategy>> {
  template <std::size_t Rank>
  static void check(const Divided<T, Strategy>& divided, const abi::Domain& domain,
                    std::integral_constant<std::size_t, Rank> /*rank*/) {
    static_assert(Rank == 2 || !TwoDimensional<Strategy, T>, "ferry: this strategy needs a shape of two dimensions");
    Range numbers{0, 1};
    for (std::size_t d = 0; d < Rank; ++d)
      if (domain.end[d] <= domain.begin[d])
        return; // There is nothing to run, or the runtime has its own complaint.
    for (std::size_t d = 0; d < Rank; ++d) {
      if (domain.begin[d] < 0 || __builtin_mul_overflow(numbers.end, domain.end[d], &numbers.end))
        detail::check("ferry: a region has no part for a negative index, or for so large a one");
      numbers.begin = (numbers.begin * domain.end[d]) + domain.begin[d];
    }
    if constexpr (TwoDimensional<Strategy, T>)
      divided.strategy.check(Range{domain.begin[0], domain.end[0]}, Range{domain.begin[1], domain.end[1]},
                             divided.all.size());
    else
      divided.strategy.check(numbers, divided.all.size());
  }

  static void launched(const Divided<T, Strategy>& divided, const abi::Domain& domain, auto rank) {
    for (std::size_t d = 0; d < rank; ++d)
      if (domain.end[d] <= domain.begin[d])
        return; // Nothing was checked.
    if constexpr (std::is_same_v<Strategy, Scatter>)
      divided.strategy.launched();
  }

  static Region<T, Strategy> hand_over(const Divided<T, Strategy>& divided, auto& /*state*/, auto rank) {
    if constexpr (TwoDimensional<Strategy, T>) {
      return claimed(Region<T, Strategy>(divided, current_index(0), current_index(1)));
    } else {
      std::int64_t number = current_index(0);
      if constexpr (rank > 1)
        number = (number * end_index(1)) + current_index(1);
      if constexpr (rank > 2)
        number = (number * end_index(2)) + current_index(2);
      return claimed(Region<T, Strategy>(divided, number));
    }
  }

private:
  /// A contiguous part is taken on the strategy's word. Any other kind goes through the race proof like plain code.
  static Region<T, Strategy> claimed(Region<T, Strategy> region) {
    using Part = Region<T, Strategy>::Part;
    if constexpr (std::is_same_v<Part, T&>)
      claim_part(std::addressof(*region), sizeof(T));
    else if constexpr (std::is_same_v<Part, std::span<T>>)
      claim_part(region->data(), region->size_bytes());
    return region;
  }
};

template <class Parameter, class T, class Strategy>
struct Passing<Parameter, Region<T, Strategy>> : RegionPassing<T, Strategy> {};

template <class Argument, class T, class Strategy> struct Reception<Argument, Divided<T, Strategy>> {
  using Type = Region<T, Strategy>;
};

} // namespace detail
} // namespace ferry
