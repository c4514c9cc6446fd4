// The standard's four scans.
#pragma once

#include <ferry/algorithms/reductions.hpp>
#include <ferry/detail/scanning.hpp>

namespace ferry::detail {

template <class In, class Out, class T, class Combine, class Term>
Out scan_range(const auto& caller, In first, In last, Out output, const Maybe<T>& start, Form form, Combine& combine,
               Term& term) {
  const std::size_t size = detail::length(caller, first, last);
  detail::require_same_or_apart(caller, detail::unwrapped(first), detail::unwrapped(output), size);
  detail::run_scan(caller, detail::unwrapped(first), detail::unwrapped(output), size, start, form, combine, term);
  return detail::advanced(output, size);
}

namespace algorithms {

template <Jumping In, class T, Receives<const T&> Out, class Combine, Takes<In> Term>
  requires Accumulates<T, Combine, ResultOf<Term, In>>
Out transform_exclusive_scan(const auto& caller, In first, In last, Out output, T start, Combine& combine, Term& term) {
  return detail::scan_range(caller, first, last, output, Maybe<T>{start, true}, Form::exclusive, combine, term);
}

template <Jumping In, class T, Receives<const T&> Out, class Combine, Takes<In> Term>
  requires Accumulates<T, Combine, ResultOf<Term, In>>
Out transform_inclusive_scan(const auto& caller, In first, In last, Out output, Combine& combine, Term& term, T start) {
  return detail::scan_range(caller, first, last, output, Maybe<T>{start, true}, Form::inclusive, combine, term);
}

template <Jumping In, Takes<In> Term, class T = std::remove_cvref_t<ResultOf<Term, In>>, Receives<const T&> Out,
          class Combine>
  requires Accumulates<T, Combine, T>
Out transform_inclusive_scan(const auto& caller, In first, In last, Out output, Combine& combine, Term& term) {
  return detail::scan_range(caller, first, last, output, Maybe<T>(), Form::inclusive, combine, term);
}

template <Jumping In, class T, Receives<const T&> Out, class Combine = std::plus<>>
  requires Accumulates<T, Combine, Reference<In>>
Out exclusive_scan(const auto& caller, In first, In last, Out output, T start, Combine combine = {}) {
  Itself term;
  return algorithms::transform_exclusive_scan(caller, first, last, output, start, combine, term);
}

template <Jumping In, class T, Receives<const T&> Out, class Combine>
  requires Accumulates<T, Combine, Reference<In>>
Out inclusive_scan(const auto& caller, In first, In last, Out output, Combine& combine, T start) {
  Itself term;
  return algorithms::transform_inclusive_scan(caller, first, last, output, combine, term, start);
}

template <Jumping In, Receives<const Value<In>&> Out, class Combine = std::plus<>>
  requires Accumulates<Value<In>, Combine, Reference<In>>
Out inclusive_scan(const auto& caller, In first, In last, Out output, Combine combine = {}) {
  Itself term;
  return detail::scan_range(caller, first, last, output, Maybe<Value<In>>(), Form::inclusive, combine, term);
}

} // namespace algorithms
} // namespace ferry::detail
