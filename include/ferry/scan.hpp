// Prefix sums over whole arrays. `in` and `out` are arrays of one size, or their handles, and may be the same one.
// The operation must be associative.
#pragma once

#include <ferry/detail/standard.hpp>
#include <ferry/offload.hpp>
#include <ferry/team.hpp>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ferry {
namespace detail {

/// Joins what may be nothing, so that an operation needs no identity.
template <class T, class Combine> struct Join {
  struct Maybe {
    T value;
    bool is_there;
  };

  Maybe operator()(const Maybe& a, const Maybe& b) const {
    if (!a.is_there || !b.is_there)
      return a.is_there ? a : b;
    return {static_cast<T>(combine(a.value, b.value)), true};
  }

  /// `before`, and then `at(first)` to `at(end - 1)`.
  [[nodiscard]] Maybe fold(Maybe before, std::size_t first, std::size_t end, const auto& at) const {
    for (std::size_t k = first; k < end; ++k)
      before = (*this)(before, {static_cast<T>(at(k)), true});
    return before;
  }

  Combine combine;
};

/// The array is cut into shares. One launch sums each, and a second scans each from the sum of those before it.
template <class U, class T, class Combine> struct Scan {
  using Maybe = Join<T, Combine>::Maybe;
  using Members = Team<256>;
  /// A team works through its share a tile at a time, and each member takes this many neighbours in a tile.
  static constexpr std::size_t run = std::max<std::size_t>(64 / std::max<std::size_t>(sizeof(T), 8), 1);
  static constexpr std::size_t tile = run * Members::size;

  Scan(const Device& device, std::span<const U> from, std::span<T> to, Maybe first, Combine combine)
      : in(from), out(to), start(first), join{combine} {
    const std::size_t most_shares = device.is_gpu() ? 1024 : 64;
    tiles = ((in.size() - 1) / (most_shares * tile)) + 1;
    shares = ((in.size() - 1) / (tiles * tile)) + 1;
  }

  /// Goes on from `sum` over `from(first)` to `from(end - 1)`, and assigns the results to `to(k)`.
  void scan_run(Maybe sum, std::size_t first, std::size_t end, const auto& from, const auto& to) const {
    for (std::size_t k = first; k < end; ++k) {
      const Maybe next = join(sum, {static_cast<T>(from(k)), true});
      to(k) = start.is_there ? sum.value : next.value;
      sum = next;
    }
  }

  void on_cpu(const Device& device, std::span<T> totals) const {
    const auto element = [this](std::size_t k) { return in[k]; };
    offload(device, shares - 1, [=, this](std::size_t share) {
      totals[share] = join.fold({}, share * tiles * tile, (share + 1) * tiles * tile, element).value;
    });
    offload(device, shares, [=, this](std::size_t share) {
      const std::size_t first = share * tiles * tile;
      scan_run(join.fold(start, 0, share, [&](std::size_t k) { return totals[k]; }), first,
               std::min(first + (tiles * tile), in.size()), element, [this](std::size_t k) -> T& { return out[k]; });
    });
  }

  /// A tile passes through shared memory, so that neighbouring members touch neighbouring elements of the arrays.
  struct Staging {
    /// With a gap after each run, which keeps the members' runs in different banks.
    T& operator()(std::size_t k) const { return cells[run == 1 ? k : k + (k / run)]; }
    T* cells = shared_array<T, run == 1 ? tile : tile + Members::size>();
  };

  /// Returns the sum of the caller's run, in a tile that has `count` elements.
  [[nodiscard]] Maybe load_tile(const Members& team, const Staging& staged, std::size_t first,
                                std::size_t count) const {
    barrier();
    std::array<T, run> mine{};
    for (std::size_t k = 0; k < run; ++k)
      if (const std::size_t cell = (k * Members::size) + team.rank(); cell < count)
        mine[k] = static_cast<T>(in[first + cell]);
    for (std::size_t k = 0; k < run; ++k)
      staged((k * Members::size) + team.rank()) = mine[k];
    barrier();
    return join.fold({}, team.rank() * run, std::min((team.rank() + 1) * run, count), staged);
  }

  void sum_share(const Members& team, std::span<T> totals) const {
    const Staging staged;
    Maybe total{};
    for (std::size_t k = 0; k < tiles; ++k)
      total = join(total, team.reduce(load_tile(team, staged, ((team.id() * tiles) + k) * tile, tile), join));
    if (team.rank() == 0)
      totals[team.id()] = total.value;
  }

  void scan_share(const Members& team, std::span<const T> totals) const {
    const Staging staged;
    const std::size_t each = (team.id() + Members::size - 1) / Members::size;
    const Maybe earlier = join.fold({}, team.rank() * each, std::min((team.rank() + 1) * each, team.id()),
                                    [&](std::size_t k) { return totals[k]; });
    Maybe before = join(start, team.reduce(earlier, join));
    for (std::size_t k = 0; k < tiles; ++k) {
      const std::size_t first = ((team.id() * tiles) + k) * tile;
      const std::size_t count = first < in.size() ? std::min(tile, in.size() - first) : 0;
      const auto sums = team.prefixes(load_tile(team, staged, first, count), join);
      scan_run(team.rank() == 0 ? before : join(before, sums[team.rank() - 1]), team.rank() * run,
               std::min((team.rank() + 1) * run, count), staged, staged);
      before = join(before, sums[Members::size - 1]);
      barrier();
      for (std::size_t row = 0; row < run; ++row)
        if (const std::size_t cell = (row * Members::size) + team.rank(); first + cell < in.size())
          out[first + cell] = staged(cell);
    }
  }

  void on_gpu(const Device& device, std::span<T> totals) const {
    offload(device, shares - 1, [=, this](Members team) { sum_share(team, totals); });
    offload(device, shares, [=, this](Members team) { scan_share(team, totals); });
  }

  std::span<const U> in;
  std::span<T> out;
  Maybe start;
  Join<T, Combine> join;
  std::size_t tiles; ///< To a share.
  std::size_t shares;
};

template <class U, class T, class Combine>
void scan(const Device& device, std::span<const U> in, std::span<T> out, std::optional<T> first, Combine combine) {
  if (in.size() != out.size())
    check(("ferry: a scan of " + std::to_string(in.size()) + " elements cannot write " + std::to_string(out.size()))
              .c_str());
  if (in.empty())
    return;
  const Scan<U, T, Combine> work(device, in, out, {first.value_or(T{}), first.has_value()}, combine);
  std::vector<T> scratch(work.shares - 1);
  const std::span<T> totals = scratch;
  const auto staged = preload_mut(device, totals);
  if (device.is_gpu())
    work.on_gpu(device, totals);
  else
    work.on_cpu(device, totals);
}

template <class In> auto read_only(const In& in) {
  const std::span elements(unwrap(in));
  return std::span<const typename decltype(elements)::value_type>(elements);
}

template <class T>
concept Array = requires(T& array) { std::span(unwrap(array)); };

template <class Out> using ElementOf = decltype(std::span(unwrap(std::declval<Out&>())))::value_type;

} // namespace detail

/// `out[i] = in[0] + ... + in[i]`
template <detail::Array In, detail::Array Out, class Combine = std::plus<>>
void inclusive_scan(const Device& device, const In& in, Out&& out, Combine combine = {}) {
  using T = detail::ElementOf<Out>;
  detail::scan(device, detail::read_only(in), std::span<T>(detail::unwrap(out)), std::optional<T>(), combine);
}

template <detail::Array In, detail::Array Out, class Combine = std::plus<>>
void inclusive_scan(const In& in, Out&& out, Combine combine = {}) {
  ferry::inclusive_scan(Device::current(), in, out, combine);
}

/// `out[i] = first + in[0] + ... + in[i - 1]`
template <detail::Array In, detail::Array Out, class Combine = std::plus<>>
void exclusive_scan(const Device& device, const In& in, Out&& out, detail::ElementOf<Out> first = {},
                    Combine combine = {}) {
  using T = detail::ElementOf<Out>;
  detail::scan(device, detail::read_only(in), std::span<T>(detail::unwrap(out)), std::optional(first), combine);
}

template <detail::Array In, detail::Array Out, class Combine = std::plus<>>
void exclusive_scan(const In& in, Out&& out, detail::ElementOf<Out> first = {}, Combine combine = {}) {
  ferry::exclusive_scan(Device::current(), in, out, first, combine);
}

} // namespace ferry
