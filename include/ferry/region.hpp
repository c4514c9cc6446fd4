// Regions, which give each index its own part of an array, and `unchecked`. Both allow writes that the race proof would
// refuse.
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

/// Returns the reference, and leaves every use of the result out of the race proof. Its bounds are still checked.
template <class T> T& unchecked(T& reference) {
  if (detail::in_kernel)
    return *static_cast<T*>(detail::unchecked_address(std::addressof(reference)));
  return reference;
}

/// An array, and the strategy that divides it. `ferry::region` returns this.
template <class T, class Strategy> struct Divided {
  std::span<T> all;
  Strategy strategy;

  operator Divided<const T, Strategy>() const
    requires(!std::is_const_v<T>)
  {
    return {all, strategy};
  }
};

/// Makes the launch's argument for a `Region` parameter. `array` is anything that converts to a span, or the handle of
/// a staged array.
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

/// A kernel's parameter that holds the current index's part of an array. `*region` is that part, of the type that the
/// strategy's `part` returns.
template <class T, class Strategy> class Region {
public:
  using Part = decltype(detail::part_type(std::declval<Strategy>(), std::span<T>()));

  /// Lets the host call a kernel as a function, with the part of one index, or of a row and a column.
  explicit Region(const Divided<T, Strategy>& divided, std::convertible_to<std::size_t> auto... index)
      : part_(divided.strategy.part(divided.all, static_cast<std::size_t>(index)...)) {}

  Part operator*() const { return part_; }
  auto* operator->() const { return std::addressof(part_); }

private:
  Part part_;
};

namespace detail {

/// Passes a region to a kernel (see passing.hpp). A strategy of one dimension gets each index's position in row-major
/// order, whatever the launch's rank.
template <class T, class Strategy> struct RegionPassing : PlainPassing<Divided<T, Strategy>> {
  template <std::size_t Rank>
  static void check(const Divided<T, Strategy>& divided, const abi::Domain& domain,
                    std::integral_constant<std::size_t, Rank> /*rank*/) {
    static_assert(Rank <= abi::max_rank, "ferry: a region needs a shape of at most three dimensions");
    static_assert(Rank == 2 || !TwoDimensional<Strategy, T>, "ferry: this strategy needs a shape of two dimensions");
    Range numbers{0, 1};
    for (std::size_t d = 0; d < Rank; ++d)
      if (domain.end[d] <= domain.begin[d])
        return; // The shape is empty, or it is reversed and the runtime will refuse it.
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
        return; // `check` skipped this empty shape.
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
  /// Tells the race proof to trust the strategy that a contiguous part belongs to this index alone. Accesses to any
  /// other kind of part are proved like ordinary code.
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
