// The architectures that Ferry compiles for.
#pragma once

#include "ferry/abi/runtime.hpp"

#include "llvm/TargetParser/Triple.h"

#include <optional>
#include <string>

namespace ferry {

struct Architecture {
  abi::Family Family;
  std::string Name; ///< As the `arch` option has it.

  static std::optional<Architecture> parse(llvm::StringRef Name);
  bool operator==(const Architecture &) const = default;
};

/// The machine that the host code is compiled for, which the CPU image shares.
struct HostMachine {
  llvm::Triple Triple;
  std::string CPU;
  std::string Features;
};

llvm::Triple tripleOf(abi::Family Family, const HostMachine &Host);

/// The address space of device memory, and of a kernel's arguments on AMD.
inline constexpr unsigned GlobalAddressSpace = 1;
inline constexpr unsigned ConstantAddressSpace = 4;

} // namespace ferry
