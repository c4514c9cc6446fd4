// The reducers, which say what each kind of reduction keeps in a thread, and how those partial results combine. A
// reducer has these members:
//
//   Partial                  is the type of a thread's partial result.
//   start(target)            returns a partial result that would leave `target` unchanged.
//   combine(a, b)            combines two partial results, and is associative and commutative.
//   finish(target, partial)  combines the final partial result into `target`, the launch's argument.
#pragma once

#include <ferry/detail/addition.hpp>
#include <ferry/detail/standard.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

namespace ferry::detail {

/// The reducer for a user's operation, which has an `identity()`.
template <class T, class Operation> struct FromIdentity {
  using Partial = T;
  static T start(const T& /*target*/) { return Operation::identity(); }
  static T combine(const T& a, const T& b) { return Operation::combine(a, b); }
  static void finish(T& target, const T& partial) { target = combine(target, partial); }
};

struct IsLess {
  bool operator()(const auto& a, const auto& b) const { return a < b; }
};

struct IsGreater {
  bool operator()(const auto& a, const auto& b) const {
    if constexpr (requires { b < a; })
      return b < a;
    else
      return a > b;
  }
};

/// The reducer for `Min` and `Max`, which keeps the better of two values. A NaN is never the better one.
template <class T, class IsBetter> struct Best {
  using Partial = T;

  /// Any type can start from the target's own value, because counting a value twice does not change a minimum or a
  /// maximum. Numbers start from a constant instead, which is faster.
  static T start(const T& target) {
    constexpr bool wants_least = std::is_same_v<IsBetter, IsLess>;
    if constexpr (has_fractions<T>) // Infinity, spelled so that a host with -ffast-math does not warn of it.
      return static_cast<T>(std::bit_cast<float>(wants_least ? 0x7f800000U : 0xff800000U));
    else if constexpr (Number<T> && std::numeric_limits<T>::is_specialized)
      return wants_least ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
    else
      return target;
  }

  static T combine(const T& a, const T& b) { return IsBetter()(b, a) ? b : a; }
  static void finish(T& target, const T& partial) { target = combine(target, partial); }
};

/// The reducer for `ArgMin` and `ArgMax`, whose target is an `Indexed<T>`. Among equal values, the lowest index wins.
template <class T, class IsBetter> struct BestIndexed {
  struct Partial {
    T value;
    std::int64_t index;
  };

  /// Says whether a NaN can be recognised. Under `<` a NaN seems to tie with every value, and only `==` shows that it
  /// does not.
  static constexpr bool sees_nan = requires(const T& value) { value == value; };

  /// A target that has no index yet gets the highest one, so that any equal value replaces it. If NaN cannot be
  /// recognised, it gets the lowest instead, or else a NaN would seem equal and replace it.
  static Partial start(const auto& target) {
    const bool has_index = target.is_found || target.index != -1;
    constexpr std::int64_t no_index = sees_nan ? INT64_MAX : INT64_MIN;
    return {target.value, has_index ? target.index : no_index};
  }

  static Partial combine(const Partial& a, const Partial& b) { return beats(b, a) ? b : a; }

  static void finish(auto& target, const Partial& partial) {
    if (beats(partial, start(target)))
      target = {partial.value, partial.index, true};
  }

private:
  static bool beats(const Partial& a, const Partial& b) {
    return IsBetter()(a.value, b.value) || (a.index < b.index && ties(a.value, b.value));
  }

  /// Returns whether the two values are equal. The caller has already found that `a` is not better than `b`.
  static bool ties(const T& a, const T& b) {
    if constexpr (Number<T>)
      return a == b;
    else if constexpr (sees_nan)
      return !IsBetter()(b, a) && a == a && b == b; // NOLINT(misc-redundant-expression): false for a NaN.
    else
      return !IsBetter()(b, a);
  }
};

/// A thread's partial sum for a class type. Ferry does not know such a type's zero, so this records whether it holds
/// any term yet.
template <class T> class Terms {
public:
  void operator+=(const T& term) { include(term, 1); }
  void operator-=(const T& term) { include(term, -1); }
  void operator++() { ++steps_; }
  void operator--() { --steps_; }

  void operator+=(const Terms& other) {
    if (other.sign_ != 0)
      include(other.sum_, other.sign_);
    steps_ += other.steps_;
  }

  void apply(T& target) const {
    if (sign_ > 0)
      add_to(target, sum_);
    if constexpr (Subtractable<T>)
      if (sign_ < 0)
        subtract_from(target, sum_);
    if constexpr (requires { ++target; })
      for (std::int64_t left = steps_; left > 0; --left)
        ++target;
    if constexpr (requires { --target; })
      for (std::int64_t left = steps_; left < 0; ++left)
        --target;
  }

private:
  void include(T term, int sign) {
    if (sign_ == 0) {
      sum_ = term;
      sign_ = sign;
    } else if (sign == sign_) {
      add_to(sum_, term);
    } else if constexpr (Subtractable<T>) {
      if (sign_ < 0)
        std::swap(sum_, term);
      subtract_from(sum_, term);
      sign_ = 1;
    }
  }

  T sum_ = blank<T>();
  int sign_ = 0;           ///< 1 if `sum_` is to be added, -1 if subtracted, and 0 until there is a term.
  std::int64_t steps_ = 0; ///< Calls of `++` minus calls of `--`. Only `T` knows what each of them adds.
};

/// The reducer for `Sum<T>`.
template <class T> struct Add {
  using Partial = Terms<T>;
  static Partial start(const T& /*target*/) { return {}; }
  static Partial combine(Partial a, const Partial& b) { return Plus()(a, b); }
  static void finish(T& target, const Partial& partial) { partial.apply(target); }
};

template <Number T> struct Add<T> {
  using Partial = T;
  /// A sum starts from -0.0, because adding that changes no number, while adding 0.0 would turn -0.0 into 0.0.
  static T start(const T& /*target*/) { return static_cast<T>(-T{}); }
  static T combine(const T& a, const T& b) { return Plus()(a, b); }
  static void finish(T& target, const T& partial) { target = combine(target, partial); }
};

/// The reducer for `Sum<std::array<T, Size>>`, which sums each cell separately.
template <class T, std::size_t Size> struct AddEach {
  using Partial = std::array<typename Add<T>::Partial, Size>;

  static Partial start(const std::array<T, Size>& target) {
    return each([&](std::size_t k) { return Add<T>::start(target[k]); });
  }
  static Partial combine(const Partial& a, const Partial& b) {
    return each([&](std::size_t k) { return Add<T>::combine(a[k], b[k]); });
  }
  static void finish(std::array<T, Size>& target, const Partial& partial) {
    target = each([&, before = target](std::size_t k) {
      T cell = before[k];
      Add<T>::finish(cell, partial[k]);
      return cell;
    });
  }

private:
  /// Returns the array of `cell(0)` to `cell(Size - 1)`. It uses no loop, so that the cells can stay in registers.
  static auto each(const auto& cell) {
    return [&]<std::size_t... Position>(std::index_sequence<Position...>) {
      return std::array<decltype(cell(0)), Size>{cell(Position)...};
    }(std::make_index_sequence<Size>{});
  }
};

} // namespace ferry::detail
