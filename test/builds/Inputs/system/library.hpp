// A library that is included as a system header, whose bodies a device pass would like to skip.
#pragma once

#include <ferry/ferry.hpp>

inline int only_on_devices() { return 7; }

#ifdef LIBRARY_LAUNCH
inline void launch_from_the_library(std::vector<int>& y) {
  ferry::offload(y.size(), [&](int i) { y[i] = 7; });
}
#endif

namespace library {
#ifdef __SSE2__
inline int seven_without_vectors(int one) { return one; }
#else
inline int seven_without_vectors(int one) { return one + 6; }
#endif
} // namespace library
