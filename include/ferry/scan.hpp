// Scans, which write the running totals of a whole array.
//
// `in` and `out` are arrays of the same size, or the handles of staged ones, and they may be the same array. The
// operation must be associative.
#pragma once

#include <ferry/detail/addition.hpp>
#include <ferry/detail/named_operation.hpp>
#include <ferry/detail/team_scan.hpp>
#include <ferry/detail/thread_scan.hpp>

#include <optional>
#include <span>
#include <string>

namespace ferry {
namespace detail {

template <class First, class Input, class Output, class Combine>
void scan_with(const Device& device, std::span<const Input> in, std::span<Output> out,
               const std::optional<First>& first, Form form, Combine combine) {
  using T = Running<First, Input, Output, Combine>;
  if (in.size() != out.size())
    check(("ferry: a scan of " + std::to_string(in.size()) + " elements cannot write " + std::to_string(out.size()))
              .c_str());
  if (in.empty())
    return;
  const Maybe<T> start{first ? static_cast<T>(*first) : blank<T>(), first.has_value()};
  const Scan<Input, T, Output, Combine> scan{in, out, start, form, combine};
  if constexpr (suits_teams<T>)
    if (device.is_gpu())
      return TeamScan<Input, T, Output, Combine>{scan}.launch(device);
  scan.by_threads(device);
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
