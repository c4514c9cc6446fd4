// One variant of one kernel: its own copy of every function, with the markers lowered.
#pragma once

#include "Device/ArgumentBlock.h"
#include "Device/Target.h"

#include "llvm/ADT/MapVector.h"

namespace ferry {

/// Each function of an instance takes, as its first parameter, a pointer to the thread's context, which has these
/// fields. Inlining dissolves the context unless the kernel is recursive.
enum class ContextField : uint8_t {
  Block = 0,
  Task = 1,
  StackStart = 2,
  Member = 3,
  FirstIndex = 4,
  FirstKept = FirstIndex + abi::max_rank
};

struct Instance {
  Kernel &K;
  ArgumentBlock &Arguments;
  abi::Family Family;
  abi::Variant Variant;
  llvm::MapVector<llvm::Function *, llvm::Function *> Copies;

  [[nodiscard]] llvm::Function &thread() const { return *Copies.lookup(K.Thread); }
  [[nodiscard]] llvm::Function &body() const { return *Copies.lookup(K.Body); }

  /// `Dimension` counts on from `FirstIndex` or `FirstKept`.
  static llvm::Value *fieldAddress(llvm::IRBuilderBase &Builder, llvm::Value *Context, ContextField Field,
                                   unsigned Dimension = 0);
  /// Reads the context of the function that `Builder` is in.
  static llvm::Value *read(llvm::IRBuilderBase &Builder, ContextField Field, unsigned Dimension = 0);

  /// Reads a member of the CPU's `abi::CpuTask`.
  static llvm::Value *readTask(llvm::IRBuilderBase &Builder, size_t Offset, llvm::Type *Held) {
    return Builder.CreateLoad(
        Held, Builder.CreateInBoundsPtrAdd(read(Builder, ContextField::Task), Builder.getInt64(Offset)));
  }

  [[nodiscard]] bool hasCpuTeams() const { return Family == abi::Family::cpu && !K.Plan.team.empty(); }

  llvm::Value *launchValue(llvm::IRBuilderBase &Builder, const abi::Value &Record, llvm::Type *Result) const {
    return Arguments.load(Builder, read(Builder, ContextField::Block), Record, Result);
  }
};

/// Returns `void run(ptr block, ptr task)`, which runs a thread's share of the launch.
llvm::Function *instantiate(Kernel &K, ArgumentBlock &Arguments, abi::Family Family, abi::Variant Variant);

} // namespace ferry
