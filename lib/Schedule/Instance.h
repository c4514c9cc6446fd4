// One variant of one kernel: its own copy of every function, with the markers lowered.
#pragma once

#include "Schedule/ArgumentBlock.h"
#include "Target/Target.h"

#include "llvm/ADT/MapVector.h"

namespace ferry {

/// Each function of an instance takes, as its first parameter, a pointer to the thread's context, which has these
/// fields. Inlining dissolves the context unless the kernel is recursive.
enum class ContextField : uint8_t {
  Block = 0,
  Task = 1,
  StackStart = 2,
  FirstIndex = 3,
  FirstKept = FirstIndex + abi::max_rank
};

/// What the tuned variant knows of the array that a leaf is.
struct ArrayFacts {
  uint32_t Number; ///< Arrays with different numbers do not overlap, unless neither is written.
  bool IsWritten;
  /// Where its address is, from the start of the block, if not where the plan has it.
  std::optional<int64_t> AddressAt;
};

struct Instance {
  Kernel &K;
  ArgumentBlock &Arguments;
  abi::Family Family;
  abi::Variant Variant;
  std::vector<ArrayFacts> Arrays; ///< For each leaf.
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

  llvm::Value *launchValue(llvm::IRBuilderBase &Builder, const abi::Value &Record, llvm::Type *Result) const {
    return Arguments.load(Builder, read(Builder, ContextField::Block), Record, Result);
  }
};

/// `void run(ptr block, ptr task)` runs a thread's share of the launch.
llvm::Function *declareRun(llvm::Module &M);
llvm::Function *instantiateRun(ArgumentBlock &Arguments, abi::Family Family, abi::Variant Variant);

/// `void step(ptr block, ptr task, i64 index...)` runs one index of the tuned variant. Only a kernel whose threads
/// have nothing to do with each other has one.
inline constexpr unsigned FirstIndexParameter = 2;
inline constexpr unsigned StepParameters = FirstIndexParameter + abi::max_rank;
inline bool hasStep(const Kernel &K) { return K.Plan.team.empty() && K.Plan.partial_bytes == 0 && !K.Plan.recursive; }
llvm::Function *declareStep(llvm::Module &M);
/// Without `Arrays`, each leaf is an array of its own.
llvm::Function *instantiateStep(ArgumentBlock &Arguments, abi::Family Family, std::vector<ArrayFacts> Arrays = {});

} // namespace ferry
