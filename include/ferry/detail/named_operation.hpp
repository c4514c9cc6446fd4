// Lets a scan take a function pointer as its operation. A kernel must know its callees when it is compiled, so the
// pointer is compared with each possible target, and the matching target becomes a type.
#pragma once

#include <ferry/error.hpp>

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

/// Calls `work` with the `CallOf` for whichever of `Targets` equals `given`. Throws if none does.
template <class Function, class Work, auto... Targets> void choose_target(Function* given, const Work& work) {
  if (!((given == Targets && (work(CallOf<*Targets>{}), true)) || ...))
    check("ferry: the operation points to none of the functions that its file passes there, so no kernel was compiled "
          "for it: name the function in that file, or use a lambda");
}

/// The plugin finds the functions that `given` can point to, and adds them as the `Targets` of the call below. They
/// differ between scans and between files, so each scan must pass a `Work` type of its own.
template <class Function, class Work> void with_target(Function* given, const Work& work) {
  choose_target<Function, Work>(given, work);
}

} // namespace ferry::detail
