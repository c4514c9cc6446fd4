// <cctype> for kernels, in the "C" locale.
#pragma once

namespace ferry::device_library {

inline bool is_between(int c, int first, int last) { return c >= first && c <= last; }

/// Returns what glibc returns for a character class: not 1, but that class's bit in its table. A program that adds up
/// such results then gets the same sum as on the host.
inline int answer(bool is_member, int bit) { return is_member ? 1 << ((bit + 8) % 16) : 0; }

inline int isupper(int c) { return answer(is_between(c, 'A', 'Z'), 0); }
inline int islower(int c) { return answer(is_between(c, 'a', 'z'), 1); }
inline int isalpha(int c) { return answer(is_between(c | ' ', 'a', 'z'), 2); }
inline int isdigit(int c) { return is_between(c, '0', '9') ? 1 : 0; } // On the host, Clang folds this to 0 or 1.
inline int isxdigit(int c) { return answer(isdigit(c) != 0 || is_between(c | ' ', 'a', 'f'), 4); }
inline int isspace(int c) { return answer(c == ' ' || is_between(c, '\t', '\r'), 5); }
inline int isprint(int c) { return answer(is_between(c, ' ', '~'), 6); }
inline int isgraph(int c) { return answer(is_between(c, '!', '~'), 7); }
inline int isblank(int c) { return answer(c == ' ' || c == '\t', 8); }
inline int iscntrl(int c) { return answer(is_between(c, 0, 31) || c == 127, 9); }
inline int isalnum(int c) { return answer(isalpha(c) != 0 || isdigit(c) != 0, 11); }
inline int ispunct(int c) { return answer(isgraph(c) != 0 && isalnum(c) == 0, 10); }
// The parentheses are needed because libc++ makes these two names macros.
inline int(isascii)(int c) { return is_between(c, 0, 127) ? 1 : 0; }
inline int(toascii)(int c) { return c & 127; }

/// Converts a negative `char`, other than EOF, to its unsigned value, as glibc's `tolower` and `toupper` do.
inline int as_byte(int c) { return is_between(c, -128, -2) ? c + 256 : c; }

inline int tolower(int c) { return isupper(c) != 0 ? c - 'A' + 'a' : as_byte(c); }
inline int toupper(int c) { return islower(c) != 0 ? c - 'a' + 'A' : as_byte(c); }

} // namespace ferry::device_library
