// A device pass skips the library functions that the host's kernels do not use, and the CPU device shares NVIDIA's pass.
// DEFINE: %{passes} = %compile %s -isystem %S/Inputs/system -ftime-trace=%t.json -o %t.o
// DEFINE: %{count} = clang++ %t.o %link -o %t && %t && grep -o '"name":"Ferry: parse"' %t.json | wc -l | grep -x
// RUN: %{passes} && %{count} 1
// It starts again if it has skipped too much, or if the source asks for its target.
// RUN: %{passes} -DDEVICE_ONLY_CALL && %{count} 2
// RUN: %{passes} -DLIBRARY_LAUNCH && %{count} 2
// RUN: %{passes} -DASKS_FOR_TARGET && %{count} 2
#include <ferry/ferry.hpp>

#if defined(DEVICE_ONLY_CALL) || defined(LIBRARY_LAUNCH)
#include <library.hpp>
#endif

int value() {
#if defined(DEVICE_ONLY_CALL) && defined(FERRY_DEVICE_PASS)
  return only_on_devices();
#elif defined(ASKS_FOR_TARGET)
#ifdef __NVPTX__
  return 0;
#endif
#endif
  return 7;
}

int main() {
  std::vector<int> y(1);
  ferry::offload(y.size(), [&](int i) { y[i] = value(); });
#ifdef LIBRARY_LAUNCH
  y[0] = 0;
  launch_from_the_library(y);
#endif
  return y[0] == 7 ? 0 : 1;
}
