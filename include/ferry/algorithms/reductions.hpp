// The algorithms that combine a value from each element.
#pragma once

#include <ferry/algorithms/elementwise.hpp>
#include <ferry/algorithms/fold.hpp>

#include <utility>

namespace ferry::detail {

/// Compares each element with one value.
template <class T> class EqualTo {
public:
  explicit EqualTo(const T& value) : value_(value) {}
  template <class Element>
    requires requires(const Element& element, const T& value) { element == value; }
  bool operator()(const Element& element) const {
    return element == value_;
  }

private:
  const T& value_;
};

/// The operation that keeps the least of a range's elements, or the greatest. It keeps the first of equal ones, unless
/// it `PrefersLast`.
template <class It, class Less, bool WantsGreatest, bool PrefersLast = false> class Contest {
  static constexpr bool copies = Plain<Value<It>> && sizeof(Value<It>) <= 64;

public:
  struct Entry {
    std::conditional_t<copies, Value<It>, char> value;
    std::size_t at;
  };

  Contest(It input, std::size_t size, Less& less) : input_(input), size_(size), less_(less) {}

  [[nodiscard]] Entry entry(std::size_t at) const {
    if constexpr (copies)
      return {*detail::advanced(input_, at), at};
    else
      return {0, at};
  }

  Entry operator()(Entry a, Entry b) const {
    const bool b_wins_ties = (b.at > a.at) == PrefersLast;
    Entry favourite = b_wins_ties ? b : a;
    Entry other = b_wins_ties ? a : b;
    const bool is_beaten = WantsGreatest ? is_less(favourite, other) : is_less(other, favourite);
    return is_beaten ? other : favourite;
  }

private:
  bool is_less(Entry& a, Entry& b) const {
    if constexpr (copies)
      return static_cast<bool>(less_(a.value, b.value));
    else
      return static_cast<bool>(
          less_(*detail::advanced(input_, within(a.at, size_)), *detail::advanced(input_, within(b.at, size_))));
  }

  It input_;
  std::size_t size_;
  Less& less_;
};

template <class Rules> using Entering = Fold<typename Rules::Entry, Rules>;

namespace kernels {

template <class T, class Total, class In, class Term> void reduce(IndexOf<In> i, In input, Term& term, Total total) {
  total.update(static_cast<T>(term(*detail::advanced(input, i))));
}

template <class T, class Total, class In, class Other, class Term>
void reduce_pairs(IndexOf<In> i, In input, Other second, Term& term, Total total) {
  total.update(static_cast<T>(term(*detail::advanced(input, i), *detail::advanced(second, i))));
}

template <class In, class Test> void count(IndexOf<In> i, In input, Test& test, Sum<std::int64_t> total) {
  total += test(*detail::advanced(input, i)) ? 1 : 0;
}

template <class Test, class... Its>
void find(std::int64_t i, Min<std::int64_t> found, bool wanted, Test& test, Its... input) {
  found.update(static_cast<bool>(test(*detail::advanced(input, i)...)) == wanted ? i : INT64_MAX);
}

template <class Rules> void find_extreme(std::size_t i, Rules& rules, Entering<Rules> best) {
  best.update(rules.entry(i));
}

template <class Low, class High>
void find_extremes(std::size_t i, Low& low, High& high, Entering<Low> least, Entering<High> greatest) {
  least.update(low.entry(i));
  greatest.update(high.entry(i));
}

} // namespace kernels

/// Calls `launch` with the type of the kernel's reduction, and with its argument. Returns the total.
template <class T, class Combine> T fold_from(T first, Combine& combine, const auto& launch) {
  if constexpr (Number<T> && (std::is_same_v<Combine, std::plus<>> || std::is_same_v<Combine, std::plus<T>>)) {
    launch(std::type_identity<Sum<T>>(), first);
    return first;
  } else {
    Maybe<T> total{first, true};
    launch(std::type_identity<Fold<T, Combine>>(), Folding(total, combine));
    return total.value;
  }
}

/// Returns the first position at which `test` gives `wanted`, or else `size`. It searches ever longer stretches, so
/// that a huge range costs little if the answer comes early.
template <class Test, class... Its>
std::size_t first_where(const auto& caller, std::size_t size, bool wanted, Test& test, const Its&... inputs) {
  constexpr std::size_t shortest = std::size_t{1} << 26;
  for (std::size_t begin = 0, end = 0; begin < size; begin = end) {
    end = begin + std::min(size - begin, std::max(shortest, begin));
    std::int64_t found = INT64_MAX;
    caller.template launch<kernels::find<Test, Unwrapped<Its>...>>(Range(begin, end), found, wanted, test,
                                                                   detail::unwrapped(inputs)...);
    if (found != INT64_MAX)
      return static_cast<std::size_t>(found);
  }
  return size;
}

template <bool WantsGreatest, class It, class Less>
It extreme_element(const auto& caller, It first, It last, Less& less) {
  using Rules = Contest<Unwrapped<It>, Less, WantsGreatest>;
  const std::size_t size = detail::length(caller, first, last);
  Rules rules(detail::unwrapped(first), size, less);
  Maybe<typename Rules::Entry> best;
  caller.template launch<kernels::find_extreme<Rules>>(size, rules, Folding(best, rules));
  return detail::advanced(first, best.value.at);
}

/// `Combine` can add terms of that type up in a `T`.
template <class T, class Combine, class Term>
concept Accumulates = Plain<T> && std::is_convertible_v<Term, T> && Takes<Combine, T*, T*>;

namespace algorithms {

template <Jumping In, class T, class Combine, Takes<In> Term>
  requires Accumulates<T, Combine, ResultOf<Term, In>>
T transform_reduce(const auto& caller, In first, In last, T start, Combine& combine, Term& term) {
  return detail::fold_from(start, combine, [&]<class Total>(std::type_identity<Total>, auto&& total) {
    caller.template launch<kernels::reduce<T, Total, Unwrapped<In>, Term>, 1>(detail::length(caller, first, last),
                                                                              detail::unwrapped(first), term, total);
  });
}

template <Jumping In, Jumping Other, class T, class Combine, Takes<In, Other> Term>
  requires Accumulates<T, Combine, ResultOf<Term, In, Other>>
T transform_reduce(const auto& caller, In first, In last, Other second, T start, Combine& combine, Term& term) {
  return detail::fold_from(start, combine, [&]<class Total>(std::type_identity<Total>, auto&& total) {
    caller.template launch<kernels::reduce_pairs<T, Total, Unwrapped<In>, Unwrapped<Other>, Term>, 1, 3>(
        detail::length(caller, first, last), detail::unwrapped(first), detail::unwrapped(second), term, total);
  });
}

template <Jumping In, Jumping Other, class T>
  requires Accumulates<T, std::plus<>, ResultOf<std::multiplies<>, In, Other>>
T transform_reduce(const auto& caller, In first, In last, Other second, T start) {
  std::plus<> add;
  std::multiplies<> multiply;
  return algorithms::transform_reduce(caller, first, last, second, start, add, multiply);
}

template <Jumping In, class T = Value<In>, class Combine = std::plus<>>
  requires Accumulates<T, Combine, Reference<In>>
T reduce(const auto& caller, In first, In last, T start = {}, Combine combine = {}) {
  Itself term;
  return algorithms::transform_reduce(caller, first, last, start, combine, term);
}

template <Jumping In, Takes<In> Test> Difference<In> count_if(const auto& caller, In first, In last, Test& test) {
  std::int64_t total = 0;
  caller.template launch<kernels::count<Unwrapped<In>, Test>, 1>(detail::length(caller, first, last),
                                                                 detail::unwrapped(first), test, total);
  return static_cast<Difference<In>>(total);
}

template <Jumping In, class T>
  requires Takes<EqualTo<T>, In>
Difference<In> count(const auto& caller, In first, In last, const T& value) {
  EqualTo<T> test(value);
  return algorithms::count_if(caller, first, last, test);
}

template <Jumping In, Takes<In> Test> In find_if(const auto& caller, In first, In last, Test& test) {
  return detail::advanced(first, detail::first_where(caller, detail::length(caller, first, last), true, test, first));
}

template <Jumping In, class T>
  requires Takes<EqualTo<T>, In>
In find(const auto& caller, In first, In last, const T& value) {
  EqualTo<T> test(value);
  return algorithms::find_if(caller, first, last, test);
}

template <Jumping In, Takes<In> Test> bool all_of(const auto& caller, In first, In last, Test& test) {
  const std::size_t size = detail::length(caller, first, last);
  return detail::first_where(caller, size, false, test, first) == size;
}

template <Jumping In, Takes<In> Test> bool none_of(const auto& caller, In first, In last, Test& test) {
  const std::size_t size = detail::length(caller, first, last);
  return detail::first_where(caller, size, true, test, first) == size;
}

template <Jumping In, Takes<In> Test> bool any_of(const auto& caller, In first, In last, Test& test) {
  return !algorithms::none_of(caller, first, last, test);
}

template <Jumping In, Jumping Other, Takes<In, Other> Equal = std::equal_to<>>
bool equal(const auto& caller, In first, In last, Other second, Equal are_equal = {}) {
  const std::size_t size = detail::length(caller, first, last);
  return detail::first_where(caller, size, false, are_equal, first, second) == size;
}

template <Jumping In, Jumping Other, Takes<In, Other> Equal = std::equal_to<>>
bool equal(const auto& caller, In first, In last, Other second, Other second_last, Equal are_equal = {}) {
  return detail::length(caller, first, last) == detail::length(caller, second, second_last) &&
         algorithms::equal(caller, first, last, second, std::move(are_equal));
}

template <Jumping In, Takes<In, In> Less = std::less<>>
bool is_sorted(const auto& caller, In first, In last, Less less = {}) {
  const std::size_t size = detail::length(caller, first, last);
  return size < 2 || detail::first_where(caller, size - 1, true, less, detail::advanced(first, 1), first) == size - 1;
}

template <Jumping In, Takes<In, In> Less = std::less<>>
In min_element(const auto& caller, In first, In last, Less less = {}) {
  return detail::extreme_element<false>(caller, first, last, less);
}

template <Jumping In, Takes<In, In> Less = std::less<>>
In max_element(const auto& caller, In first, In last, Less less = {}) {
  return detail::extreme_element<true>(caller, first, last, less);
}

template <Jumping In, Takes<In, In> Less = std::less<>>
std::pair<In, In> minmax_element(const auto& caller, In first, In last, Less less = {}) {
  using Low = Contest<Unwrapped<In>, Less, false>;
  using High = Contest<Unwrapped<In>, Less, true, true>;
  const std::size_t size = detail::length(caller, first, last);
  Low low(detail::unwrapped(first), size, less);
  High high(detail::unwrapped(first), size, less);
  Maybe<typename Low::Entry> least;
  Maybe<typename High::Entry> greatest;
  caller.template launch<kernels::find_extremes<Low, High>>(size, low, high, Folding(least, low),
                                                            Folding(greatest, high));
  return {detail::advanced(first, least.value.at), detail::advanced(first, greatest.value.at)};
}

} // namespace algorithms
} // namespace ferry::detail
