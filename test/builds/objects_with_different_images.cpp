// Two objects launch one template, with different images. Each keeps its own, in either order of linking.
// RUN: %compile %s -DFIRST -fplugin-arg-ferry-arch=cpu -o %t.cpu.o
// RUN: %compile %s -fplugin-arg-ferry-arch=sm_80 -o %t.gpu.o
// RUN: clang++ %t.cpu.o %t.gpu.o %link -o %t && %t | FileCheck %s
// RUN: clang++ %t.gpu.o %t.cpu.o %link -o %t && %t | FileCheck %s
// CHECK: {{^}}{{(3$|.*needs code for cpu, but .*objects_with_different_images.cpp was compiled for sm_80)}}
#include <ferry/ferry.hpp>

#include <cstdio>

template <class T> [[gnu::noinline]] T filled(T value) {
  std::vector<T> values(10);
  ferry::offload(values.size(), [&](int i) { values[i] = value; });
  return values.back();
}

#ifdef FIRST
int from_the_other_object() { return filled(1); }
#else
int from_the_other_object();

int main() try { std::printf("%d\n", from_the_other_object() + filled(2)); } catch (const ferry::Error& error) {
  std::puts(error.what());
}
#endif
