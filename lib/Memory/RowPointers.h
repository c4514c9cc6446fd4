// Emits the code by which a kernel knows which row of a level a pointer is in, and where that row is.
//
// A pointer into a row starts at a `Row` marker, which names the row's entry in the level's table. An access finds that
// by following the pointer back. The pointer's own value is a token with the entry in its upper bits, for when it comes
// through memory or a call.
#pragma once

#include "Memory/Accesses.h"
#include "Memory/LaunchValues.h"

namespace ferry {

class RowPointers {
public:
  RowPointers(const MemoryObjects &Objects, LaunchValues &Values);

  /// `Number` is the row's place as the summary sees it. It follows from the places of the elements on the way there.
  llvm::Value *create(unsigned Level, llvm::Value *Entry, llvm::Value *Number, llvm::IRBuilderBase &Builder);
  /// Turns the markers into tokens. Nothing may be asked afterwards.
  void finish();

  llvm::Value *fact(unsigned Level, abi::RowFact Which, unsigned Plus, llvm::IRBuilderBase &Builder);
  llvm::Value *column(unsigned Level, abi::Column Which, llvm::Value *Entry, llvm::IRBuilderBase &Builder);

  /// If the pointer is not in that level, this is some entry of its table.
  llvm::Value *entryOf(unsigned Level, llvm::Value *Pointer, llvm::IRBuilderBase &Builder);
  /// The bytes from the level's own pointer, or from the start of any other object, to this one.
  llvm::Value *offsetIn(unsigned Object, llvm::Value *Pointer, llvm::IRBuilderBase &Builder);
  /// The same in whole elements, for a pointer whose place in its element is known.
  llvm::Value *elementIn(unsigned Array, llvm::Value *Pointer, llvm::IRBuilderBase &Builder);
  /// The number of that element among all those of a level: in its tables, and as the summary sees it.
  std::pair<llvm::Value *, llvm::Value *> numbersIn(unsigned Array, llvm::Value *Pointer, llvm::IRBuilderBase &Builder);
  llvm::Value *isIn(unsigned Level, llvm::Value *Pointer, llvm::IRBuilderBase &Builder);
  llvm::Value *addressOnHost(unsigned Level, llvm::Value *Pointer, llvm::IRBuilderBase &Builder);

  /// `Targets` are those of the access that lie in the level and see its object as the same class.
  Placing locate(const Access &Use, llvm::ArrayRef<Pointee> Targets, llvm::Value *Size, llvm::IRBuilderBase &Builder);

private:
  struct Token {
    llvm::Value *IsValid, *Entry, *Offset;
  };

  Token decode(unsigned Level, llvm::Value *Pointer, llvm::IRBuilderBase &Builder);
  llvm::Value *tagOf(unsigned Level, llvm::IRBuilderBase &Builder);
  llvm::Value *pitchOf(unsigned Level, llvm::IRBuilderBase &Builder);
  llvm::Value *elementsAdded(unsigned Array, llvm::GEPOperator &GEP, llvm::IRBuilderBase &Builder) const;
  [[nodiscard]] uint64_t elementSize(unsigned Array) const;

  const MemoryObjects &Objects;
  LaunchValues &Values;
  Shadows Entries, Numbers, Bytes, Elements;
  std::vector<llvm::Instruction *> Markers;
};

} // namespace ferry
