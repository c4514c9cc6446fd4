// Replaces a kernel's loads from host objects by launch values.
//
//   %scale = load float, ptr %argument     becomes     %scale = call float @ferry.value.float(i32 0)
//
// A load of a reference or of a container's pointer yields the device's address of what it points to.
#pragma once

#include "Memory/LaunchValues.h"

namespace ferry {

class HostReads {
public:
  /// It must be made before the code changes, while `Pointers` is still valid.
  HostReads(const KernelCode &Code, PointsTo &Pointers, llvm::ArrayRef<TracedAccess> Accesses, LaunchValues &Values);

  /// Leaves the loads and the markers of lookups without users.
  void replace();
  /// Erases them. Call it once nothing refers to the accesses any more.
  void eraseReplaced();

private:
  /// A `select` between two targets of one pointer, whose condition is still to be made.
  struct Choice {
    llvm::Instruction *Condition;
    const llvm::Use *Pointer;
    Pointee Target;
  };

  /// A marker (see Lookups.h), with the object that it leads to from each target of its operand.
  struct Lookup {
    llvm::Instruction *I;
    PointsTo::Set From;
    llvm::SmallVector<unsigned, 2> To;
    const llvm::Use *Otherwise = nullptr; ///< Its result for any other target, if there may be one.
  };

  llvm::Value *readHost(const Pointee &Target, llvm::LoadInst &Load);
  void replaceByTarget(llvm::Instruction &I, llvm::ArrayRef<Pointee> Targets,
                       llvm::function_ref<llvm::Value *(const Pointee &)> ResultFor, llvm::Value *Result = nullptr);
  void replaceLoad(const TracedAccess &Traced);

  PointsTo &Pointers;
  LaunchValues &Values;
  std::vector<const TracedAccess *> Loads;
  std::vector<Lookup> Lookups;
  std::vector<Choice> Choices;
};

} // namespace ferry
