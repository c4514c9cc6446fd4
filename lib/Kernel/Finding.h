// What the analysis holds against a kernel. The wording is the plugin's (clang-plugin/Diagnostics.def).
#pragma once

#include "Kernel/Layout.h"

#include "llvm/ADT/StringSet.h"

#include <cstdint>
#include <string>
#include <vector>

namespace llvm {
class Instruction;
}

namespace ferry {

struct SourceFrame {
  std::string File;
  unsigned Line = 0;
  unsigned Column = 0;
  std::string Function;
  bool InLibrary = false;
};

/// From an instruction out to the kernel, through the calls that lead to it.
using CallChain = std::vector<SourceFrame>;

/// Which files of a translation unit are not the user's own.
struct SourceFiles {
  llvm::StringSet<> System;
  llvm::StringSet<> Ferry;

  /// Leaves out the frames in Ferry's headers.
  [[nodiscard]] CallChain chainOf(const llvm::Instruction &I) const;
};

/// The innermost frame in the user's own code, or else the outermost. Null for an empty chain.
const SourceFrame *userFrame(const CallChain &Chain);

enum class Problem : uint8_t {
#define FERRY_PROBLEM(Name) Name,
#include "Kernel/Problems.def"
};

Problem problemOf(Refusal Why);

struct Finding {
  Problem Kind;
  std::vector<std::string> Arguments;
  CallChain Where;
  CallChain Other; ///< The second access of a race, or the branch above a collective.
};

/// A part of what `remarks` tells.
struct Remark {
  enum class Kind : uint8_t {
    Stays,
    GoesIn,
    ComesBack,
    RaceProof,
    CheckHoisted,
    CheckOnData,
    CheckUnproved,
    CheckInRecursion
  };

  Kind TheKind;
  std::string Subject;
  CallChain Where; ///< Empty for one about the whole launch.
};

} // namespace ferry
