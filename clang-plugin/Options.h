// The -fplugin-arg-ferry-... options.
#pragma once

#include "Pipeline.h"
#include "Reporter.h"

#include <vector>

namespace ferry {

enum class FloatingPoint : uint8_t { Strict, Contract, Sums, Algebraic, Fast };

struct Options {
  std::vector<Architecture> Architectures = Architecture::defaults();
  FloatingPoint FP = FloatingPoint::Sums;
  bool IsLazy = true;
  bool Remarks = false;
  bool OffloadsStandard = false; ///< The option `stdpar`.
  std::string KeepDirectory;
  std::vector<std::string> Sources;
  /// The default architecture stands for all of NVIDIA's GPUs, and its machine code would fit few of them. So the
  /// assembler runs only if `arch` is given.
  PipelineOptions Pipeline{.Images = {.RunsAssembler = false}};

  /// Reports each unknown option, and each value that an option does not take.
  static Options parse(llvm::ArrayRef<std::string> Arguments, Reporter &Report);
};

} // namespace ferry
