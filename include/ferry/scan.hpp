// Prefix sums over whole arrays. `in` and `out` are arrays of one size, or their handles, and may be the same one.
// The operation must be associative.
#pragma once

#include <ferry/detail/standard.hpp>
#include <ferry/offload.hpp>
#include <ferry/team.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ferry {
namespace detail {

using ScanTeam = Team<256>;
inline constexpr std::size_t scan_run = 8; ///< The elements that a member takes.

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

  template <class U> [[nodiscard]] Maybe run_of(const ScanTeam& team, std::span<U> in) const {
    Maybe total{};
    for (std::size_t k = 0; k < scan_run; ++k)
      if (const std::size_t at = (team.index() * scan_run) + k; at < in.size())
        total = (*this)(total, {static_cast<T>(in[at]), true});
    return total;
  }

  Combine combine;
};

/// Sums each team's share, scans those sums in the same way, and then scans each share from its start.
template <class U, class T, class Combine>
void scan(const Device& device, std::span<const U> in, std::span<T> out, std::optional<T> first, Combine combine) {
  if (in.size() != out.size())
    check(("ferry: a scan of " + std::to_string(in.size()) + " elements cannot write " + std::to_string(out.size()))
              .c_str());
  const Join<T, Combine> join{combine};
  using Maybe = Join<T, Combine>::Maybe;
  const Shape teams = ScanTeam::covering((in.size() + scan_run - 1) / scan_run);

  std::vector<T> totals(teams[0].end > 1 ? static_cast<std::size_t>(teams[0].end) : 0);
  const std::span<T> shares = totals;
  const auto staged = preload_mut(device, shares);
  if (!totals.empty()) {
    offload(device, teams, [=](ScanTeam team) {
      const Maybe total = team.reduce(join.run_of(team, in), join);
      if (team.rank() == 0)
        shares[team.id()] = total.value;
    });
    scan(device, std::span<const T>(shares), shares, std::optional<T>(), combine);
  }

  const Maybe start{first.value_or(T{}), first.has_value()};
  offload(device, teams, [=](ScanTeam team) {
    const Maybe before = team.id() == 0 ? start : join(start, {shares[team.id() - 1], true});
    Maybe sum = team.exclusive_scan(join.run_of(team, in), before, join);
    for (std::size_t k = 0; k < scan_run; ++k)
      if (const std::size_t at = (team.index() * scan_run) + k; at < in.size()) {
        const Maybe next = join(sum, {static_cast<T>(in[at]), true});
        out[at] = start.is_there ? sum.value : next.value;
        sum = next;
      }
  });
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
