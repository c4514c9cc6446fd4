// Errors and remarks about a kernel, as plain data. The plugin words them (see clang-plugin/Diagnostics.def).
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
  bool InLibrary = false; ///< The file is a system header.
};

/// The place of an instruction, then the call that led there, and so on out to the kernel.
using CallChain = std::vector<SourceFrame>;

/// Which files of a translation unit are not the user's own.
struct SourceFiles {
  llvm::StringSet<> System;
  llvm::StringSet<> Ferry;

  /// The chain leaves out the frames that are in Ferry's headers.
  [[nodiscard]] CallChain chainOf(const llvm::Instruction &I) const;
};

/// The innermost frame in the user's own code, or else the outermost. Null for an empty chain.
const SourceFrame *userFrame(const CallChain &Chain);
/// As `userFrame`, but null if the kernel `IsFerrys` and no line of the user's leads there. The blame is then the
/// call's.
const SourceFrame *blamedFrame(const CallChain &Chain, bool IsFerrys);

enum class Problem : uint8_t {
#define FERRY_PROBLEM(Name) Name,
#include "Kernel/Problems.def"
};

Problem problemOf(Refusal Why);

struct Finding {
  Problem Kind;
  std::vector<std::string> Arguments; ///< What the message has in place of %0 and %1.
  CallChain Where;
  CallChain Other; ///< The second access of a race, or the branch above a collective.
};

/// Collects the reasons for which stages refuse a kernel.
class Findings {
public:
  explicit Findings(const SourceFiles &Files) : Files(&Files) {}

  void report(Problem Kind, const llvm::Instruction &At, std::vector<std::string> Arguments = {},
              const llvm::Instruction *Other = nullptr);

  [[nodiscard]] bool empty() const { return All.empty(); }
  [[nodiscard]] llvm::ArrayRef<Finding> all() const { return All; }
  /// The one to show to the user, by the order of Problems.def.
  [[nodiscard]] const Finding &mostTelling() const;

private:
  const SourceFiles *Files;
  std::vector<Finding> All;
};

/// One line of what the option `remarks` prints.
struct Remark {
  enum class Kind : uint8_t {
    Stays,
    GoesIn,
    ComesBack,
    RaceProof,
    CheckHoisted,
    CheckOnData,
    CheckUnproved,
    CheckInRecursion,
    Private,
    Reduced,
    ReducedSum,
    Atomic,
    AtomicSum,
    Flag,
    Slot,
    Row,
    Inspected,
    // The schedules.
    AsWritten,
    Turned,
    Widened,
    Spread,
    Collapsed,
    KeptInRegisters,
    Tiled,
    Product,
    Abreast,
    Vectorised,
    Binned,
    Gathered,
    DependsOnLaunch,
    // What keeps the rounds of a loop in their order.
    Uncounted,
    CarriesValue,
    OrderedSum,
    MayOverlap,
    OrderedEffect,
    TooComplex,
  };

  Kind TheKind;
  std::string Subject;
  CallChain Where; ///< Empty if the remark is about the whole launch.
};

} // namespace ferry
