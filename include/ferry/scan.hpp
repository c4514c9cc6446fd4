// Scans, which write the running totals of a whole array.
//
// `in` and `out` are arrays of the same size, or the handles of staged ones, and they may be the same array. The
// operation must be associative.
#pragma once

#include <ferry/buffer.hpp>
#include <ferry/detail/addition.hpp>
#include <ferry/detail/named_operation.hpp>
#include <ferry/detail/standard.hpp>
#include <ferry/offload.hpp>
#include <ferry/region.hpp>
#include <ferry/team.hpp>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace ferry {
namespace detail {

/// Says whether the total at each position includes the element at that position.
enum class Form : bool { inclusive, exclusive };

/// Extends an operation to values that may be absent. An absent value acts as the identity, so the user's operation
/// does not need one.
template <class T, class Combine> struct Join {
  struct Maybe {
    T value = blank<T>();
    bool is_there = false;
  };

  Maybe operator()(const Maybe& a, const Maybe& b) const {
    if (!a.is_there)
      return {b.value, b.is_there};
    if (!b.is_there)
      return {a.value, true};
    return {combined(combine, a.value, b.value), true};
  }

  /// Combines `before` with `at(first)` to `at(end - 1)`, in that order.
  [[nodiscard]] Maybe fold(Maybe before, std::size_t first, std::size_t end, const auto& at) const {
    for (std::size_t k = first; k < end; ++k)
      before = (*this)(before, {static_cast<T>(at(k)), true});
    return before;
  }

  Combine combine;
};

/// Scans an array with two launches. The array is cut into consecutive pieces, called shares. The first launch sums
/// each share. The second scans each share, starting from the sum of the shares before it. All sums have type `T`.
///
/// On a GPU each share goes to a team. On the CPU device, or if `T` is large, it goes to one thread.
template <class Input, class T, class Output, class Combine> struct Scan {
  using Maybe = Join<T, Combine>::Maybe;
  /// Teams are smaller for a large `T`, so that a few values for each member still fit in shared memory.
  using Members = Team<sizeof(T) <= 24 ? 256 : 64>;
  static constexpr bool suits_teams = sizeof(T) <= 128;
  /// A team works through its share one tile at a time. Each member scans a run of this many consecutive elements of
  /// the tile.
  static constexpr std::size_t run = std::max<std::size_t>(64 / std::max<std::size_t>(sizeof(T), 8), 1);
  static constexpr std::size_t tile = run * Members::size;

  Scan(const Device& device, std::span<const Input> from, std::span<Output> to, Maybe first, Form which,
       Combine combine)
      : in(from), out(to), start(first), form(which), join{combine} {
    const std::size_t most_shares = device.is_gpu() ? 512 : 64;
    tiles = ((in.size() - 1) / (most_shares * tile)) + 1;
    shares = ((in.size() - 1) / (tiles * tile)) + 1;
  }

  /// Adds an element to the sum so far, and returns the result for that element.
  [[nodiscard]] T advance(Maybe& sum, const T& element) const {
    const Maybe before = std::exchange(sum, join(sum, {element, true}));
    return form == Form::exclusive ? before.value : sum.value;
  }

  /// The write needs no race proof: even if `in` is `out`, only the thread that writes an element reads it.
  void write(std::size_t at, const T& value) const { unchecked(out[at]) = static_cast<Output>(value); }

  void by_threads(const Device& device, std::span<T> totals) const {
    offload(device, shares - 1, [=, this](std::size_t share) {
      const auto element = [this](std::size_t k) { return in[k]; };
      totals[share] = join.fold({}, share * tiles * tile, (share + 1) * tiles * tile, element).value;
    });
    offload(device, shares, [=, this](std::size_t share) {
      Maybe sum = join.fold(start, 0, share, [&](std::size_t k) { return totals[k]; });
      for (std::size_t at = share * tiles * tile; at < std::min((share + 1) * tiles * tile, in.size()); ++at)
        write(at, advance(sum, static_cast<T>(in[at])));
    });
  }

  /// Holds one tile in shared memory. Members load and store it by rows, so that neighbouring members touch
  /// neighbouring elements of the arrays, and they scan it by runs.
  struct Staging {
    /// The distance between runs. A gap of one cell after each run puts the members' runs in different memory banks.
    static constexpr std::size_t pitch = run == 1 ? 1 : run + 1;

    [[nodiscard]] T& in_run(const Members& team, std::size_t k) const { return cells[(team.rank() * pitch) + k]; }
    [[nodiscard]] T& in_row(const Members& team, std::size_t row) const {
      const std::size_t cell = (row * Members::size) + team.rank();
      return cells[(cell / run * pitch) + (cell % run)];
    }

    T* cells = shared_array<T, pitch * Members::size>();
  };

  /// Calls `work(0)` to `work(run - 1)` without a loop, so that all the loads start before the first result is needed.
  static void for_each_of_run(const auto& work) {
    [&]<std::size_t... Position>(std::index_sequence<Position...>) {
      (work(Position), ...);
    }(std::make_index_sequence<run>{});
  }

  /// Loads the tile that starts at element `first`, and returns the sum of the calling member's run. `IsWhole` is false
  /// only for the array's last tile, which may be short.
  template <bool IsWhole>
  [[nodiscard]] Maybe load_tile(const Members& team, const Staging& staged, std::size_t first) const {
    auto mine = blank<std::array<T, run>>();
    for_each_of_run([&](std::size_t row) {
      if (const std::size_t at = first + (row * Members::size) + team.rank(); IsWhole || at < in.size())
        mine[row] = static_cast<T>(in[at]);
    });
    barrier();
    for_each_of_run([&](std::size_t row) { staged.in_row(team, row) = mine[row]; });
    barrier();
    const auto exists = [&](std::size_t k) { return IsWhole || first + (team.rank() * run) + k < in.size(); };
    T sum = staged.in_run(team, 0);
    for_each_of_run([&](std::size_t k) {
      if (k > 0 && exists(k))
        sum = combined(join.combine, sum, staged.in_run(team, k));
    });
    return {sum, exists(0)};
  }

  void sum_share(const Members& team, std::span<T> totals) const {
    const Staging staged;
    Maybe total{};
    for (std::size_t k = 0; k < tiles; ++k) {
      const T mine = load_tile<true>(team, staged, ((team.id() * tiles) + k) * tile).value;
      total = join(total, {team.reduce(mine, join.combine), true});
    }
    if (team.rank() == 0)
      totals[team.id()] = total.value;
  }

  /// Scans the tile that starts at element `first`, given the sum `before` it. If the tile is whole, this returns the
  /// sum up to its end.
  template <bool IsWhole>
  [[nodiscard]] Maybe scan_tile(const Members& team, const Staging& staged, std::size_t first, Maybe before) const {
    const Maybe mine = load_tile<IsWhole>(team, staged, first);
    Maybe sum = before;
    if constexpr (IsWhole) {
      const auto sums = team.prefixes(mine.value, join.combine);
      if (team.rank() > 0)
        sum = join(before, {sums[team.rank() - 1], true});
      before = join(before, {sums[Members::size - 1], true});
    } else {
      sum = team.exclusive_scan(mine, before, join);
    }
    for_each_of_run([&](std::size_t k) {
      if (IsWhole || first + (team.rank() * run) + k < in.size())
        staged.in_run(team, k) = advance(sum, T(staged.in_run(team, k)));
    });
    barrier();
    for_each_of_run([&](std::size_t row) {
      if (const std::size_t at = first + (row * Members::size) + team.rank(); IsWhole || at < out.size())
        write(at, staged.in_row(team, row));
    });
    return before;
  }

  void scan_share(const Members& team, std::span<const T> totals) const {
    const Staging staged;
    const std::size_t each = (shares + Members::size - 1) / Members::size;
    const Maybe earlier = join.fold({}, team.rank() * each, std::min((team.rank() + 1) * each, team.id()),
                                    [&](std::size_t k) { return totals[k]; });
    Maybe before = join(start, team.reduce(earlier, join));
    for (std::size_t k = 0; k < tiles; ++k) {
      const std::size_t first = ((team.id() * tiles) + k) * tile;
      if (first + tile <= in.size())
        before = scan_tile<true>(team, staged, first, before);
      else if (first < in.size())
        before = scan_tile<false>(team, staged, first, before);
    }
  }

  void by_teams(const Device& device, std::span<T> totals) const {
    offload(device, shares - 1, [=, this](Members team) { sum_share(team, totals); });
    offload(device, shares, [=, this](Members team) { scan_share(team, totals); });
  }

  std::span<const Input> in;
  std::span<Output> out;
  Maybe start;
  Form form;
  Join<T, Combine> join;
  std::size_t tiles; ///< The number of tiles in each share.
  std::size_t shares;
};

template <class First, class Input, class Output, class Combine>
void scan_with(const Device& device, std::span<const Input> in, std::span<Output> out,
               const std::optional<First>& first, Form form, Combine combine) {
  using T = Running<First, Input, Output, Combine>;
  using Work = Scan<Input, T, Output, Combine>;
  if (in.size() != out.size())
    check(("ferry: a scan of " + std::to_string(in.size()) + " elements cannot write " + std::to_string(out.size()))
              .c_str());
  if (in.empty())
    return;
  const Work work(device, in, out, {first ? static_cast<T>(*first) : blank<T>(), first.has_value()}, form, combine);
  Buffer<T> scratch(device, work.shares - 1, Unset{});
  const std::span<T> totals = scratch;
  if constexpr (Work::suits_teams)
    if (device.is_gpu())
      return work.by_teams(device, totals);
  work.by_threads(device, totals);
}

template <class T>
concept Array = requires(T& array) { std::span(unwrap(array)); };

template <class Out> using ElementOf = decltype(std::span(unwrap(std::declval<Out&>())))::value_type;

template <class Tag, class In, class Out, class First, class Combine>
void scan(const Device& device, const In& in, Out& out, const std::optional<First>& first, Form form, Combine combine) {
  const std::span<const ElementOf<const In>> from(unwrap(in));
  const std::span<ElementOf<Out>> to(unwrap(out));
  if constexpr (std::is_pointer_v<Combine>)
    with_target(combine, [&](auto target) { detail::scan_with(device, from, to, first, form, target); });
  else
    detail::scan_with(device, from, to, first, form, combine);
}

} // namespace detail

// Callers never name the template parameter `Tag`. Its default is a new type at each call, which lets the plugin tell
// the calls apart.

/// `out[i] = in[0] + ... + in[i]`
template <detail::Array In, detail::Array Out, class Combine = detail::Plus,
          class Tag = detail::Unique<decltype([] {})>>
void inclusive_scan(const Device& device, const In& in, Out&& out, Combine combine = {}) {
  detail::scan<Tag>(device, in, out, std::optional<detail::ElementOf<const In>>(), detail::Form::inclusive, combine);
}

template <detail::Array In, detail::Array Out, class Combine = detail::Plus,
          class Tag = detail::Unique<decltype([] {})>>
void inclusive_scan(const In& in, Out&& out, Combine combine = {}) {
  detail::scan<Tag>(Device::current(), in, out, std::optional<detail::ElementOf<const In>>(), detail::Form::inclusive,
                    combine);
}

/// `out[i] = first + in[0] + ... + in[i]`
template <detail::Array In, detail::Array Out, class Combine, class First, class Tag = detail::Unique<decltype([] {})>>
void inclusive_scan(const Device& device, const In& in, Out&& out, Combine combine, First first) {
  detail::scan<Tag>(device, in, out, std::optional<First>(first), detail::Form::inclusive, combine);
}

template <detail::Array In, detail::Array Out, class Combine, class First, class Tag = detail::Unique<decltype([] {})>>
void inclusive_scan(const In& in, Out&& out, Combine combine, First first) {
  detail::scan<Tag>(Device::current(), in, out, std::optional<First>(first), detail::Form::inclusive, combine);
}

/// `out[i] = first + in[0] + ... + in[i - 1]`
template <detail::Array In, detail::Array Out, class First = detail::ElementOf<Out>, class Combine = detail::Plus,
          class Tag = detail::Unique<decltype([] {})>>
void exclusive_scan(const Device& device, const In& in, Out&& out, First first = detail::default_first<First>(),
                    Combine combine = {}) {
  detail::scan<Tag>(device, in, out, std::optional<First>(first), detail::Form::exclusive, combine);
}

template <detail::Array In, detail::Array Out, class First = detail::ElementOf<Out>, class Combine = detail::Plus,
          class Tag = detail::Unique<decltype([] {})>>
void exclusive_scan(const In& in, Out&& out, First first = detail::default_first<First>(), Combine combine = {}) {
  detail::scan<Tag>(Device::current(), in, out, std::optional<First>(first), detail::Form::exclusive, combine);
}

} // namespace ferry
