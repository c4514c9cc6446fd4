// Runs a scan: by teams in one pass on a GPU, and otherwise by shares in two.
#pragma once

#include <ferry/detail/caller.hpp>
#include <ferry/detail/iterators.hpp>
#include <ferry/detail/relay.hpp>

#include <array>
#include <span>
#include <utility>

namespace ferry::detail {

/// Says whether the total at each position includes the element at that position.
enum class Form : bool { inclusive, exclusive };

/// The kernels of a scan of `term(element)`. All sums have type `T`.
template <class In, class Out, class T, class Combine, class Term> struct Scan {
  /// Each member scans a run of this many consecutive elements. A team waits for much of its life, so only large tiles
  /// keep the memory busy: they take up to 46 of the 48 KiB. An odd length puts the runs in different memory banks.
  static constexpr unsigned run = (std::min<unsigned>(46 * 1024 / members / sizeof(T), 39) - 1) | 1;
  static constexpr unsigned tile = run * members;

  static void by_teams(const auto& caller, In input, Out output, std::size_t size, const Maybe<T>& start, Form form,
                       Combine& combine, Term& term) {
    const std::size_t tiles = pieces_of(size, tile);
    Buffer<std::uint64_t> cells = caller.zeros(Board<T>::cells_for(tiles));
    caller.template launch<scan_tile>(tiles, input, output, size, start, form, combine, term, Board<T>{cells});
  }

  static void by_shares(const auto& caller, In input, Out output, std::size_t size, const Maybe<T>& start, Form form,
                        Combine& combine, Term& term) {
    const Shares shares(size, caller.is_on_gpu(), sizeof(T) <= 24 ? 2048 : 64);
    Buffer<T> totals = caller.template scratch<T>(shares.count() - 1);
    caller.template launch<sum_share>(totals.size(), input, shares, combine, term, totals);
    caller.template launch<scan_share>(shares.count(), input, output, shares, start, form, combine, term, totals);
  }

private:
  static T read(const In& input, std::size_t at, Term& term) {
    return static_cast<T>(term(*detail::advanced(input, at)));
  }

  static void write(const Out& output, std::size_t at, const T& sum) {
    if constexpr (std::is_assignable_v<Reference<Out>, const T&>)
      *detail::advanced(output, at) = sum;
    else
      *detail::advanced(output, at) = static_cast<Value<Out>>(sum);
  }

  /// Adds an element to the sum so far, and returns the result for that element.
  static T advance(Combine& combine, Form form, Maybe<T>& sum, const T& element) {
    const Maybe<T> before = std::exchange(sum, detail::joined(combine, sum, element));
    return form == Form::exclusive ? before.value : sum.value;
  }

  static void sum_share(std::size_t share, In input, Shares shares, Combine& combine, Term& term, std::span<T> totals) {
    T sum = read(input, shares.begin(share), term);
    for (std::size_t at = shares.begin(share) + 1; at < shares.begin(share + 1); ++at)
      sum = detail::applied(combine, sum, read(input, at, term));
    totals[share] = sum;
  }

  static void scan_share(std::size_t share, In input, Out output, Shares shares, Maybe<T> start, Form form,
                         Combine& combine, Term& term, std::span<const T> totals) {
    for (std::size_t earlier = 0; earlier < share; ++earlier)
      start = detail::joined(combine, start, totals[earlier]);
    for (std::size_t at = shares.begin(share); at < shares.end(share); ++at)
      write(output, at, advance(combine, form, start, read(input, at, term)));
  }

  /// Members load and store the tile by rows, so that neighbouring members touch neighbouring elements of the arrays.
  static void scan_tile(Members team, In input, Out output, std::size_t size, Maybe<T> start, Form form,
                        Combine& combine, Term& term, Board<T> board) {
    const auto me = static_cast<unsigned>(team.rank());
    const std::size_t number = detail::take_ticket(team, board.cells);
    T* const staged = shared_array<T, tile>();
    auto column = blank<std::array<T, run>>();
    unrolled<run>([&](std::size_t row) {
      if (const std::size_t at = (number * tile) + (row * members) + me; at < size)
        column[row] = read(input, at, term);
    });
    unrolled<run>([&](unsigned row) { staged[(row * members) + me] = column[row]; });
    barrier();

    const auto filled = static_cast<unsigned>(std::min<std::size_t>(size - (number * tile), tile));
    const unsigned length = filled - std::min(filled, me * run);
    T* const mine = staged + (me * run);
    T of_run = mine[0];
    for_run(length, [&](unsigned k) {
      if (k > 0)
        of_run = detail::applied(combine, of_run, mine[k]);
    });
    const Sums<T> within = detail::across_team(combine, me, of_run, (filled + run - 1) / run);

    Maybe<T> sum = detail::look_back(combine, me, board, number, within.total, start);
    if (me > 0 && length > 0)
      sum = detail::joined(combine, sum, within.lower);
    for_run(length, [&](unsigned k) { mine[k] = advance(combine, form, sum, T(mine[k])); });
    barrier();
    // The test is not spelt as the one above, whose outcomes would otherwise stay in registers until here.
    unrolled<run>([&](unsigned row) {
      if (const unsigned cell = (row * members) + me; cell < filled)
        write(output, (number * tile) + cell, staged[cell]);
    });
  }

  /// Calls `work(k)` for each `k` below both `length` and `run`. A whole run has no loop, so that all its loads start
  /// before the first result is needed.
  static void for_run(unsigned length, const auto& work) {
    if (length >= run) {
      unrolled<run>(work);
    } else {
#pragma nounroll
      for (unsigned k = 0; k < length; ++k)
        work(k);
    }
  }
};

template <class In, class Out, class T, class Combine, class Term>
void run_scan(const auto& caller, In input, Out output, std::size_t size, const Maybe<T>& start, Form form,
              Combine& combine, Term& term) {
  using Kernels = Scan<In, Out, T, Combine, Term>;
  if (size > 0)
    caller.template choose<suits_teams<T>>(
        [&](const auto& on) { Kernels::by_teams(on, input, output, size, start, form, combine, term); },
        [&](const auto& on) { Kernels::by_shares(on, input, output, size, start, form, combine, term); });
}

} // namespace ferry::detail
