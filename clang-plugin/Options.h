// The -fplugin-arg-ferry-... options.
#pragma once

#include "Reporter.h"
#include "Schedule/Options.h"

#include <vector>

namespace ferry {

enum class FloatingPoint : uint8_t { Strict, Contract, Algebraic };

struct Options {
  std::vector<Architecture> Architectures = Architecture::defaults();
  bool RunsPtxas = false; ///< Not for the default, which stands for every NVIDIA GPU and fits few.
  FloatingPoint FP = FloatingPoint::Contract;
  bool ChecksBounds = true;
  ScheduleOptions Schedule;
  bool Fuses = true;
  bool IsLazy = true;
  bool Remarks = false;
  std::string KeepDirectory;
  std::vector<std::string> MathLibraries;

  /// Reports each mistake.
  static Options parse(llvm::ArrayRef<std::string> Arguments, Reporter &Report);
};

} // namespace ferry
