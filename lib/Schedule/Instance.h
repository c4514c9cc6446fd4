// An instance is one variant's own copy of a kernel's functions, with the markers replaced by the target's code.
//
// It does not yet say which thread runs which index: it reads the current indices from a context, and Mapping.h adds
// the code that fills them in. The result is a *run*, `void run(ptr block, ptr task)`, which does one thread's share of
// a launch. `block` is the argument block, and `task` is for the target's use.
#pragma once

#include "Kernel/Assumptions.h"
#include "Schedule/ArgumentBlock.h"
#include "Schedule/Options.h"

#include "llvm/ADT/MapVector.h"

namespace ferry {

/// A kernel that is being scheduled: what all of its variants are made from.
struct Scheduling {
  const Kernel &K;
  const abi::Plan &Plan; ///< The proved kernel's.
  ArgumentBlock &Arguments;
  const ScheduleOptions &Options;
  const Form *Shape = nullptr; ///< Null for the kernel as it was written.

  [[nodiscard]] const KernelCode &code() const { return Shape ? Shape->Code : K.Code; }
  [[nodiscard]] unsigned rank() const { return Shape ? Shape->Record.order.size() : Plan.indices.size(); }
  /// Places count the dimensions from the slowest to the fastest.
  [[nodiscard]] unsigned dimensionAt(unsigned Place) const {
    return Shape && Place < rank() ? Shape->Record.order[Place] : Place;
  }
  [[nodiscard]] llvm::Module &module() const { return K.Code.module(); }
  [[nodiscard]] const Target &target() const { return targetOf(module()); }
  [[nodiscard]] bool usesGrid() const { return Options.usesGrid(target()); }
};

/// Each function of an instance takes, as its first parameter, a pointer to the thread's context. That is an array of
/// words with these positions. Inlining dissolves it, unless the kernel is recursive.
enum class ContextField : uint8_t {
  Block = 0,                             ///< The address of the argument block.
  Task = 1,                              ///< The run's second parameter.
  StackStart = 2,                        ///< The stack pointer when the thread began, in a recursive kernel.
  FirstIndex = 3,                        ///< The current index, in one word for each dimension.
  FirstKept = FirstIndex + abi::max_rank ///< The slots of the `Keep` and `Kept` markers.
};

struct Instance : Scheduling {
  std::vector<ArrayFacts> Arrays;                             ///< For each leaf.
  llvm::MapVector<llvm::Function *, llvm::Function *> Copies; ///< By the kernel's own function.

  [[nodiscard]] llvm::Function &thread() const { return *Copies.lookup(code().Thread); }
  [[nodiscard]] llvm::Function &body() const { return *Copies.lookup(code().Body); }

  /// `Offset` counts on from `FirstIndex` or `FirstKept`.
  static llvm::Value *fieldAddress(llvm::IRBuilderBase &Builder, llvm::Value *Context, ContextField Field,
                                   unsigned Offset = 0);
  /// Reads the context of the function that `Builder` is in.
  static llvm::Value *read(llvm::IRBuilderBase &Builder, ContextField Field, unsigned Offset = 0);
  /// Reads a member of the `abi::CpuTask`, in a schedule that has tasks.
  static llvm::Value *readTask(llvm::IRBuilderBase &Builder, size_t Offset, llvm::Type *Held);
};

/// Copies the kernel's functions, and simplifies them by what the variant assumes. Without `Arrays`, each leaf counts
/// as an array of its own.
Instance instantiate(const Scheduling &S, abi::Assumptions Assumes, std::vector<ArrayFacts> Arrays = {});

/// Creates a run that has no code yet.
llvm::Function &declareRun(llvm::Module &M);
/// Creates a run that sets up a context and calls the instance's thread function.
llvm::Function &defineRun(const Instance &In);

// A *per-index function*, `void per_index(ptr block, ptr task, i64 index...)`, does all the work of one index. It has
// `abi::max_rank` indices, slowest first, whatever the kernel's rank. Coarsening and fusion work on this form.

inline constexpr unsigned FirstIndexParameter = 2;
inline constexpr unsigned PerIndexParameters = FirstIndexParameter + abi::max_rank;

/// Whether a thread keeps nothing from one index to the next, and shares nothing with other threads. Only such a kernel
/// has a per-index function.
inline bool hasIndependentIndices(const abi::Plan &Plan) {
  return Plan.team.empty() && Plan.partial_bytes == 0 && !Plan.recursive && !Plan.has_arena();
}

llvm::Function &declarePerIndex(llvm::Module &M);
llvm::Function &definePerIndex(const Instance &In);

} // namespace ferry
