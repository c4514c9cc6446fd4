// Scans, which write the running totals of a whole array.
//
// `in` and `out` are arrays of the same size, or the handles of staged ones, and they may be the same array. The
// operation must be associative.
#pragma once

#include <ferry/detail/addition.hpp>
#include <ferry/detail/named_operation.hpp>
#include <ferry/detail/scanning.hpp>

#include <optional>
#include <span>
#include <string>

namespace ferry {
namespace detail {

template <class T>
concept Array = requires(T& array) { std::span(unwrap(array)); };

template <class Out> using ElementOf = decltype(std::span(unwrap(std::declval<Out&>())))::value_type;

/// Applies a fresh copy of the operation each time.
template <class Combine> class ByCopy {
public:
  explicit ByCopy(const Combine& combine) : combine_(combine) {}
  template <class T> T operator()(const T& a, const T& b) const { return detail::combined(combine_, a, b); }

private:
  Combine combine_;
};

template <class Tag, class In, class Out, class First, class Combine>
void scan(const Device& device, const In& in, Out& out, const std::optional<First>& first, Form form, Combine combine) {
  const Caller<Tag> caller(device);
  const std::span<const ElementOf<const In>> input(unwrap(in));
  const std::span<ElementOf<Out>> output(unwrap(out));
  if (input.size() != output.size())
    caller.refuse("a scan of " + std::to_string(input.size()) + " elements cannot write " +
                  std::to_string(output.size()));
  const auto run = [&]<class Operation>(Operation& operation) {
    using T = Running<First, ElementOf<const In>, ElementOf<Out>, Operation>;
    const Maybe<T> start{first ? static_cast<T>(*first) : blank<T>(), first.has_value()};
    ByCopy<Operation> by_copy(operation);
    Itself term;
    detail::run_scan(caller, input, output, input.size(), start, form, by_copy, term);
  };
  if (!detail::with_targets<Origin::algorithm, 1>(run, combine))
    caller.refuse(unknown_target);
}

} // namespace detail

// Callers never name the template parameter `Tag`. Its default is a new type at each call, which lets the plugin tell
// the calls apart.

/// `out[i] = in[0] + ... + in[i]`
template <detail::Array In, detail::Array Out, class Combine = detail::Plus,
          class Tag = detail::Unique<decltype([] {}), detail::Form>>
void inclusive_scan(const Device& device, const In& in, Out&& out, Combine combine = {}) {
  detail::scan<Tag>(device, in, out, std::optional<detail::ElementOf<const In>>(), detail::Form::inclusive, combine);
}

template <detail::Array In, detail::Array Out, class Combine = detail::Plus,
          class Tag = detail::Unique<decltype([] {}), detail::Form>>
void inclusive_scan(const In& in, Out&& out, Combine combine = {}) {
  detail::scan<Tag>(Device::current(), in, out, std::optional<detail::ElementOf<const In>>(), detail::Form::inclusive,
                    combine);
}

/// `out[i] = first + in[0] + ... + in[i]`
template <detail::Array In, detail::Array Out, class Combine, class First,
          class Tag = detail::Unique<decltype([] {}), detail::Form>>
void inclusive_scan(const Device& device, const In& in, Out&& out, Combine combine, First first) {
  detail::scan<Tag>(device, in, out, std::optional<First>(first), detail::Form::inclusive, combine);
}

template <detail::Array In, detail::Array Out, class Combine, class First,
          class Tag = detail::Unique<decltype([] {}), detail::Form>>
void inclusive_scan(const In& in, Out&& out, Combine combine, First first) {
  detail::scan<Tag>(Device::current(), in, out, std::optional<First>(first), detail::Form::inclusive, combine);
}

/// `out[i] = first + in[0] + ... + in[i - 1]`
template <detail::Array In, detail::Array Out, class First = detail::ElementOf<Out>, class Combine = detail::Plus,
          class Tag = detail::Unique<decltype([] {}), detail::Form>>
void exclusive_scan(const Device& device, const In& in, Out&& out, First first = detail::default_first<First>(),
                    Combine combine = {}) {
  detail::scan<Tag>(device, in, out, std::optional<First>(first), detail::Form::exclusive, combine);
}

template <detail::Array In, detail::Array Out, class First = detail::ElementOf<Out>, class Combine = detail::Plus,
          class Tag = detail::Unique<decltype([] {}), detail::Form>>
void exclusive_scan(const In& in, Out&& out, First first = detail::default_first<First>(), Combine combine = {}) {
  detail::scan<Tag>(Device::current(), in, out, std::optional<First>(first), detail::Form::exclusive, combine);
}

} // namespace ferry
