// What the algorithms ask of an iterator. That is much less than the standard's concepts do, since the counting
// iterators that programs write for themselves seldom meet those.
#pragma once

#include <ferry/buffer.hpp>
#include <ferry/detail/standard.hpp>

#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>

namespace ferry::detail {

template <class It>
concept Iterator = requires(It it) {
  *it;
  ++it;
};

template <class It> using Difference = decltype(std::declval<const It&>() - std::declval<const It&>());

/// An iterator that can go straight to any element.
template <class It>
concept Jumping = Iterator<It> && std::is_copy_constructible_v<It> &&
                  (requires(const It& it, Difference<It> steps) { It(it + steps); } ||
                   requires(It it, Difference<It> steps) { it += steps; });

/// Dereference the result within the same expression, since a counting iterator may refer to its own member.
template <Jumping It> It advanced(const It& first, auto steps) {
  if constexpr (requires(Difference<It> some) { It(first + some); }) {
    return first + static_cast<Difference<It>>(steps);
  } else {
    It it = first;
    it += static_cast<Difference<It>>(steps);
    return it;
  }
}

template <class T> T* advanced(std::span<T> all, auto steps) { return all.data() + steps; }

template <class It> using Reference = decltype(*advanced(std::declval<const It&>(), 0));

template <class It> struct ValueOf {};
template <Jumping It> struct ValueOf<It> : std::remove_cvref<Reference<It>> {};
template <Jumping It>
  requires(!std::is_reference_v<Reference<It>> && requires { typename std::iter_value_t<It>; })
struct ValueOf<It> : std::remove_cv<std::iter_value_t<It>> {};
template <class It> using Value = ValueOf<It>::type;

/// A type that kernels can copy from one place to another.
template <class T>
concept Plain = std::is_trivially_destructible_v<T> && std::is_copy_constructible_v<T> && std::is_copy_assignable_v<T>;

/// An iterator whose elements an algorithm may keep copies of.
template <class It>
concept Copying = Jumping<It> && Plain<Value<It>>;

template <class Function, class... Its>
concept Takes = requires(Function& function, Its... its) { function(*its...); };

template <class Out, class T>
concept Receives = Jumping<Out> && requires(Out out, T&& value) { *out = std::forward<T>(value); };

/// The type of a kernel's index. A narrow one spares the kernel wide arithmetic.
template <class It>
using IndexOf = std::conditional_t<std::integral<Difference<It>> && sizeof(Difference<It>) < sizeof(std::int64_t),
                                   Difference<It>, std::int64_t>;

/// Returns a pointer if the iterator is contiguous, so that all such iterators share their kernels.
template <class It> auto unwrapped(const It& it) {
  if constexpr (std::contiguous_iterator<It>)
    return std::to_address(it);
  else
    return it;
}

template <class T> T* unwrapped(const BufferIterator<T>& it) { return it.on_device(); }

template <class It> using Unwrapped = decltype(unwrapped(std::declval<It>()));

template <class It> std::size_t length(const auto& caller, const It& first, const It& last) {
  const auto steps = static_cast<std::int64_t>(last - first);
  if (steps < 0)
    caller.refuse("the range ends before it begins");
  return static_cast<std::size_t>(steps);
}

/// Answers only for pointers. Each launch's proof finds what other iterators share.
template <class One, class Other> bool overlap(const One& a, std::size_t a_size, const Other& b, std::size_t b_size) {
  if constexpr (std::is_pointer_v<One> && std::is_pointer_v<Other>) {
    const auto begin_a = reinterpret_cast<std::uintptr_t>(a);
    const auto begin_b = reinterpret_cast<std::uintptr_t>(b);
    return std::max(begin_a, begin_b) < std::min(begin_a + (a_size * sizeof *a), begin_b + (b_size * sizeof *b));
  }
  return false;
}

void require_apart(const auto& caller, const auto& input, std::size_t read, const auto& output, std::size_t written) {
  if (detail::overlap(input, read, output, written))
    caller.refuse("the output overlaps an input");
}

template <class In, class Out>
void require_same_or_apart(const auto& caller, const In& input, const Out& output, std::size_t size) {
  if constexpr (std::is_pointer_v<In> && std::is_pointer_v<Out>)
    if (detail::overlap(input, size, output, size) &&
        (static_cast<const volatile void*>(input) != output || sizeof *input != sizeof *output))
      caller.refuse("the output overlaps an input, and is not the same range");
}

/// Gives back its argument, where an algorithm has no function to apply to each element.
struct Itself {
  template <class T> T&& operator()(T&& value) const { return std::forward<T>(value); }
};

} // namespace ferry::detail
