// The code objects that a program has loaded.
#pragma once

#include "gpu/code.hpp"

namespace emulator {

struct LoadedKernel {
  std::shared_ptr<Code> code;
  const Code::Symbol* symbol;
};

/// Ends the process unless a kernel's descriptor is at the address.
LoadedKernel kernel_at(u64 address);

} // namespace emulator
