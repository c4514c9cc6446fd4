// What one host instruction needs from the runtime while arrays are on a device, lazily or staged.
#pragma once

#include "ferry/abi/lazy.hpp"

#include "llvm/IR/Instructions.h"

#include <optional>

namespace ferry {

struct Touch {
  llvm::Value *Pointer; ///< A vector of them, for a gather or a scatter.
  llvm::Value *Size;
  abi::Touch How;
  llvm::Value *Count = nullptr; ///< If set, it multiplies the size.
};

/// Why everything must come back first.
enum class Obstacle : uint8_t {
  OtherFile,
  IndirectCall,
  Assembly,
  Atomic,
  Volatile,
  NotOptimised,
  TooLarge,
  Allocator, ///< The file's own `operator new` or `operator delete`.
  Return,
  LastLaunch,   ///< A return within the file.
  Unremarkable, ///< Nothing that a user would want to hear of.
};

/// What a library call would reach only if the program has set it up to. The runtime finds out whether it has.
enum class Hazard : uint8_t {
  Allocation,   ///< A new handler, or a replaced `operator new`.
  Deallocation, ///< A replaced `operator delete`.
  FileOutput,   ///< A `FILE` that is not a descriptor's.
  StreamOutput, ///< A stream buffer of the program's.
  RandomState,  ///< The array that `initstate` was given.
};

struct Effect {
  /// With a `Sync`, these are for staged data, and may be only some of what it touches.
  llvm::SmallVector<Touch, 2> Touches;
  llvm::SmallVector<llvm::Value *, 1> Texts; ///< Strings that it reads up to their zero.
  llvm::Value *FreedBlock = nullptr;         ///< Of unknown size.
  std::optional<Hazard> Risk;
  llvm::Value *Output = nullptr; ///< The stream or the file of its `Risk`. Null for `stdout`.
  bool ReadsClock = false;
  bool Observes = false; ///< A load through which another thread or process may hand memory over.
  bool IsFerrys = false; ///< A call of the runtime.
  bool IsLaunch = false;
  llvm::Function *Callee = nullptr; ///< One that this file defines, and that can be made lazy.
  std::optional<Obstacle> Sync;

  /// Whether something may be staged or released, here or in another thread, by the time that it has finished.
  [[nodiscard]] bool mayChangeStaging() const { return Observes || IsFerrys || Callee || Sync; }
  [[nodiscard]] bool isEmpty() const {
    return Touches.empty() && Texts.empty() && !FreedBlock && !Risk && !ReadsClock && !mayChangeStaging();
  }
};

Effect effectOf(llvm::Instruction &I);

/// Whether calls of the function can go to a copy of it.
bool canBeCopied(const llvm::Function &F);

inline constexpr llvm::StringLiteral LaunchFunction = "ferry_v1_launch";
inline constexpr llvm::StringLiteral StageFunction = "ferry_v1_stage";

} // namespace ferry
