// The atomic updates that `std::atomic_ref` lacks in C++20. Each returns the element's previous value, and orders no
// other access.
#pragma once

#include <ferry/detail/addition.hpp>

#include <type_traits>

namespace ferry {
namespace detail {

template <class T>
concept AtomicNumber = Number<T> && !std::is_same_v<T, bool> && !std::is_const_v<T> && sizeof(T) <= 8;

} // namespace detail

template <detail::AtomicNumber T> T atomic_add(T& element, std::type_identity_t<T> amount) {
  return __atomic_fetch_add(&element, amount, __ATOMIC_RELAXED);
}

/// As with `std::fmin` and `std::fmax`, a number wins against a NaN.
template <detail::AtomicNumber T> T atomic_min(T& element, std::type_identity_t<T> value) {
  return __atomic_fetch_min(&element, value, __ATOMIC_RELAXED);
}

template <detail::AtomicNumber T> T atomic_max(T& element, std::type_identity_t<T> value) {
  return __atomic_fetch_max(&element, value, __ATOMIC_RELAXED);
}

} // namespace ferry
