// <cstring> for kernels. A function of `device_library` stands in for the C function of the same name.
// These are inlined and checked like the user's own code.
#pragma once

#include <cstddef>

namespace ferry::device_library {

inline int memcmp(const unsigned char* a, const unsigned char* b, std::size_t size) {
  for (std::size_t k = 0; k < size; ++k)
    if (a[k] != b[k])
      return a[k] - b[k];
  return 0;
}

inline const unsigned char* memchr(const unsigned char* bytes, int wanted, std::size_t size) {
  for (std::size_t k = 0; k < size; ++k)
    if (bytes[k] == static_cast<unsigned char>(wanted))
      return bytes + k;
  return nullptr;
}

/// libc++'s `std::find` calls this for any integer of that size.
inline const wchar_t* wmemchr(const wchar_t* first, wchar_t wanted, std::size_t size) {
  using AnyInteger [[gnu::may_alias]] = wchar_t;
  for (const AnyInteger* at = first; at != first + size; ++at)
    if (*at == wanted)
      return at;
  return nullptr;
}

inline std::size_t strlen(const char* text) {
  std::size_t length = 0;
  while (text[length] != 0)
    ++length;
  return length;
}

inline int strncmp(const unsigned char* a, const unsigned char* b, std::size_t limit) {
  for (std::size_t k = 0; k < limit; ++k)
    if (a[k] != b[k] || a[k] == 0)
      return a[k] - b[k];
  return 0;
}

inline int strcmp(const unsigned char* a, const unsigned char* b) { return strncmp(a, b, ~std::size_t{0}); }

} // namespace ferry::device_library
