// Merges runs that lie in a team's shared memory.
#pragma once

#include <ferry/detail/caller.hpp>
#include <ferry/detail/iterators.hpp>
#include <ferry/detail/relay.hpp>

#include <algorithm>
#include <array>

namespace ferry::detail {

/// Returns how many of the first `count` merged elements come from the first run. `is_second_less(a, b)` compares the
/// second run's element `b` with the first run's element `a`.
template <class Size> Size find_split(Size count, Size first_size, Size second_size, const auto& is_second_less) {
  Size low = count - std::min(count, second_size);
  Size high = std::min(count, first_size);
  while (low < high) {
    const Size middle = (low + high) / 2;
    const bool is_less = is_second_less(middle, count - 1 - middle);
    high = is_less ? middle : high;
    low = is_less ? low : middle + 1;
  }
  return low;
}

/// The merges of a team, in shared memory. Each member keeps a few consecutive elements of the result.
template <class T> class TileMerge {
public:
  /// An odd length puts the members' elements in different memory banks.
  static constexpr unsigned run = std::clamp<unsigned>(68 / sizeof(T), 2, 17) | 1;
  static constexpr unsigned tile = run * members;

  TileMerge(unsigned me, unsigned size) : me_(me), size_(size) {}

  /// Fills the tile with `element(position)`.
  void load(const auto& element) {
    auto mine = blank<Run>();
    unrolled<run>([&](unsigned row) { mine[row] = element(std::min((row * members) + me_, size_ - 1)); });
    unrolled<run>([&](unsigned row) { staged_[(row * members) + me_] = mine[row]; });
    barrier();
  }

  /// Sorts each member's own elements, by exchanges of neighbours.
  void sort_runs(auto& less) {
    auto mine = blank<Run>();
    unrolled<run>([&](unsigned k) { mine[k] = staged_[(me_ * run) + k]; });
    const auto exchange = [&](unsigned k) {
      T low = mine[k];
      T high = mine[k + 1];
      const bool is_reversed = (me_ * run) + k + 1 < size_ && less(high, low);
      mine[k] = is_reversed ? high : low;
      mine[k + 1] = is_reversed ? low : high;
    };
#pragma nounroll // Hundreds of copies of the comparison would take minutes to compile.
    for (unsigned round = 0; round < run; round += 2) {
      unrolled<run / 2>([&](unsigned pair) { exchange(2 * pair); });
      unrolled<run / 2>([&](unsigned pair) { exchange((2 * pair) + 1); });
    }
    stage(mine);
  }

  /// Merges the two runs that lie between those positions, and in which the member's own elements fall.
  void merge(auto& less, unsigned begin, unsigned middle, unsigned end) {
    const unsigned count = std::min(me_ * run, end) - begin;
    const unsigned split = detail::find_split(count, middle - begin, end - middle, [&](unsigned a, unsigned b) {
      T first = at(begin + a);
      T second = at(middle + b);
      return static_cast<bool>(less(second, first));
    });
    unsigned a = begin + split;
    unsigned b = middle + count - split;
    starts_[me_] = a;
    T first = at(a);
    T second = at(b);
    auto mine = blank<Run>();
    unrolled<run>([&](unsigned k) {
      const bool takes_second = b < end && (a >= middle || less(second, first));
      mine[k] = takes_second ? second : first;
      a += takes_second ? 0 : 1;
      b += takes_second ? 1 : 0;
      const T next = at(takes_second ? b : a);
      first = takes_second ? first : next;
      second = takes_second ? next : second;
    });
    barrier();
    has_failed_ |= (me_ + 1) * run < end && a != starts_[(me_ + 1) % members];
    stage(mine);
  }

  /// Writes the tile to the output from position `first` on.
  void store(const auto& output, std::size_t first, std::size_t size) const {
    unrolled<run>([&](std::size_t row) {
      if (const std::size_t at = first + (row * members) + me_; at < size)
        *detail::advanced(output, at) = staged_[(row * members) + me_];
    });
  }

  /// Says whether this member has met a contradiction.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

private:
  /// No member has this type. The proof would lose track of the other members, as it does of an array's elements.
  using Run = std::array<T, run>;

  [[nodiscard]] T at(unsigned position) const { return staged_[within(position, tile)]; }

  void stage(const Run& mine) {
    unrolled<run>([&](unsigned k) { staged_[(me_ * run) + k] = mine[k]; });
    barrier();
  }

  unsigned me_, size_;
  bool has_failed_ = false;
  T* staged_ = shared_array<T, tile>();
  unsigned* starts_ = shared_array<unsigned, members>();
};

} // namespace ferry::detail
