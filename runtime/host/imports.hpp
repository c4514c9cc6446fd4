// Sends the calls that go through the loader to other functions.
#pragma once

#include <string_view>

namespace ferry::runtime {

/// Makes one library's calls of an imported function go to `substitute`. Other libraries keep the original.
void redirect_import(void* library, std::string_view name, const void* substitute);
template <class Function> void redirect_import(void* library, std::string_view name, Function* substitute) {
  redirect_import(library, name, reinterpret_cast<const void*>(substitute));
}

struct Export {
  const void* address = nullptr;
  const void* library = nullptr; ///< Tells the libraries apart.
  bool is_in_executable = false; ///< If so, the executable's own calls of it do not go through the loader.
};

/// Returns the definition that the program's references to a name lead to. Its address is null if there is none.
Export find_export(const char* name);

/// Makes every call of a library's function go to `substitute`, in the libraries that are opened later too.
/// Returns false if the system refuses.
bool redirect_everywhere(const void* original, const void* substitute);

} // namespace ferry::runtime
