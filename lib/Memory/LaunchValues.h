// Emits the code by which a kernel learns, from its argument block, where things are on the device and how large.
#pragma once

#include "Memory/Accesses.h"
#include "Memory/Leaves.h"
#include "Memory/Offsets.h"

namespace ferry {

/// Adds each value to the kernel's arguments on first use, and reads it once at the top of each function that needs it.
class LaunchValues {
public:
  LaunchValues(MemoryObjects &Objects, LeafPlanner &Planner, KernelArguments &Arguments);

  llvm::Value *read(const abi::Value &Record, llvm::Type *Result, llvm::Function &F);
  llvm::Value *countOf(uint32_t Leaf, llvm::Function &F);
  llvm::Value *bytesIn(uint32_t Leaf, llvm::IRBuilderBase &Builder);
  uint32_t leafOf(unsigned Elements) { return Planner.leafOf(Elements); }
  [[nodiscard]] const abi::Leaf &leaf(uint32_t Leaf) const { return Arguments.Leaves[Leaf]; }

  /// The address of an object on the device. A host object has none: it gets a token for its entrance, which compares
  /// as the address would but is never followed. The token for what a raw pointer leads to is the host's address.
  llvm::Value *startOf(unsigned Object, llvm::Function &F);
  /// Whether the runtime has found an object that lies behind a raw pointer.
  llvm::Value *exists(unsigned Object, llvm::IRBuilderBase &Builder);
  /// The address of a slice on the device, in its leaf or in the argument block.
  llvm::Value *startOf(const ObjectSlice &Part, llvm::Function &F);
  /// The bytes from `startOf(Object)` to a pointer.
  llvm::Value *offsetIn(unsigned Object, llvm::Value *Pointer, llvm::Function &F) {
    return Offset.from(Object, Pointer, F);
  }
  /// What `offsetIn` gives for a pointer to that byte of the object.
  [[nodiscard]] uint64_t offsetOf(unsigned Object, uint64_t Byte) const { return Byte - Objects[Object].Entrance; }

  /// The launch value for some bytes of a host object, taken as they are.
  abi::Value recordOfBytes(unsigned Object, uint64_t Begin, uint64_t End);
  /// Whether an atom of a host object is an address that has another value in a kernel.
  bool isReplaced(unsigned Object, const Atom &Member);
  /// The launch value that replaces an address in a host object.
  abi::Value recordOfAddress(unsigned Object, const Atom &Address);

  /// The launch value that `startOf` reads.
  abi::Value recordOfStart(unsigned Number);

private:
  llvm::Value *marker(Marker Which, unsigned Number, llvm::Type *Result, llvm::Function &F);

  MemoryObjects &Objects;
  LeafPlanner &Planner;
  KernelArguments &Arguments;
  Offsets Offset;
  llvm::DenseMap<std::tuple<llvm::Function *, llvm::Type *, unsigned>, llvm::Value *> Markers;
};

} // namespace ferry
