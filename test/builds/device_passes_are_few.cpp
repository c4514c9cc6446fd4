// Kernels come from the host's AST unless a device would read other code. One more parse then serves NVIDIA and the CPU.
// DEFINE: %{passes} = %compile %s -isystem %S/Inputs/system -ftime-trace=%t.json -o %t.o
// DEFINE: %{count} = clang++ %t.o %link -o %t && %t && sed 's/"name":"Ferry: parse"/\n&\n/g' %t.json > %t.lines \
// DEFINE:   && awk '/^"name":"Ferry: parse"$/ { n++ } END { print n + 0 }' %t.lines | grep -x
// RUN: %{passes} && %{count} 0
// RUN: %{passes} -DUNUSED_LIBRARY && %{count} 0
// RUN: %{passes} -DCALLS_LIBRARY && %{count} 1
// RUN: %{passes} -DASKS_FOR_VECTORS && %{count} 1
// RUN: %{passes} -ffast-math && %{count} 1
// That parse skips the library functions that the host's kernels do not use. It starts again if it has skipped too
// much, or if the source asks for its target.
// RUN: %{passes} -DDEVICE_ONLY_CALL && %{count} 2
// RUN: %{passes} -DLIBRARY_LAUNCH -ffast-math && %{count} 2
// RUN: %{passes} -DASKS_FOR_TARGET && %{count} 2
#include <ferry/ferry.hpp>

#include <variant>

#if defined(UNUSED_LIBRARY) || defined(CALLS_LIBRARY) || defined(DEVICE_ONLY_CALL) || defined(LIBRARY_LAUNCH)
#include <library.hpp>
#endif

int value() {
#ifdef DEVICE_ONLY_CALL
#ifdef FERRY_DEVICE_PASS
  return only_on_devices();
#endif
#elif defined(CALLS_LIBRARY)
  return library::seven_without_vectors(1);
#elif defined(ASKS_FOR_VECTORS)
#ifdef __SSE2__
  std::abort();
#endif
#elif defined(ASKS_FOR_TARGET)
#ifdef __NVPTX__
  return 0;
#endif
#endif
  return std::visit([](auto seven) { return static_cast<int>(seven); }, std::variant<int, long>(7));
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
