// Connects each call of `offload`, `offload_args` or `preload` in the source with the record that the plugin makes for
// it, which is called its site.
#pragma once

#include <ferry/abi/runtime.hpp>

namespace ferry::detail {

[[gnu::error("this file uses Ferry, so it must be compiled by clang++ 22 with -fplugin=FerryPlugin.so, and without "
             "-save-temps")]] const abi::Site*
plugin_is_missing() noexcept;

namespace { // NOLINT(google-build-namespaces, misc-anonymous-namespace-in-header)

/// Wraps the type of a lambda that is a default template argument. Clang reuses such a lambda's mangled name in other
/// files, and this anonymous namespace keeps the linker from merging those instantiations.
/// It also counts them afresh in each block of a namespace, so blocks whose sites could be alike each name a `Block`.
template <class Lambda, class Block = void> struct Unique;

} // namespace

/// Returns the site of one call. The plugin finds each instantiation of this function, and replaces its body. `Request`
/// says what the call does. `Tag` is a different type for each call, so that no two calls, and no two object files,
/// share an instantiation.
template <class Request, class Tag> const abi::Site* site() { return plugin_is_missing(); }

/// Returns the caller's file and line, when it is used as a default argument.
constexpr abi::Place here(const char* file = __builtin_FILE(), std::uint32_t line = __builtin_LINE()) {
  return {.file = file, .line = line};
}

} // namespace ferry::detail
