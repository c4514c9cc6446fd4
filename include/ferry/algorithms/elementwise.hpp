// The algorithms that are one launch, with an index for each element.
//
// Here and in the other files of this folder, the namespace `kernels` has what devices run. The namespace `algorithms`
// has the standard's functions, with a `Caller` in place of the policy.
#pragma once

#include <ferry/detail/caller.hpp>
#include <ferry/detail/iterators.hpp>

#include <algorithm>
#include <functional>

namespace ferry::detail {
namespace kernels {

template <class In, class Function> void for_each(IndexOf<In> i, In input, Function& function) {
  static_cast<void>(function(*detail::advanced(input, i)));
}

template <class In, class Out, class Function> void transform(IndexOf<In> i, In input, Out output, Function& function) {
  *detail::advanced(output, i) = function(*detail::advanced(input, i));
}

template <class In, class Other, class Out, class Function>
void transform_pairs(IndexOf<In> i, In input, Other second, Out output, Function& function) {
  *detail::advanced(output, i) = function(*detail::advanced(input, i), *detail::advanced(second, i));
}

template <class In, class Out> void copy(IndexOf<In> i, In input, Out output) {
  *detail::advanced(output, i) = *detail::advanced(input, i);
}

template <class Out, class T> void fill(IndexOf<Out> i, Out output, const T& value) {
  *detail::advanced(output, i) = value;
}

template <class It> void reverse(std::int64_t i, It elements, std::int64_t last) {
  std::iter_swap(detail::advanced(elements, i), detail::advanced(elements, last - i));
}

template <class In, class Out, class Subtract>
void adjacent_difference(std::int64_t i, In input, Out output, Subtract& subtract) {
  if (i == 0)
    *detail::advanced(output, i) = *detail::advanced(input, i);
  else
    *detail::advanced(output, i) = subtract(*detail::advanced(input, i), *detail::advanced(input, i - 1));
}

} // namespace kernels

/// Copies between ranges that are known to be apart.
template <class In, class Out> void copy_elements(const auto& caller, In input, std::size_t size, Out output) {
  caller.template launch<kernels::copy<In, Out>>(size, input, output);
}

/// The count of an algorithm whose name ends in `_n`. A negative one counts as none.
template <class Size> std::size_t as_count(Size count) { return count > 0 ? static_cast<std::size_t>(count) : 0; }

template <class Function, class... Its> using ResultOf = decltype(std::declval<Function&>()(*std::declval<Its&>()...));

namespace algorithms {

template <Jumping In, std::convertible_to<std::int64_t> Size, Takes<In> Function>
In for_each_n(const auto& caller, In first, Size count, Function& function) {
  caller.template launch<kernels::for_each<Unwrapped<In>, Function>, 1>(as_count(count), detail::unwrapped(first),
                                                                        function);
  return detail::advanced(first, as_count(count));
}

template <Jumping In, Takes<In> Function> void for_each(const auto& caller, In first, In last, Function& function) {
  algorithms::for_each_n(caller, first, detail::length(caller, first, last), function);
}

template <Jumping In, Takes<In> Function, Receives<ResultOf<Function, In>> Out>
Out transform(const auto& caller, In first, In last, Out output, Function& function) {
  const std::size_t size = detail::length(caller, first, last);
  detail::require_same_or_apart(caller, detail::unwrapped(first), detail::unwrapped(output), size);
  caller.template launch<kernels::transform<Unwrapped<In>, Unwrapped<Out>, Function>, 1, 3>(
      size, detail::unwrapped(first), detail::unwrapped(output), function);
  return detail::advanced(output, size);
}

template <Jumping In, Jumping Other, Takes<In, Other> Function, Receives<ResultOf<Function, In, Other>> Out>
Out transform(const auto& caller, In first, In last, Other second, Out output, Function& function) {
  const std::size_t size = detail::length(caller, first, last);
  detail::require_same_or_apart(caller, detail::unwrapped(first), detail::unwrapped(output), size);
  detail::require_same_or_apart(caller, detail::unwrapped(second), detail::unwrapped(output), size);
  caller.template launch<kernels::transform_pairs<Unwrapped<In>, Unwrapped<Other>, Unwrapped<Out>, Function>, 1, 3, 4>(
      size, detail::unwrapped(first), detail::unwrapped(second), detail::unwrapped(output), function);
  return detail::advanced(output, size);
}

template <Copying In, std::convertible_to<std::int64_t> Size, Receives<Reference<In>> Out>
Out copy_n(const auto& caller, In first, Size count, Out output) {
  detail::require_same_or_apart(caller, detail::unwrapped(first), detail::unwrapped(output), as_count(count));
  caller.template launch<kernels::copy<Unwrapped<In>, Unwrapped<Out>>, 1, 3>(as_count(count), detail::unwrapped(first),
                                                                             detail::unwrapped(output));
  return detail::advanced(output, as_count(count));
}

template <Copying In, Receives<Reference<In>> Out> Out copy(const auto& caller, In first, In last, Out output) {
  return algorithms::copy_n(caller, first, detail::length(caller, first, last), output);
}

template <class T, Receives<const T&> Out, std::convertible_to<std::int64_t> Size>
  requires Copying<Out>
Out fill_n(const auto& caller, Out first, Size count, const T& value) {
  caller.template launch<kernels::fill<Unwrapped<Out>, T>, 1>(as_count(count), detail::unwrapped(first), value);
  return detail::advanced(first, as_count(count));
}

template <class T, Receives<const T&> Out>
  requires Copying<Out>
void fill(const auto& caller, Out first, Out last, const T& value) {
  algorithms::fill_n(caller, first, detail::length(caller, first, last), value);
}

template <Copying It>
  requires Receives<It, Value<It>>
void reverse(const auto& caller, It first, It last) {
  const auto size = static_cast<std::int64_t>(detail::length(caller, first, last));
  caller.template launch<kernels::reverse<Unwrapped<It>>, 1>(size / 2, detail::unwrapped(first), size - 1);
}

template <Copying In, Receives<Reference<In>> Out, Takes<In, In> Subtract = std::minus<>>
Out adjacent_difference(const auto& caller, In first, In last, Out output, Subtract subtract = {}) {
  const std::size_t size = detail::length(caller, first, last);
  detail::require_apart(caller, detail::unwrapped(first), size, detail::unwrapped(output), size);
  caller.template launch<kernels::adjacent_difference<Unwrapped<In>, Unwrapped<Out>, Subtract>, 1, 3>(
      size, detail::unwrapped(first), detail::unwrapped(output), subtract);
  return detail::advanced(output, size);
}

} // namespace algorithms
} // namespace ferry::detail
