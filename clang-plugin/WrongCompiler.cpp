// Stops a compiler other than Clang 22 that loads the plugin. Two versions of LLVM in one process would crash it.

#include "llvm/Config/llvm-config.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <string>

/// The process's Clang, or nothing if the only one is the library that came in with the plugin.
static std::string hostingClang() {
  // By name, since the plugin's own references are bound to version 22 of each symbol.
  void *Describe = dlsym(RTLD_DEFAULT, "_ZN5clang19getClangFullVersionB5cxx11Ev");
  const auto ObjectOf = [](void *Address) {
    Dl_info Unused;
    void *Map = nullptr;
    dladdr1(Address, &Unused, &Map, RTLD_DL_LINKMAP);
    return static_cast<const link_map *>(Map);
  };
  const link_map *Provider = Describe ? ObjectOf(Describe) : nullptr;
  for (const link_map *Earlier = ObjectOf(reinterpret_cast<void *>(&hostingClang)); Earlier; Earlier = Earlier->l_prev)
    if (Earlier == Provider)
      return reinterpret_cast<std::string (*)()>(Describe)();
  return {};
}

/// The plugin is linked with `-z initfirst`, so this runs before the constructors of the LLVM that it brings.
[[gnu::constructor(101)]] static void refuseWrongCompiler() {
  const std::string Found = hostingClang();
  if (Found.find("version " + std::to_string(LLVM_VERSION_MAJOR) + ".") != std::string::npos)
    return;
  std::fprintf(stderr, "error: Ferry's plugin needs Clang %d, but this compiler is %s: use clang++-%d\n",
               LLVM_VERSION_MAJOR, Found.empty() ? "not Clang" : Found.c_str(), LLVM_VERSION_MAJOR);
  std::_Exit(1);
}
