// The reserved names in a device module. A marker is a call that stands for something that is lowered later.
#pragma once

#include "Analysis/Finding.h"

#include "ferry/abi/manifest.hpp"

#include "llvm/IR/IRBuilder.h"

namespace ferry {

enum class Marker : uint8_t {
  // Declared in ferry/detail/intrinsics.hpp.
  Index,   ///< i64 (i32 dimension)
  Status,  ///< ptr ()
  Tag,     ///< i64 ()
  Abandon, ///< noreturn ()
  // Inserted by the plugin.
  Value,     ///< T (i32 value): one of `Kernel::Values`.
  InBlock,   ///< ptr (i32 value): where that value lies in the argument block.
  StackUsed, ///< i64 (): the bytes of stack that the thread has used.
  Fault,     ///< noreturn (i32 kind, ptr text, i64, i64, i32 leaf)
  Refused,   ///< void (i32 problem): the function has a construct that only Clang can see.
};

/// The marker that `V` calls, if any.
std::optional<Marker> markerOf(const llvm::Value *V);
inline bool isMarker(const llvm::Value *V, Marker Wanted) { return markerOf(V) == Wanted; }

llvm::CallInst *createMarker(llvm::IRBuilderBase &Builder, Marker Which, llvm::Type *Result,
                             llvm::ArrayRef<llvm::Value *> Arguments);

inline uint64_t constantArgument(const llvm::Value *Call, unsigned Position) {
  return llvm::cast<llvm::ConstantInt>(llvm::cast<llvm::CallInst>(Call)->getArgOperand(Position))->getZExtValue();
}

/// A call of the `Fault` marker.
struct Fault {
  abi::FaultKind Kind;
  llvm::Value *Text = nullptr;
  llvm::Value *First = nullptr;
  llvm::Value *Second = nullptr;
  uint32_t Leaf = abi::none;

  llvm::CallInst *create(llvm::IRBuilderBase &Builder) const;
  /// Inserts `if (Condition) fault` before `At`.
  void createIf(llvm::Value *Condition, llvm::Instruction *At) const;
  static Fault of(const llvm::CallInst &Call);
};

/// The prefix that the device pass gives the functions of `ferry::device_library`.
inline constexpr llvm::StringLiteral LibraryPrefix = "ferry.library.";
/// Marks the functions of `ferry::device_library::trusted`, which the analysis does not look into.
inline constexpr llvm::StringLiteral TrustedAttribute = "ferry-trusted";
/// Marks a kernel's body, which stays a function until it is mapped onto a grid.
inline constexpr llvm::StringLiteral BodyAttribute = "ferry-body";

llvm::Function *libraryFunction(const llvm::Module &M, llvm::StringRef Name);
inline bool isTrusted(const llvm::Function &F) { return F.hasFnAttribute(TrustedAttribute); }

} // namespace ferry
