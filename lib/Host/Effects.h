// What one host instruction needs from the runtime while arrays are on a device.
#pragma once

#include "ferry/abi/lazy.hpp"

#include "llvm/IR/Instructions.h"

#include <optional>

namespace ferry {

struct Touch {
  llvm::Value *Pointer; ///< A vector of them, for a gather or a scatter.
  llvm::Value *Size;
  abi::Touch How;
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
  Return,
  Unremarkable, ///< Nothing that a user would want to hear of.
};

struct Effect {
  llvm::SmallVector<Touch, 2> Touches;
  llvm::SmallVector<llvm::Value *, 1> Texts; ///< Strings that it reads up to their zero.
  llvm::Value *FreedBlock = nullptr;         ///< Of unknown size.
  llvm::Value *Stream = nullptr;             ///< It must sync unless this is a standard stream.
  bool ReadsClock = false;
  bool IsLaunch = false;
  llvm::Function *Callee = nullptr; ///< One that this file defines, and that can be made lazy.
  std::optional<Obstacle> Sync;

  [[nodiscard]] bool isOnlyTouches() const {
    return Texts.empty() && !FreedBlock && !Stream && !ReadsClock && !IsLaunch && !Callee && !Sync;
  }
};

Effect effectOf(llvm::Instruction &I);

/// Whether calls of the function can go to a copy of it.
bool canBeCopied(const llvm::Function &F);

inline constexpr llvm::StringLiteral LaunchFunction = "ferry_v1_launch";

} // namespace ferry
