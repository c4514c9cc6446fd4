// Turns a pointer to a function into a type, since a kernel must know its callees when it is compiled.
#pragma once

#include <ferry/error.hpp>

#include <type_traits>
#include <utility>

namespace ferry::detail {

/// By reference, since Clang expands a builtin such as `fmaxf` only in a direct call.
template <auto& Function> struct CallOf {
  template <class... Arguments>
    requires std::is_invocable_v<decltype(Function), Arguments...>
  decltype(auto) operator()(Arguments&&... arguments) const {
    return Function(std::forward<Arguments>(arguments)...);
  }
};

template <class Function, class Work, auto... Targets> void choose_target(Function* given, const Work& work) {
  if (!((given == Targets && (work(CallOf<*Targets>{}), true)) || ...))
    check("ferry: the operation points to none of the functions that its file passes there, so no kernel was compiled "
          "for it: name the function in that file, or use a lambda");
}

/// The plugin finds the functions that can reach `given`, and adds them to the call as its `Targets`. Those differ
/// between calls and between files, so `Work` must be a type of the call's own.
template <class Function, class Work> void with_target(Function* given, const Work& work) {
  choose_target<Function, Work>(given, work);
}

} // namespace ferry::detail
