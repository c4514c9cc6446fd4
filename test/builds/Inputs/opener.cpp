#include "kernels.hpp"

#include <dlfcn.h>

#include <cstdio>

int main(int /*count*/, char** arguments) {
  for (int round = 2; round <= 4; ++round) {
    void* library = dlopen(arguments[1], RTLD_NOW);
    if (library == nullptr)
      return 1;
    std::printf("%d ", reinterpret_cast<decltype(&scaled_one)>(dlsym(library, "scaled_one"))(100, round));
    dlclose(library);
    if (dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) != nullptr)
      return 1; // It never left, so the next round would prove nothing.
  }
}
