// The products of matrices that a team computes together, on a GPU's matrix units. `Team` makes their operands and
// their accumulators. lib/Kernel/TileProduct.h describes the layouts of both.
#pragma once

#include <ferry/detail/addition.hpp>
#include <ferry/detail/block_reduction.hpp>
#include <ferry/detail/intrinsics.hpp>

#include <array>
#include <concepts>
#include <type_traits>

namespace ferry {

template <std::size_t... Sizes> class Team;
template <class T, std::size_t Rows, std::size_t Columns, class Owner> class Accumulator;

namespace detail {

template <class T> consteval MatrixElement matrix_element() {
  static_assert(std::is_integral_v<T> ? sizeof(T) == 1 : has_fractions<T> && sizeof(T) <= sizeof(float),
                "ferry: the elements of a Matrix are __bf16, _Float16, float or integers of 8 bits");
  if constexpr (std::is_integral_v<T>)
    return std::is_signed_v<T> ? MatrixElement::int8 : MatrixElement::uint8;
  if constexpr (std::is_same_v<T, float>)
    return MatrixElement::float32;
  return BFloat<T> ? MatrixElement::bfloat16 : MatrixElement::float16;
}

/// What a product needs of a `Matrix`, or of its transpose.
template <class T, std::size_t Rows, std::size_t Columns, bool IsTransposed> struct Factor : Pinned {
  explicit Factor(void* bytes) : cells(static_cast<std::byte*>(bytes)) {}
  std::byte* cells;
};

} // namespace detail

/// A read-only matrix in a team's shared memory, laid out for the matrix units.
template <class T, std::size_t Rows, std::size_t Columns>
class Matrix : public detail::Factor<T, Rows, Columns, false> {
  static_assert(Rows % 16 == 0 && Columns % 16 == 0, "ferry: the rows and columns of a Matrix are multiples of 16");

public:
  T operator()(std::size_t row, std::size_t column) const {
    return *place(detail::checked_subscript(row, Rows), detail::checked_subscript(column, Columns));
  }

  /// Returns the transpose, as an operand of `Accumulator::add_product`. Nothing is copied.
  [[nodiscard]] auto transposed() const { return detail::Factor<T, Columns, Rows, true>(this->cells); }

private:
  template <std::size_t...> friend class Team;

  static constexpr std::size_t pieces = ((Columns * sizeof(T)) + detail::piece_bytes - 1) / detail::piece_bytes;
  static constexpr std::size_t run = detail::run_bytes / sizeof(T);

  explicit Matrix(const auto& fill)
      : detail::Factor<T, Rows, Columns, false>(
            detail::shared_memory(pieces * Rows * detail::piece_bytes, detail::matrix_alignment)) {
    detail::barrier();
    fill(*this);
    detail::barrier();
  }

  [[nodiscard]] T* place(std::size_t row, std::size_t column) const {
    const std::size_t piece = (column / (8 * run) * Rows) + row;
    return reinterpret_cast<T*>(this->cells) + (((8 * piece) + (((column / run) ^ row) % 8)) * run) + (column % run);
  }

  /// Rows that are a multiple of 8 apart have their runs in the same order, so one place gives the other.
  static T* below(T* cell, std::size_t rows) { return cell + (rows * 8 * run); }

  template <std::size_t Members>
  void copy(std::size_t member, const T* first, std::size_t pitch, std::size_t rows, std::size_t columns) const {
    constexpr std::size_t runs = Columns / run;
    if constexpr (Members % (8 * runs) == 0 && Rows * runs % Members == 0) {
      struct alignas(detail::run_bytes) Aligned {};
      if (rows >= Rows && columns >= Columns &&
          (reinterpret_cast<std::uintptr_t>(first) | (pitch * sizeof(T))) % detail::run_bytes == 0) {
        T* const to = place(member / runs, member % runs * run);
        const T* const from = first + (member / runs * pitch) + (member % runs * run);
#pragma unroll
        for (std::size_t row = 0; row < Rows; row += Members / runs)
          __builtin_memcpy(below(to, row), reinterpret_cast<const Aligned*>(from + (row * pitch)), detail::run_bytes);
        return;
      }
    }
#pragma nounroll
    for (std::size_t before = 0; before < Rows * runs; before += Members) {
      constexpr bool has_whole_rows = Members % runs == 0;
      const std::size_t row = has_whole_rows ? (before / runs) + (member / runs) : (before + member) / runs;
      const std::size_t column = (has_whole_rows ? member : before + member) % runs * run;
      if (row >= Rows)
        break;
      T* const to = place(row, column);
      if (row < rows && column + run <= columns) {
        __builtin_memcpy(to, first + (row * pitch) + column, detail::run_bytes);
        continue;
      }
#pragma nounroll
      for (std::size_t k = 0; k < run; ++k)
        to[k] = row < rows && column + k < columns ? first[(row * pitch) + column + k] : T{};
    }
  }

  /// A member has the cells of two neighbouring columns, and stores them together.
  template <class Sum, class Owner> void convert(const Accumulator<Sum, Rows, Columns, Owner>& sums) const {
    struct alignas(2 * sizeof(T)) Pair {
      T first, second;
    };
    const std::size_t top = sums.row_at(0, 0);
    sums.visit_pairs(sums, [&](std::size_t strip, std::size_t half, std::size_t column, const Sum* pair) {
      *reinterpret_cast<Pair*>(below(place(top, column), (strip * Owner::size / 2) + (8 * half))) = {
          static_cast<T>(pair[0]), static_cast<T>(pair[1])};
    });
  }
};

/// The number of one of an accumulator's rows, which the calling member has cells of.
template <std::size_t Rows> class Row {
public:
  operator std::size_t() const { return number_; } // NOLINT(google-explicit-constructor)

private:
  template <class, std::size_t, class> friend class PerRow;
  template <class, std::size_t, std::size_t, class> friend class Accumulator;

  Row(std::size_t seat, std::size_t members, std::size_t strip, std::size_t half)
      : number_((strip * (members / 2)) + (seat / 32 * 16) + (half * 8) + (seat / 4 % 8)), slot_((2 * strip) + half) {}

  std::size_t number_, slot_;
};

/// One value for each row of an accumulator, in registers. Each member that has cells of a row has a copy of its value.
template <class T, std::size_t Rows, class Owner> class PerRow {
public:
  const T& operator[](Row<Rows> row) const { return values_[row.slot_]; }

  /// Returns the values `function(row, value)`. Several members compute each, so the function must have no effects.
  [[nodiscard]] auto map(const auto& function) const {
    using Result = std::remove_cvref_t<decltype(function(row_of(0), values_[0]))>;
    return PerRow<Result, Rows, Owner>([&](Row<Rows> row) { return function(row, (*this)[row]); });
  }

  /// Calls `visit(row, value)` once for each row, in one of the members.
  void for_each(const auto& visit) const {
#pragma unroll
    for (std::size_t strip = 0; strip < slots / 2; ++strip)
#pragma unroll
      for (std::size_t half = 0; half < 2; ++half)
        if (const Row<Rows> row(Owner::seat(), Owner::size, strip, half); Owner::seat() % 4 == 0)
          visit(row, (*this)[row]);
  }

private:
  template <class, std::size_t, class> friend class PerRow;
  template <class, std::size_t, std::size_t, class> friend class Accumulator;

  static constexpr std::size_t slots = 4 * Rows / Owner::size;

  explicit PerRow(std::invocable<Row<Rows>> auto value_of) : PerRow(value_of, std::make_index_sequence<slots>{}) {}
  template <std::size_t... Slot>
  PerRow(const auto& value_of, std::index_sequence<Slot...> /*slots*/) : values_{value_of(row_of(Slot))...} {}

  static Row<Rows> row_of(std::size_t slot) { return {Owner::seat(), Owner::size, slot / 2, slot % 2}; }

  std::array<T, slots> values_;
};

/// A matrix of sums whose cells lie in the registers of a team's members.
template <class T, std::size_t Rows, std::size_t Columns, class Owner> class Accumulator {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, int>, "ferry: an Accumulator holds float or int");
  static_assert(
      Owner::size % detail::crew_size == 0 && Rows % (Owner::size / 2) == 0,
      "ferry: a team with an Accumulator has a multiple of 128 members, and its rows are a multiple of half that");
  static_assert(Columns % 16 == 0 && Columns <= 256, "ferry: an Accumulator has a multiple of 16 columns, up to 256");

public:
  /// Adds the product of two matrices, either of which may be `transposed()`. All members must call this together.
  template <class Left, class Right, std::size_t Depth, bool IsLeftTransposed, bool IsRightTransposed>
  void add_product(const detail::Factor<Left, Rows, Depth, IsLeftTransposed>& left,
                   const detail::Factor<Right, Depth, Columns, IsRightTransposed>& right) {
    static_assert(std::is_integral_v<T> ? std::is_integral_v<Left> && std::is_integral_v<Right> && Depth % 32 == 0
                                        : !std::is_integral_v<Left> && std::is_same_v<Left, Right>,
                  "ferry: a product in float takes two matrices of one floating-point type, and one in int takes "
                  "integers and a depth that is a multiple of 32");
    detail::multiply_tiles(static_cast<T*>(sums_), static_cast<std::uint32_t>(Owner::seat()), Owner::size, Rows,
                           Columns, Depth, left.cells, element<Left>, !IsLeftTransposed, right.cells, element<Right>,
                           IsRightTransposed, true);
  }

  /// Calls `visit(row, column, cell)` for each cell that the calling member has. The row is a `Row`.
  void for_each(const auto& visit) { visit_cells(*this, visit); }
  void for_each(const auto& visit) const { visit_cells(*this, visit); }

  /// Returns that value for each row.
  template <class Value> [[nodiscard]] PerRow<Value, Rows, Owner> per_row(const Value& value) const {
    return PerRow<Value, Rows, Owner>([&](Row<Rows> /*row*/) { return value; });
  }

  /// Combines the cells of each row, in some fixed order. All members must call this together.
  template <class Combine = detail::Plus> [[nodiscard]] PerRow<T, Rows, Owner> reduce_rows(Combine combine = {}) const {
    return PerRow<T, Rows, Owner>([&](Row<Rows> row) {
      const T* const own = sums_ + (row.slot_ / 2 * (Columns / 2)) + (row.slot_ % 2 * 2);
      T part = detail::combined(combine, own[0], own[1]);
#pragma unroll
      for (std::size_t group = 1; group < Columns / 8; ++group)
        part = detail::combined(combine, part, detail::combined(combine, own[4 * group], own[(4 * group) + 1]));
      return among_four(part, combine);
    });
  }

private:
  template <std::size_t...> friend class Team;
  template <class, std::size_t, std::size_t> friend class Matrix;

  template <class Element> static constexpr detail::MatrixElement element = detail::matrix_element<Element>();

  /// As a loop, the clearing would keep the sums in memory.
  Accumulator() {
    visit_pairs(*this, [](std::size_t, std::size_t, std::size_t, T* pair) { pair[0] = pair[1] = 0; });
  }

  static Row<Rows> row_at(std::size_t strip, std::size_t half) { return {Owner::seat(), Owner::size, strip, half}; }

  static void visit_pairs(auto& self, const auto& visit) {
#pragma unroll
    for (std::size_t strip = 0; strip < 2 * Rows / Owner::size; ++strip)
#pragma unroll
      for (std::size_t group = 0; group < Columns / 8; ++group)
#pragma unroll
        for (std::size_t half = 0; half < 2; ++half)
          visit(strip, half, (8 * group) + (Owner::seat() % 4 * 2),
                &self.sums_[(strip * (Columns / 2)) + (4 * group) + (2 * half)]);
  }

  static void visit_cells(auto& self, const auto& visit) {
    visit_pairs(self, [&](std::size_t strip, std::size_t half, std::size_t column, auto* pair) {
#pragma unroll
      for (std::size_t next = 0; next < 2; ++next)
        visit(row_at(strip, half), column + next, pair[next]);
    });
  }

  /// The four members that share a row all combine their parts in the same order.
  T among_four(T part, auto& combine) const {
    const auto seat = static_cast<std::uint32_t>(Owner::seat());
    if (detail::has_warps()) {
      for (std::uint32_t bit = 1; bit <= 2; ++bit) {
        const T other = detail::from_lane(part, detail::seat_of(seat ^ bit));
        part = (seat & bit) == 0 ? detail::combined(combine, part, other) : detail::combined(combine, other, part);
      }
      return part;
    }
    T* const parts = detail::shared_array<T, Owner::size>();
    detail::barrier();
    parts[Owner::seat()] = part;
    detail::barrier();
    const T* const four = parts + (Owner::seat() / 4 * 4);
    return detail::combined(combine, detail::combined(combine, four[0], four[1]),
                            detail::combined(combine, four[2], four[3]));
  }

  T sums_[Rows * Columns / Owner::size]; // NOLINT(modernize-avoid-c-arrays): the product takes its address.
};

} // namespace ferry
