// How a call in the source finds the record that the plugin made for it.
#pragma once

#include <ferry/abi/runtime.hpp>

namespace ferry::detail {

[[gnu::error("this file uses Ferry, so it must be compiled by clang++ 22 with -fplugin=FerryPlugin.so, and without "
             "-save-temps")]] const abi::Site*
plugin_is_missing() noexcept;

namespace { // NOLINT(google-build-namespaces, misc-anonymous-namespace-in-header)

/// Clang gives the lambda in a default template argument a name that other files reuse. This keeps it to one file.
template <class Lambda> struct Unique;

} // namespace

/// The plugin finds each instantiation, and replaces its body. `Request` says what the call does.
/// `Tag` is a type of the call's own, so that no two calls, and no two object files, share an instantiation.
template <class Request, class Tag> const abi::Site* site() { return plugin_is_missing(); }

/// As a default argument, the caller's line.
constexpr abi::Place here(const char* file = __builtin_FILE(), std::uint32_t line = __builtin_LINE()) {
  return {.file = file, .line = line};
}

} // namespace ferry::detail
