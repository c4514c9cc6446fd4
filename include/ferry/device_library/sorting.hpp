// `std::sort` for kernels that use libc++. That library keeps its instantiations for plain numbers in its shared
// object, which a device cannot call. These functions replace them, under the same mangled names.
#pragma once

#include <version>

#ifdef _LIBCPP_VERSION
#include <algorithm>

namespace ferry::device_library {

// NOLINTBEGIN(bugprone-macro-parentheses, *-reserved-identifier, readability-identifier-naming)
#define FERRY_SORT(Number, code)                                                                                       \
  inline void _ZNSt3__16__sortIRNS_6__lessI##code##code##EEP##code##EEvT0_S5_T_(Number* first, Number* last,           \
                                                                                void* /*less*/) {                      \
    std::make_heap(first, last);                                                                                       \
    std::sort_heap(first, last);                                                                                       \
  }

FERRY_SORT(char, c)
FERRY_SORT(signed char, a)
FERRY_SORT(unsigned char, h)
FERRY_SORT(wchar_t, w)
FERRY_SORT(short, s)
FERRY_SORT(unsigned short, t)
FERRY_SORT(int, i)
FERRY_SORT(unsigned, j)
FERRY_SORT(long, l)
FERRY_SORT(unsigned long, m)
FERRY_SORT(long long, x)
FERRY_SORT(unsigned long long, y)
FERRY_SORT(float, f)
FERRY_SORT(double, d)
#undef FERRY_SORT
// NOLINTEND(bugprone-macro-parentheses, *-reserved-identifier, readability-identifier-naming)

} // namespace ferry::device_library
#endif
