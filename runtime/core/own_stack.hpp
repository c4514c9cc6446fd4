// Sets the runtime's work apart from the state of the thread that calls it. That thread may have a stack of a few
// kilobytes, another rounding mode, or traps on floating-point errors. A GPU's kernels see none of those, so the CPU
// device's must not, and LLVM and the drivers would crash on them.
#pragma once

#include <memory>

namespace ferry::runtime {

/// Calls `function(argument)` on this thread, with a stack of 8 MiB and the default floating-point environment.
/// Afterwards it restores the caller's environment, exception flags included. Calls may nest, and failures pass
/// through.
void on_own_stack(void (*function)(const void*), const void* argument);

template <class Work> void on_own_stack(const Work& work) {
  on_own_stack([](const void* erased) { (*static_cast<const Work*>(erased))(); }, std::addressof(work));
}

/// Whether the calling thread's floats and doubles round to nearest, keep subnormals and never trap.
bool has_default_arithmetic();

} // namespace ferry::runtime
