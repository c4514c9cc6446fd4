// Works out what one host instruction needs from the runtime while arrays are on a device, lazily or staged.
#pragma once

#include "ferry/abi/lazy.hpp"

#include "llvm/IR/Instructions.h"

#include <optional>

namespace ferry {

/// A range of memory that an instruction reads, writes or frees.
struct UsedRange {
  llvm::Value *Pointer; ///< For a gather or a scatter, this is a vector of pointers.
  llvm::Value *Size;
  abi::Touch How;
  llvm::Value *Count = nullptr; ///< If set, it multiplies the size.
};

/// The reason why all arrays must come back to the host before an instruction. Remarks report it.
enum class Obstacle : uint8_t {
  OtherFile,    ///< A call of a function that this file does not define. It is no obstacle if that has a lazy copy.
  IndirectCall, ///< The same goes for this.
  Assembly,
  Atomic, ///< This and the next are obstacles only if another thread or process could see the arrays.
  Volatile,
  NotCopied,    ///< A call of a function that cannot be copied, such as one that takes the address of a label.
  Allocator,    ///< The file's own `operator new` or `operator delete`.
  Return,       ///< A return that may leave the file.
  LastLaunch,   ///< A return within the file.
  Unremarkable, ///< Nothing that a user would want to hear of.
};

/// A way in which a library call could run the program's code or touch its arrays, if the program has set that up. The
/// runtime finds out whether it has.
enum class Hazard : uint8_t {
  Allocation,   ///< A new handler, or a replaced `operator new`.
  Deallocation, ///< A replaced `operator delete`.
  FileOutput,   ///< A `FILE` that is not a descriptor's.
  FileUse,      ///< The same, or one that another thread or a mapping can see.
  StreamOutput, ///< A stream buffer of the program's.
  Sharing,      ///< Another thread, or a shared mapping.
  RandomState,  ///< The array that `initstate` was given.
};

/// All that the runtime must be told before an instruction runs.
struct Effect {
  /// If there is a `Sync`, these matter only for staged data, and may be only some of what the instruction touches.
  llvm::SmallVector<UsedRange, 2> Touches;
  llvm::SmallVector<llvm::Value *, 1> Texts;   ///< Strings that it reads up to their zero.
  llvm::SmallVector<llvm::Value *, 1> Buffers; ///< Those that it writes, up to a length that nothing tells.
  llvm::SmallVector<UsedRange, 2> Objects;     ///< Objects of the C++ library that it may change.
  llvm::Use *Callback = nullptr;               ///< A function that it calls, and keeps no pointer to.
  llvm::Value *BlankBytes = nullptr;           ///< The size of the block that it allocates, and does not fill.
  llvm::Value *FreedBlock = nullptr;           ///< A block that it frees, whose size only the allocator knows.
  llvm::SmallVector<Hazard, 2> Risks;
  llvm::Value *Output = nullptr; ///< The stream or the file of its `Risks`. Null for `stdout`.
  bool ReadsClock = false;
  bool Observes = false; ///< A load through which another thread or process may hand memory over.
  bool IsFerrys = false; ///< A call of the runtime.
  bool IsLaunch = false;
  llvm::Function *Callee = nullptr; ///< A callee that this file defines, and that can be made lazy.
  bool IsMpi = false;
  bool LooksUp = false; ///< Only the runtime can tell whether the callee has a lazy copy.
  std::optional<Obstacle> Sync;
  std::optional<Obstacle> MaySync; ///< For remarks.

  /// Whether something may be staged or released, here or in another thread, by the time that it has finished.
  [[nodiscard]] bool mayChangeStaging() const {
    return Observes || IsFerrys || Callee || LooksUp || Callback || Sync || MaySync;
  }
  [[nodiscard]] bool isEmpty() const {
    return Touches.empty() && Texts.empty() && Buffers.empty() && Objects.empty() && !BlankBytes && !FreedBlock &&
           Risks.empty() && !IsMpi && !ReadsClock && !mayChangeStaging();
  }
};

Effect effectOf(llvm::Instruction &I);

/// Whether calls of the function can go to a copy of it.
bool canBeCopied(const llvm::Function &F);

inline constexpr llvm::StringLiteral LaunchFunction = "ferry_v1_launch";
inline constexpr llvm::StringLiteral StageFunction = "ferry_v1_stage";

} // namespace ferry
