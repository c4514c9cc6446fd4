#include "host/class_names.hpp"

#include "host/pages.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <cstring>
#include <memory>

namespace ferry::runtime {

std::string describe_class(std::uintptr_t table) {
  const auto word_at = [](std::uintptr_t address) {
    std::uintptr_t word = 0;
    if (is_accessible({.begin = address, .end = address + sizeof word}, false))
      std::memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
    return word;
  };
  // By the Itanium C++ ABI, the `type_info` comes just before the table's functions, and has the name second.
  std::string mangled;
  constexpr std::size_t longest = 1000;
  for (std::uintptr_t at = word_at(word_at(table - sizeof at) + sizeof at);
       mangled.size() < longest && is_accessible({.begin = at, .end = at + 1}, false) &&
       *reinterpret_cast<const char*>(at) != 0;
       ++at)
    mangled += *reinterpret_cast<const char*>(at);
  const std::unique_ptr<char, decltype(&std::free)> name(
      __cxxabiv1::__cxa_demangle(mangled.c_str() + (mangled.starts_with('*') ? 1 : 0), nullptr, nullptr, nullptr),
      std::free);
  return name ? "a '" + std::string(name.get()) + "'" : "of an unknown class";
}

} // namespace ferry::runtime
