// The -fplugin-arg-ferry-... options.
#pragma once

#include "Reporter.h"
#include "Target/Target.h"

#include <vector>

namespace ferry {

enum class FloatingPoint : uint8_t { Strict, Contract, Algebraic };

struct Options {
  std::vector<Architecture> Architectures = {{abi::Family::cuda, "sm_75"}, {abi::Family::cpu, "cpu"}};
  bool RunsPtxas = false; ///< Not for the default, which stands for every NVIDIA GPU and fits few.
  FloatingPoint FP = FloatingPoint::Contract;
  bool ChecksBounds = true;
  bool BatchesChecks = true;
  bool Coarsens = true;
  bool Fuses = true;
  bool ThinsBarriers = true;
  bool IsLazy = true;
  bool Remarks = false;
  std::string KeepDirectory;
  std::vector<std::string> MathLibraries;

  /// Reports each mistake.
  static Options parse(llvm::ArrayRef<std::string> Arguments, Reporter &Report);
};

} // namespace ferry
