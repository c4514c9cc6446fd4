// Teams, which are groups of indices that run together and share memory.
//
// Each function of `Team` that uses shared memory is a collective: all members must call it together, which the plugin
// checks. Each collective places the barriers that it needs.
#pragma once

#include <ferry/detail/addition.hpp>
#include <ferry/detail/block_reduction.hpp>
#include <ferry/detail/intrinsics.hpp>
#include <ferry/detail/standard.hpp>
#include <ferry/matrix.hpp>
#include <ferry/shape.hpp>
#include <ferry/warp.hpp>

#include <array>
#include <tuple>
#include <type_traits>
#include <utility>

namespace ferry {

namespace detail {

/// Returns a cell's position in row-major order.
template <std::size_t... Extents> std::size_t cell_at(std::integral auto... subscripts) {
  std::size_t cell = 0;
  ((cell = (cell * Extents) + checked_subscript(static_cast<std::size_t>(subscripts), Extents)), ...);
  return cell;
}

} // namespace detail

/// A read-only array in a team's shared memory. Any member may read any cell.
template <class T, std::size_t... Extents> class SharedTile : detail::Pinned {
public:
  static constexpr std::size_t size = (Extents * ...);

  /// Reads a cell, given one subscript for each dimension.
  T operator()(std::integral auto... subscripts) const
    requires(sizeof...(subscripts) == sizeof...(Extents))
  {
    return cells_[detail::cell_at<Extents...>(subscripts...)];
  }

  /// Reads a cell, given its position in row-major order.
  T operator[](std::size_t cell) const { return cells_[detail::checked_subscript(cell, size)]; }

private:
  template <std::size_t...> friend class Team;

  /// The first barrier matters in a loop, where other members may still be reading the previous iteration's cells.
  explicit SharedTile(const auto& fill) {
    detail::barrier();
    fill(cells_);
    detail::barrier();
  }

  T* cells_ = detail::shared_array<T, size>();
};

/// An array in a team's shared memory that members may write. The plugin proves that a `Team::barrier` comes between a
/// member's write of a cell and any other member's use of it.
template <class T, std::size_t... Extents> class WritableTile : detail::Pinned {
public:
  static constexpr std::size_t size = (Extents * ...);

  T& operator()(std::integral auto... subscripts) const
    requires(sizeof...(subscripts) == sizeof...(Extents))
  {
    return cells_[detail::cell_at<Extents...>(subscripts...)];
  }

  T& operator[](std::size_t cell) const { return cells_[detail::checked_subscript(cell, size)]; }

private:
  template <std::size_t...> friend class Team;

  WritableTile(std::size_t rank, std::size_t members, const T& value) {
    detail::barrier();
    for (std::size_t cell = rank; cell < size; cell += members)
      cells_[cell] = value;
    detail::barrier();
  }

  T* cells_ = static_cast<T*>(detail::writable_memory(size * sizeof(T), alignof(T)));
};

/// Counters in a team's shared memory. Any member may add to any of them.
template <class T, std::size_t Size> class SharedCounters : detail::Pinned {
public:
  /// Adds to a counter atomically, and returns its previous value.
  T add(std::size_t counter, T amount = 1) const { // NOLINT(modernize-use-nodiscard)
    return __atomic_fetch_add(&cells_[detail::checked_subscript(counter, Size)], amount, __ATOMIC_RELAXED);
  }

private:
  template <std::size_t...> friend class Team;

  explicit SharedCounters(const auto& clear) {
    detail::barrier();
    clear(cells_);
    detail::barrier();
  }

  T* cells_ = detail::shared_array<T, Size>();
};

/// A kernel takes this as its first parameter, in place of its indices. The launch's shape then counts teams, each of
/// which has `Sizes...` members in its dimensions.
template <std::size_t... Sizes> class Team {
public:
  static constexpr std::size_t dimensions = sizeof...(Sizes);
  static constexpr std::size_t size = (Sizes * ...);
  static constexpr std::array<std::size_t, dimensions> sizes = {Sizes...};
  static_assert(dimensions <= 3 && size >= 1 && size <= 1024 && (dimensions < 3 || sizes[0] <= 64),
                "a ferry::Team has up to three dimensions and 1 to 1024 members, at most 64 along the first of three");

  /// Returns a shape with enough teams for that many members in each dimension.
  static constexpr Shape<dimensions> covering(std::integral auto... extents)
    requires(sizeof...(extents) == dimensions)
  {
    const auto teams = [](std::int64_t extent, std::int64_t members) {
      return extent <= 0 || extent == abi::unrepresentable ? extent : ((extent - 1) / members) + 1;
    };
    return Shape<dimensions>(teams(detail::to_bound(extents), Sizes)...);
  }

  /// Returns the team's position in the launch's shape.
  [[nodiscard]] std::size_t id(std::size_t dimension = 0) const {
    return static_cast<std::size_t>(detail::uniform(static_cast<std::int64_t>(index(dimension) / sizes[dimension])));
  }
  /// Returns the calling member's position within the team.
  [[nodiscard]] std::size_t member(std::size_t dimension = 0) const { return index(dimension) % sizes[dimension]; }
  /// Returns the calling member's position among the members of all teams, which is `id(d) * sizes[d] + member(d)`.
  [[nodiscard]] std::size_t index(std::size_t dimension = 0) const { return indices_[dimension]; }
  /// Returns the calling member's number within the team, in row-major order.
  [[nodiscard]] std::size_t rank() const {
    return [&]<std::size_t... Dimension>(std::index_sequence<Dimension...>) {
      std::size_t number = 0;
      ((number = (number * Sizes) + member(Dimension)), ...);
      return number;
    }(std::make_index_sequence<dimensions>{});
  }

  /// Returns a tile with one cell for each member, which holds that member's `value`.
  template <class T> [[nodiscard]] SharedTile<T, Sizes...> share(const T& value) const {
    return SharedTile<T, Sizes...>([&](T* cells) { cells[rank()] = value; });
  }

  /// Returns a tile of the given extents, such as the team's own with a border. The members divide the cells among
  /// themselves, and compute each once as `value_at(subscripts...)`.
  template <std::size_t... Extents>
    requires(sizeof...(Extents) > 0)
  [[nodiscard]] auto share(const auto& value_at) const {
    using T = std::remove_cvref_t<decltype(value_at((static_cast<void>(Extents), std::size_t{})...))>;
    return SharedTile<T, Extents...>([&](T* cells) {
      for (std::size_t cell = rank(); cell < (Extents * ...); cell += size) {
        std::size_t stride = (Extents * ...);
        const std::array subscripts = {(stride /= Extents, cell / stride % Extents)...};
        cells[cell] = std::apply(value_at, subscripts);
      }
    });
  }

  /// Returns a tile that members may write, with that value in each cell.
  template <class T, std::size_t... Extents> [[nodiscard]] WritableTile<T, Extents...> tile(const T& value = {}) const {
    return {rank(), size, value};
  }

  /// Waits for every member. What each has written to tiles before may be used by all afterwards.
  void barrier() const { detail::barrier(); }

  /// Returns the calling member's warp.
  [[nodiscard]] Warp warp() const {
    static_assert(size % Warp::size == 0, "ferry: a team with warps has a multiple of 32 members");
    return Warp(rank());
  }

  /// Returns `Size` counters that start at zero.
  template <class T, std::size_t Size> [[nodiscard]] SharedCounters<T, Size> counters() const {
    return SharedCounters<T, Size>([&](T* cells) {
      for (std::size_t cell = rank(); cell < Size; cell += size)
        cells[cell] = 0;
    });
  }

  /// Waits for every member, and returns a tile of the counters' values.
  template <class T, std::size_t Size>
  [[nodiscard]] SharedTile<T, Size> totals(const SharedCounters<T, Size>& counted) const {
    return share<Size>([&](std::size_t cell) { return counted.cells_[cell]; });
  }

  /// Combines all members' values in the order of their ranks. Every member gets the result.
  template <class T, class Combine = detail::Plus> [[nodiscard]] T reduce(const T& value, Combine combine = {}) const {
    return prefixes(value, combine)[size - 1];
  }

  /// Combines, in their order, the values of the members that differ from the calling one only in that dimension.
  template <std::size_t Dimension, class T, class Combine = detail::Plus>
    requires(Dimension < dimensions)
  [[nodiscard]] T reduce_along(T value, Combine combine = {}) const {
    constexpr std::size_t length = sizes[Dimension];
    constexpr std::size_t stride = [] {
      std::size_t product = 1;
      for (std::size_t later = Dimension + 1; later < dimensions; ++later)
        product *= sizes[later];
      return product;
    }();
    // The members of a line that lie in one warp combine their values there, if all lines are alike in that.
    constexpr std::size_t power_of_two = length & -length; // The largest that divides the length.
    constexpr std::size_t most_in_warp = Warp::size % stride == 0 ? std::min(power_of_two, Warp::size / stride) : 1;
    const std::size_t in_warp = detail::has_warps() && size % Warp::size == 0 ? most_in_warp : 1;
    const std::size_t first = rank() - (member(Dimension) * stride);
    for (std::size_t distance = 1; distance < in_warp; distance *= 2)
      value = detail::combined(combine, value,
                               detail::from_lane(value, static_cast<std::uint32_t>(rank() ^ (distance * stride))));
    if (in_warp == length && length > 1)
      return detail::from_lane(value, static_cast<std::uint32_t>(first));
    const auto parts = share(value);
    return SharedTile<T, size>([&](T* cells) {
             for (std::size_t next = in_warp; rank() == first && next < length; next += in_warp)
               value = detail::combined(combine, value, parts.cells_[first + (next * stride)]);
             cells[rank()] = value;
           })
        .cells_[first];
  }

  /// Returns the values of all lower ranks combined with the calling member's own.
  template <class T, class Combine = detail::Plus>
  [[nodiscard]] T inclusive_scan(const T& value, Combine combine = {}) const {
    return prefixes(value, combine)[rank()];
  }

  /// Returns `first` combined with the values of all lower ranks.
  template <class T, class First = T, class Combine = detail::Plus>
  [[nodiscard]] auto exclusive_scan(const T& value, const First& first = detail::default_first<First>(),
                                    Combine combine = {}) const {
    using Result = detail::Running<First, T, T, Combine>;
    const SharedTile<Result, size> tile = prefixes(static_cast<Result>(value), combine);
    const auto start = static_cast<Result>(first);
    return rank() == 0 ? start : detail::combined(combine, start, tile[rank() - 1]);
  }

  /// Returns a tile that holds every member's result of `inclusive_scan`.
  template <class T, class Combine = detail::Plus>
  [[nodiscard]] SharedTile<T, size> prefixes(const T& value, Combine combine = {}) const {
    return SharedTile<T, size>([&](T* cells) {
      if (detail::has_warps())
        return scan_by_warps(cells, value, combine);
      cells[rank()] = value;
      detail::barrier();
      for (std::size_t cell = 1; rank() == 0 && cell < size; ++cell)
        cells[cell] = detail::combined(combine, cells[cell - 1], cells[cell]);
    });
  }

  /// Returns an operand for products, whose line r is a copy of the elements from `first + r * pitch` on. Only the
  /// first `rows` by `columns` elements are read, and the others are 0.
  template <std::size_t Rows, std::size_t Columns, class T>
  [[nodiscard]] Matrix<T, Rows, Columns> matrix(const T* first, std::size_t pitch, std::size_t rows = Rows,
                                                std::size_t columns = Columns) const {
    return Matrix<T, Rows, Columns>(
        [&](const auto& made) { made.template copy<size>(rank(), first, pitch, rows, columns); });
  }

  /// Returns an operand whose cells are `value_at(row, column)`.
  template <std::size_t Rows, std::size_t Columns>
  [[nodiscard]] auto matrix(const std::invocable<std::size_t, std::size_t> auto& value_at) const {
    return Matrix<std::remove_cvref_t<decltype(value_at(Rows, Columns))>, Rows, Columns>([&](const auto& made) {
      for (std::size_t cell = rank(); cell < Rows * Columns; cell += size)
        *made.place(cell / Columns, cell % Columns) = value_at(cell / Columns, cell % Columns);
    });
  }

  /// Returns an operand whose cells are an accumulator's, converted to `T`.
  template <class T, class Sum, std::size_t Rows, std::size_t Columns>
  [[nodiscard]] Matrix<T, Rows, Columns> matrix(const Accumulator<Sum, Rows, Columns, Team>& sums) const {
    return Matrix<T, Rows, Columns>([&](const auto& made) { made.convert(sums); });
  }

  /// Returns `Rows` by `Columns` zeros, to which the team can add products.
  template <class T, std::size_t Rows, std::size_t Columns>
  [[nodiscard]] Accumulator<T, Rows, Columns, Team> accumulator() const {
    return {};
  }

  /// Marks the constructor as being for Ferry's launch code only.
  struct FromLaunch {};
  template <std::size_t... Dimension>
  Team(FromLaunch /*key*/, std::index_sequence<Dimension...> /*dimensions*/)
      : indices_{static_cast<std::size_t>(detail::current_index(Dimension))...} {}

private:
  template <class, std::size_t, class> friend class PerRow;
  template <class, std::size_t, std::size_t, class> friend class Accumulator;

  /// The members' seats are their ranks in another order. An accumulator does not store its seat, since the proof would
  /// then take that for data.
  static std::size_t seat() {
    const std::size_t rank = Team({}, std::make_index_sequence<dimensions>{}).rank();
    return detail::permuted(detail::seat_of(static_cast<std::uint32_t>(rank)), rank);
  }

  /// Scans each group of 32 members with shuffles, and then combines each result with the totals of the earlier groups.
  template <class T> void scan_by_warps(T* cells, T value, auto& combine) const {
    constexpr std::uint32_t lanes = 32;
    const auto me = static_cast<std::uint32_t>(rank());
    for (std::uint32_t distance = 1; distance < std::min<std::size_t>(lanes, size); distance *= 2) {
      const bool has_partner = me % lanes >= distance;
      const T lower = detail::from_lane(value, has_partner ? me - distance : me);
      if (has_partner)
        value = detail::combined(combine, lower, value);
    }
    if constexpr (size > lanes) {
      cells[me] = value;
      detail::barrier();
      for (std::uint32_t warp = size / lanes; warp > 0; --warp)
        if (warp * lanes <= me)
          value = detail::combined(combine, cells[(warp * lanes) - 1], value);
      detail::barrier();
    }
    cells[me] = value;
  }

  std::array<std::size_t, dimensions> indices_;
};

namespace detail {

template <class T> inline constexpr bool is_team = false;
template <std::size_t... Sizes> inline constexpr bool is_team<Team<Sizes...>> = true;

} // namespace detail
} // namespace ferry
