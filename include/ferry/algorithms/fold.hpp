// A reduction whose operation is an object, and has no identity.
#pragma once

#include <ferry/reduction.hpp>

namespace ferry::detail {

/// The launch's argument for a `Fold`. It is also the reducer (see reducers.hpp).
template <class T, class Combine> class Folding {
public:
  using Partial = Maybe<T>;

  Folding(Maybe<T>& total, Combine& operation) : total_(total), operation_(operation) {}

  [[nodiscard]] Maybe<T>& total() const { return total_; }
  [[nodiscard]] Combine& operation() const { return operation_; }

  static Partial start(const Partial& /*target*/) { return {}; }
  [[nodiscard]] Partial combine(const Partial& a, const Partial& b) const { return detail::joined(operation_, a, b); }
  void finish(Partial& target, const Partial& partial) const { target = combine(Partial(target), partial); }

private:
  Maybe<T>& total_;
  Combine& operation_;
};

/// The kernel's parameter.
template <class T, class Combine> class Fold {
public:
  Fold(Maybe<T>& partial, Combine& operation) : partial_(partial), operation_(operation) {}

  void update(const T& term) const { partial_ = detail::joined(operation_, partial_, term); }

private:
  Maybe<T>& partial_;
  Combine& operation_;
};

template <class Parameter, class T, class Combine>
struct Passing<Parameter, Fold<T, Combine>> : PlainPassing<Folding<T, Combine>> {
  using Reducer = Folding<T, Combine>;
  using State = Maybe<T>;
  static constexpr std::size_t partial_words = Words<State>::count;

  static State start(const Reducer& /*reducer*/) { return {}; }
  static Fold<T, Combine> hand_over(const Reducer& reducer, State& state, auto /*rank*/) {
    return {state, reducer.operation()};
  }
  static void contribute(const Reducer& reducer, const State& state, std::size_t first_word) {
    detail::store_block_result(state, first_word, reducer);
  }
  static void conclude(const Reducer& reducer, std::size_t first_word) {
    detail::combine_block_results(reducer.total(), first_word, reducer);
  }
};

} // namespace ferry::detail
