// <cstring> for kernels. The plugin replaces a call of a C function with the function of the same name in
// `device_library`, which is then inlined and checked like the user's own code.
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

/// libc++'s `std::find` calls this for any integer type of the size of `wchar_t`, so the accesses may alias.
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

inline std::size_t strnlen(const unsigned char* text, std::size_t limit) {
  std::size_t length = 0;
  while (length < limit && text[length] != 0)
    ++length;
  return length;
}

inline const char* strchr(const char* text, int wanted) {
  for (; *text != static_cast<char>(wanted); ++text)
    if (*text == 0)
      return nullptr;
  return text;
}

inline const unsigned char* memrchr(const unsigned char* bytes, int wanted, std::size_t size) {
  while (size > 0)
    if (bytes[--size] == static_cast<unsigned char>(wanted))
      return bytes + size;
  return nullptr;
}

inline const unsigned char* strrchr(const unsigned char* text, int wanted) {
  return memrchr(text, wanted, strnlen(text, ~std::size_t{0}) + 1);
}

inline const unsigned char* strstr(const unsigned char* text, const unsigned char* part) {
  for (const std::size_t length = strnlen(part, ~std::size_t{0}); strncmp(text, part, length) != 0; ++text)
    if (*text == 0)
      return nullptr;
  return text;
}

inline std::size_t span_of(const char* text, const char* set, bool inside) {
  std::size_t length = 0;
  while (text[length] != 0 && (strchr(set, text[length]) != nullptr) == inside)
    ++length;
  return length;
}

inline std::size_t strspn(const char* text, const char* set) { return span_of(text, set, true); }
inline std::size_t strcspn(const char* text, const char* set) { return span_of(text, set, false); }

inline char* strncpy(char* to, const char* from, std::size_t size) {
  bool has_ended = false;
  for (std::size_t k = 0; k < size; ++k) {
    to[k] = has_ended ? '\0' : from[k];
    has_ended = has_ended || from[k] == 0;
  }
  return to;
}

inline char* strcpy(char* to, const char* from) { return strncpy(to, from, strlen(from) + 1); }

inline char* strcat(char* to, const char* from) {
  strncpy(to + strlen(to), from, strlen(from) + 1);
  return to;
}

} // namespace ferry::device_library
