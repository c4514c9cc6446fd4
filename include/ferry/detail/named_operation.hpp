// Lets an algorithm take function pointers. A kernel must know its callees when it is compiled, so a pointer is
// compared with each possible target, and the matching target becomes a type.
#pragma once

#include <ferry/detail/origin.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace ferry::detail {

/// A function object that calls `Function`. That is a reference rather than a pointer, because Clang expands a builtin
/// such as `fmaxf` only in a direct call.
template <auto& Function> struct CallOf {
  template <class... Arguments>
    requires std::is_invocable_v<decltype(Function), Arguments...>
  decltype(auto) operator()(Arguments&&... arguments) const {
    return Function(std::forward<Arguments>(arguments)...);
  }
};

/// Returns the result of `work` for the `CallOf` whichever of `Targets` equals `given`, or false if none does.
template <class Function, class Work, auto... Targets>
bool choose_target([[maybe_unused]] Function* given, [[maybe_unused]] const Work& work) {
  return ((given == Targets && work(CallOf<*Targets>{})) || ...);
}

/// The plugin finds the functions that `given` can point to, and adds them as the `Targets` of the call below. They
/// differ between calls and between files, so each call must pass a `Work` type of its own.
template <Origin From, class Function, class Work> bool with_target(Function* given, const Work& work) {
  return choose_target<Function, Work>(given, work);
}

template <class T>
concept FunctionPointer = std::is_pointer_v<T> && std::is_function_v<std::remove_pointer_t<T>>;

/// Calls `work` with the arguments, each function pointer among them replaced by its target. Returns false, and does
/// not call it, if one has no known target. Each of the `Left` steps moves the first argument to the end.
template <Origin From, std::size_t Left, class Work, class First, class... Others>
bool with_targets(const Work& work, First& first, Others&... others) {
  if constexpr (Left == 0)
    return work(first, others...), true;
  else if constexpr (FunctionPointer<First>)
    return detail::with_target<From>(
        first, [&](auto target) { return detail::with_targets<From, Left - 1>(work, others..., target); });
  else // NOLINTNEXTLINE(readability-suspicious-call-argument)
    return detail::with_targets<From, Left - 1>(work, others..., first);
}

inline constexpr const char* unknown_target =
    "the operation points to none of the functions that its file passes there, so no kernel was compiled for it: name "
    "the function in that file, or use a lambda";

} // namespace ferry::detail
