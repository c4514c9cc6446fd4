// `Range` and `Shape`, which describe the indices of a launch.
#pragma once

#include <ferry/abi/runtime.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace ferry {
namespace detail {

template <class T>
concept Count = std::integral<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>);

/// Converts a count or a bound to 64 bits. A value that does not fit becomes `abi::unrepresentable`, which the runtime
/// refuses, rather than wrapping to a valid one.
template <Count T> constexpr std::int64_t to_bound(T value) {
  if constexpr (sizeof(T) >= sizeof(std::int64_t)) {
    const auto bound = static_cast<std::int64_t>(value);
    if (static_cast<T>(bound) != value || (bound < 0 && value > T{0}))
      return abi::unrepresentable;
  }
  return static_cast<std::int64_t>(value);
}

} // namespace detail

/// The indices `begin <= i < end`.
struct Range {
  constexpr Range() = default;
  constexpr Range(detail::Count auto first, detail::Count auto last)
      : begin(detail::to_bound(first)), end(detail::to_bound(last)) {}

  std::int64_t begin = 0;
  std::int64_t end = 0;
};

namespace detail {

template <class T>
concept Dimension = Count<T> || std::same_as<T, Range>;

/// How many of a shape's dimensions are folded into one. See `abi::FoldedDomain`.
template <std::size_t Rank>
inline constexpr std::size_t folded_of = Rank > abi::max_rank ? Rank + 1 - abi::max_rank : 0;

} // namespace detail

/// The indices of a launch in one to eight dimensions. Each dimension is a count or a `Range`, and the slowest comes
/// first.
template <std::size_t Rank> class Shape {
  static_assert(Rank >= 1 && detail::folded_of<Rank> <= abi::max_folded, "a ferry::Shape has one to eight dimensions");
  static constexpr std::size_t folded = detail::folded_of<Rank>;

public:
  constexpr Shape() = default;

  template <detail::Dimension... Dimensions>
    requires(sizeof...(Dimensions) == Rank)
  constexpr explicit(Rank == 1) Shape(Dimensions... dimensions) {
    std::size_t d = 0;
    (set(d++, dimensions), ...);
  }

  /// Returns the same indices, with this many threads in each dimension of a GPU block.
  template <detail::Count... Sizes>
    requires(sizeof...(Sizes) == Rank && folded == 0)
  [[nodiscard]] constexpr Shape block(Sizes... threads) const {
    Shape copy = *this;
    choose(copy.domain_.block, threads...);
    return copy;
  }

  /// Returns the same indices, on this many GPU blocks in each dimension. If that gives too few threads, each thread
  /// runs several indices.
  template <detail::Count... Sizes>
    requires(sizeof...(Sizes) == Rank && folded == 0)
  [[nodiscard]] constexpr Shape grid(Sizes... blocks) const {
    Shape copy = *this;
    choose(copy.domain_.grid, blocks...);
    return copy;
  }

  [[nodiscard]] constexpr Range operator[](std::size_t dimension) const {
    if constexpr (folded != 0) {
      if (dimension < folded)
        return {domain_.folded_begin[dimension], domain_.folded_end[dimension]};
      dimension -= folded - 1;
    }
    return {domain_.begin[dimension], domain_.end[dimension]};
  }

  [[nodiscard]] constexpr const abi::Domain& domain() const { return domain_; }

private:
  constexpr void set(std::size_t d, detail::Count auto count) { set(d, Range{0, count}); }
  constexpr void set(std::size_t d, Range range) {
    if constexpr (folded != 0) {
      if (d < folded) { // The runtime refuses the shapes for which this product wraps.
        domain_.folded_begin[d] = range.begin;
        domain_.folded_end[d] = range.end;
        const std::uint64_t count = static_cast<std::uint64_t>(range.end) - static_cast<std::uint64_t>(range.begin);
        domain_.end[0] = static_cast<std::int64_t>(count * (d == 0 ? 1 : static_cast<std::uint64_t>(domain_.end[0])));
        return;
      }
      d -= folded - 1;
    }
    domain_.begin[d] = range.begin;
    domain_.end[d] = range.end;
  }

  /// The runtime reads 0 as "let Ferry choose". So a 0 from the user is stored as -1, which the runtime refuses.
  static constexpr void choose(std::int64_t* chosen, auto... sizes) {
    ((*chosen++ = sizes == 0 ? -1 : detail::to_bound(sizes)), ...);
  }

  std::conditional_t<folded != 0, abi::FoldedDomain, abi::Domain> domain_{};
};

template <class... Dimensions> Shape(Dimensions...) -> Shape<sizeof...(Dimensions)>;

namespace detail {

/// Gives a shape's `rank`, and the `Index` type of a kernel's index parameter that is declared `auto`.
template <class T> struct ShapeTraits;

template <Dimension T> struct ShapeTraits<T> {
  static constexpr std::size_t rank = 1;
  using Index = std::conditional_t<std::integral<T>, T, std::ptrdiff_t>;
};

template <std::size_t Rank> struct ShapeTraits<Shape<Rank>> {
  static constexpr std::size_t rank = Rank;
  using Index = std::ptrdiff_t;
};

/// A count, a `Range` or a `Shape`.
template <class T>
concept IndexSpace = requires { ShapeTraits<std::remove_cvref_t<T>>::rank; };

} // namespace detail
} // namespace ferry
