// Sorts stably with any comparison: first each piece by itself, and then by one pass of merges after another.
#pragma once

#include <ferry/algorithms/merging.hpp>
#include <ferry/region.hpp>

namespace ferry::detail {
namespace kernels {

template <class T, class Less>
void sort_tile(Members team, const T* elements, T* sorted, std::size_t size, Less& less, MergeNotes notes) {
  constexpr unsigned run = TileMerge<T>::run;
  const auto me = static_cast<unsigned>(team.rank());
  const std::size_t first = team.id() * TileMerge<T>::tile;
  const auto filled = static_cast<unsigned>(std::min<std::size_t>(size - first, TileMerge<T>::tile));
  TileMerge<T> tile(me, filled);
  tile.load([&](unsigned at) { return elements[first + at]; });
  tile.sort_runs(less);
#pragma nounroll
  for (unsigned half = 1; half < members; half *= 2) {
    const unsigned leader = me & ~((2 * half) - 1);
    tile.merge(less, std::min(leader * run, filled), std::min((leader + half) * run, filled),
               std::min((leader + (2 * half)) * run, filled));
  }
  tile.store(sorted, first, size);
  if (tile.has_failed())
    notes.fail(1);
}

/// This cannot fail, so it may overwrite its input.
template <class T, class Less>
void sort_piece(std::size_t number, T* elements, T* sorted, std::size_t size, Less& less) {
  const std::size_t begin = number * long_piece;
  const std::size_t filled = std::min(size - begin, long_piece);
  const auto pass = [&](T* from, T* to, std::size_t length) {
    const auto element = [&](std::size_t at) { return ferry::unchecked(from[within(begin + at, size)]); };
    for (std::size_t start = 0; start < filled; start += 2 * length) {
      const std::size_t middle = std::min(start + length, filled);
      detail::merge_serially(
          element, {start, middle - start}, element, {middle, std::min(length, filled - middle)}, less,
          [&](std::size_t k, const T& value) { ferry::unchecked(to[within(begin + start + k, size)]) = value; });
    }
  };
  for (std::size_t length = 1; length < long_piece; length *= 4) {
    pass(elements, sorted, length);
    if (2 * length < long_piece)
      pass(sorted, elements, 2 * length);
  }
}

/// Copies one piece back, if the last pass that has not failed has written the spare array.
template <class T>
void bring_back(std::size_t number, const T* spare, T* elements, std::size_t size, std::uint64_t passes,
                std::span<const std::uint64_t> failure) {
  if ((failure[0] != 0 ? failure[0] - 1 : passes) % 2 != 0)
    for (std::size_t at = number * long_piece; at < std::min((number + 1) * long_piece, size); ++at)
      elements[at] = spare[at];
}

} // namespace kernels

/// Whatever the comparison does, each element is in the result once.
template <Mergeable T, class Less> void merge_sort(const auto& caller, T* elements, std::size_t size, Less& less) {
  if (size < 2)
    return;
  const std::size_t piece = detail::piece_length<T*, T*>(caller);
  const std::size_t pieces = pieces_of(size, piece);
  Buffer<T> spare = caller.template scratch<T>(size);
  Buffer<std::uint64_t> cells = caller.zeros(pieces + 1);
  const MergeNotes notes = notes_in(cells);
  caller.choose(
      [&](const auto& on) {
        on.template launch<kernels::sort_tile<T, Less>>(pieces, elements, spare.data(), size, less, notes);
      },
      [&](const auto& on) {
        on.template launch<kernels::sort_piece<T, Less>>(pieces, elements, spare.data(), size, less);
      });

  std::uint64_t passes = 1;
  for (std::size_t in_run = 1; in_run < pieces; in_run *= 2) {
    const bool ends_in_spare = ++passes % 2 != 0;
    T* const from = ends_in_spare ? elements : spare.data();
    const MergePass<T*, T*> pass{from, from, size, size, in_run * piece, in_run * piece, piece, 2 * in_run, passes};
    detail::run_merge_pass(caller, pass, ends_in_spare ? spare.data() : elements, less, notes);
  }
  caller.template launch<kernels::bring_back<T>>(pieces_of(size, long_piece), spare.data(), elements, size, passes,
                                                 notes.failure);
}

} // namespace ferry::detail
