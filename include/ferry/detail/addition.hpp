// The arithmetic that sums and scans share. It works for any type, and never assumes that the type has a zero.
#pragma once

#include <ferry/detail/standard.hpp>

#include <array>
#include <concepts>
#include <type_traits>

namespace ferry::detail {

/// Matches the built-in arithmetic types, including the compiler's own such as `_Float16`.
template <class T>
concept Number = !std::is_class_v<T> && !std::is_union_v<T> && !std::is_enum_v<T> && std::is_convertible_v<T, double>;

template <class T> inline constexpr bool has_fractions = false;
template <Number T> inline constexpr bool has_fractions<T> = static_cast<double>(static_cast<T>(0.5)) == 0.5;

/// Matches `__bf16`, which GCC 12 does not know by name. Unlike `_Float16`, it has too few digits for 257.
template <class T>
concept BFloat = has_fractions<T> && static_cast<double>(static_cast<T>(257.0)) != 257;

/// Returns a `T` made of zero bytes, as a placeholder that must never be passed to an operation. A kernel's data is
/// plain bytes, so this works even if `T` has no default constructor.
template <class T> T blank() {
  alignas(T) const std::array<unsigned char, sizeof(T)> bytes{};
  return *reinterpret_cast<const T*>(bytes.data());
}

/// A sum that may have no terms yet, so that the user's operation needs no identity.
template <class T> struct Maybe {
  T value = blank<T>();
  bool is_there = false;
};

/// Returns the value that an exclusive scan starts from if the caller gives none.
template <class T> T default_first() {
  if constexpr (requires { T::Zero(); })
    return T::Zero(); // Eigen's default constructor leaves its numbers unset.
  else
    return T{};
}

template <class T> void add_to(T& sum, const T& term) {
  if constexpr (requires { sum += term; })
    sum += term;
  else
    sum = static_cast<T>(sum + term);
}

template <class T>
concept Subtractable =
    requires(T& sum, const T& term) { sum -= term; } || requires(T& sum, const T& term) { static_cast<T>(sum - term); };

template <Subtractable T> void subtract_from(T& sum, const T& term) {
  if constexpr (requires { sum -= term; })
    sum -= term;
  else
    sum = static_cast<T>(sum - term);
}

/// The default operation of scans and of a team's collectives. Unlike `std::plus`, it accepts a type that has only
/// `+=`.
struct Plus {
  template <class T>
    requires requires(T a, const T& b) { a += b; } || requires(T a, const T& b) { static_cast<T>(a + b); }
  T operator()(T a, const T& b) const {
    add_to(a, b);
    return a;
  }
};

template <class T, class Combine>
concept Combines = requires(Combine combine, const T& value) { static_cast<T>(combine(value, value)); };

/// Applies the operation to two values. It takes the operation by value, because its `operator()` need not be const.
template <class T> T combined(auto combine, const T& a, const T& b) { return static_cast<T>(combine(a, b)); }

/// Applies an operation that must not be copied. It gets copies of the values, since it may take them by reference.
template <class T> T applied(auto& combine, T a, T b) { return static_cast<T>(combine(a, b)); }

template <class T> Maybe<T> joined(auto& combine, const Maybe<T>& sum, const T& term) {
  if (!sum.is_there)
    return {term, true};
  return {detail::applied(combine, sum.value, term), true};
}

template <class T> Maybe<T> joined(auto& combine, const Maybe<T>& sum, const Maybe<T>& more) {
  return more.is_there ? detail::joined(combine, sum, more.value) : sum;
}

/// True if a `From` converts to `T` without losing its fraction or its upper bits.
template <class T, class From>
concept Holds = std::is_convertible_v<From, T> &&
                (!Number<T> || !Number<From> ||
                 (has_fractions<T> == has_fractions<From> ? sizeof(T) >= sizeof(From) : has_fractions<T>));

template <class Combine> inline constexpr bool is_plus = std::is_same_v<Combine, Plus>;
template <> inline constexpr bool is_plus<std::plus<>> = true;

/// Chooses the type of a scan's running total. As in the standard, that is the type of the first value, which is an
/// input element if the caller gives none. Another type is chosen only where the standard's would truncate each
/// element, overflow, or not compile.
template <class First, class Input, class Output, class Combine> auto running_type() {
  if constexpr (!Holds<First, Input> && std::is_constructible_v<Input, First>)
    return running_type<Input, Input, Output, Combine>();
  else if constexpr (!std::is_constructible_v<First, Input> || !Combines<First, Combine> ||
                     (is_plus<Combine> && std::signed_integral<First> && std::integral<Output> &&
                      sizeof(First) >= sizeof(int) && sizeof(Output) > sizeof(First)))
    return std::type_identity<Output>{};
  else
    return std::type_identity<First>{};
}

template <class First, class Input, class Output, class Combine>
using Running = decltype(running_type<First, Input, Output, Combine>())::type;

} // namespace ferry::detail
