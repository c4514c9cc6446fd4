// The strategies by which a region divides an array among indices.
//
// Each has two functions. `part` runs in the kernel, and returns an index's part. `check` runs on the host before the
// launch, and throws unless every index has a part and no two parts overlap.
#pragma once

#include <ferry/detail/intrinsics.hpp>
#include <ferry/detail/standard.hpp>
#include <ferry/error.hpp>
#include <ferry/preload.hpp>
#include <ferry/shape.hpp>

#include <array>
#include <concepts>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace ferry {
namespace detail {

[[gnu::cold]] inline void refuse_region(const std::string& reason) { check(("ferry: " + reason).c_str()); }

inline void require_parts(const char* strategy, Range indices, std::size_t parts) {
  if (std::cmp_greater(indices.end, parts))
    refuse_region(std::string(strategy) + " divides this array into " + std::to_string(parts) +
                  " parts, but the launch goes up to index " + std::to_string(indices.end - 1));
}

/// A length or a stride that the user gives to a strategy. A negative one becomes 0, so that the array has no parts and
/// the strategy's `check` throws.
struct Amount {
  Amount(std::integral auto given) : value(given > 0 ? static_cast<std::size_t>(given) : 0) {}
  [[nodiscard]] std::size_t pieces_of(std::size_t whole) const {
    return value == 0 || whole == 0 ? 0 : ((whole - 1) / value) + 1;
  }

  std::size_t value;
};

} // namespace detail

/// Index i has element i.
struct Linear {
  template <class T> static T& part(std::span<T> all, std::size_t index) { return all[index]; }
  static void check(Range indices, std::size_t size) { detail::require_parts("Linear", indices, size); }
};

/// Index i has the i-th run of `length` elements, as a span. The last may be shorter.
struct Chunks {
  detail::Amount length;

  template <class T> [[nodiscard]] std::span<T> part(std::span<T> all, std::size_t index) const {
    const std::size_t first = index * length.value;
    return all.subspan(first, std::min(length.value, all.size() - first));
  }
  void check(Range indices, std::size_t size) const {
    detail::require_parts("Chunks", indices, length.pieces_of(size));
  }
};

/// A view of every `stride`-th element of an array. It has `size()` and `[]`, and works in a range-based `for`.
template <class T> class StridedSpan {
public:
  StridedSpan(T* first, std::size_t size, std::size_t stride) : first_(first), size_(size), stride_(stride) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  T& operator[](std::size_t k) const { return first_[detail::checked_subscript(k, size_) * stride_]; }

  struct Iterator;
  [[nodiscard]] Iterator begin() const { return {*this, 0}; }
  [[nodiscard]] Iterator end() const { return {*this, size_}; }

private:
  T* first_;
  std::size_t size_, stride_;
};

template <class T> struct StridedSpan<T>::Iterator {
  T& operator*() const { return elements[position]; }
  Iterator& operator++() { return ++position, *this; }
  bool operator==(const Iterator& other) const { return position == other.position; }

  StridedSpan elements;
  std::size_t position;
};

/// Index i has the elements i, i + stride, i + 2 stride and so on: a column of a row-major matrix.
struct Strided {
  detail::Amount stride;

  template <class T> [[nodiscard]] StridedSpan<T> part(std::span<T> all, std::size_t index) const {
    return {&all[index], ((all.size() - index - 1) / stride.value) + 1, stride.value};
  }
  void check(Range indices, std::size_t size) const {
    detail::require_parts("Strided", indices, std::min(stride.value, size));
  }
};

/// A view of a rectangle within a row-major matrix.
template <class T> class Tile {
public:
  Tile(T* first, std::size_t rows, std::size_t cols, std::size_t pitch)
      : first_(first), rows_(rows), cols_(cols), pitch_(pitch) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t cols() const { return cols_; }
  T& operator()(std::size_t row, std::size_t col) const {
    return first_[(detail::checked_subscript(row, rows_) * pitch_) + detail::checked_subscript(col, cols_)];
  }

private:
  T* first_;
  std::size_t rows_, cols_, pitch_;
};

/// Divides a row-major matrix with `matrix_cols` columns into tiles of `rows` by `cols`. Index (r, c) has the tile in
/// row r and column c. The tiles at the edges may be smaller.
struct Tiles {
  detail::Amount rows, cols, matrix_cols;

  template <class T> [[nodiscard]] Tile<T> part(std::span<T> all, std::size_t row, std::size_t col) const {
    const std::size_t pitch = matrix_cols.value;
    const std::size_t top = detail::checked_subscript(row * rows.value, all.size() / pitch);
    const std::size_t left = detail::checked_subscript(col * cols.value, pitch);
    return {&all[(top * pitch) + left], std::min(rows.value, (all.size() / pitch) - top),
            std::min(cols.value, pitch - left), pitch};
  }

  void check(Range tile_rows, Range tile_cols, std::size_t size) const {
    if (matrix_cols.value == 0 || size % matrix_cols.value != 0)
      detail::refuse_region("Tiles cannot lay " + std::to_string(size) + " elements in rows of " +
                            std::to_string(matrix_cols.value));
    detail::require_parts("Tiles, down the rows,", tile_rows, rows.pieces_of(size / matrix_cols.value));
    detail::require_parts("Tiles, along the columns,", tile_cols, cols.pieces_of(matrix_cols.value));
  }
};

/// Index i has the element at `indices[i]`. The indices are an array of any integer type, or its handle.
class Scatter {
public:
  template <class Indices>
    requires requires(const Indices& indices) { std::span(detail::unwrap(indices)); }
  Scatter(const Indices& indices) {
    const std::span numbers(detail::unwrap(indices));
    using Integer = decltype(numbers)::value_type;
    static_assert(std::integral<Integer> && sizeof(Integer) <= sizeof(std::uint64_t),
                  "ferry: Scatter takes an array of integers");
    bytes_ = std::as_bytes(numbers);
    width_ = sizeof(Integer);
    is_signed_ = std::is_signed_v<Integer>;
  }

  template <class T> [[nodiscard]] T& part(std::span<T> all, std::size_t index) const {
    return all[number_at(bytes_.data(), index)];
  }

  /// Reading all the indices is slow, so this skips a check that it has already made on the same edition of them.
  void check(Range indices, std::size_t size) const {
    detail::require_parts("Scatter", indices, bytes_.size() / width_);
    Checked now{.targets = {.numbers = bytes_.data(),
                            .width = static_cast<std::uint32_t>(width_),
                            .is_signed = is_signed_,
                            .begin = static_cast<std::uint64_t>(indices.begin),
                            .end = static_cast<std::uint64_t>(indices.end),
                            .size = size}};
    detail::check(abi::ferry_v1_edition(bytes_.data(), bytes_.size(), false, &now.edition));
    for (Checked& earlier : passed())
      if (now.edition != 0 && earlier == now)
        return std::swap(earlier, passed().front());
    detail::check(abi::ferry_v1_check_scatter(&now.targets, detail::here()));
    for (Checked& earlier : passed())
      std::swap(earlier, now);
  }

  /// Runs after the launch, which may have left the indices on its device. They then have an edition, and recording it
  /// lets the next `check` be skipped.
  void launched() const {
    if (Checked& latest = passed().front(); latest.targets.numbers == bytes_.data() && latest.edition == 0)
      detail::check(abi::ferry_v1_edition(bytes_.data(), bytes_.size(), true, &latest.edition));
  }

private:
  /// Everything that the result of a check depends on. The edition is a number from the runtime that stays the same
  /// only while the indices are unchanged on a device. It is 0 if the runtime cannot tell.
  struct Checked {
    abi::ScatterList targets;
    std::uint64_t edition = 0;

    bool operator==(const Checked&) const = default;
  };

  /// Returns the thread's recent successful checks. The first is the one that `check` last made or reused.
  static std::array<Checked, 8>& passed() {
    thread_local std::array<Checked, 8> latest{};
    return latest;
  }

  template <class Unsigned> static std::uint64_t load(const void* numbers, std::size_t index) {
    using AnyInteger [[gnu::may_alias]] = Unsigned; // `memcpy` would have a GPU load it byte by byte.
    return static_cast<const AnyInteger*>(numbers)[index];
  }

  [[nodiscard]] std::uint64_t number_at(const void* numbers, std::size_t index) const {
    if (width_ >= 4)
      return width_ == 4 ? load<std::uint32_t>(numbers, index) : load<std::uint64_t>(numbers, index);
    return width_ == 2 ? load<std::uint16_t>(numbers, index) : load<std::uint8_t>(numbers, index);
  }

  std::span<const std::byte> bytes_;
  std::size_t width_;
  bool is_signed_;
};

} // namespace ferry
