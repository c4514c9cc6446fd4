// Makes a loop's loads ahead of their rounds.
#pragma once

#include "Loops/Nest.h"
#include "Loops/Slice.h"
#include "Loops/Writer.h"

namespace ferry {

/// A load whose address can be computed early, or a store that can wait.
struct Fetch {
  Touch Load;
  /// A check or a condition may keep the round from making the load. The early one is then made only if its address
  /// lies in the part of the array that is on the device. Whenever the round does use the value, that is so.
  bool IsGuarded = false;
  bool IsDense = false; ///< It has no guard, and each round's element follows that of the round before.

  bool IsLikelyCached = false; ///< All indices load the same, and no other address depends on it.

  /// `Parts` has the address's slice, and `Known` says for which round to compute it.
  [[nodiscard]] llvm::Value *address(Writer &W, const Slice &Parts, Slice::Copies Known) const;
  /// A guard that fails gives 0.
  llvm::Value *load(Writer &W, const Slice &Parts, Slice::Copies Known) const;
  /// A run has consecutive rounds, and the runs lie a multiple of their length apart. Where it can, this moves a run
  /// with one instruction.
  Writer::Values loadRuns(Writer &W, const Slice &Parts, llvm::ArrayRef<llvm::ArrayRef<Slice::Copies>> Runs) const;
  void storeRun(Writer &W, const Slice &Parts, llvm::ArrayRef<Slice::Copies> Run,
                llvm::ArrayRef<llvm::Value *> Held) const;

private:
  /// Whether a run of that length from that address can be moved with one instruction, given that it is dense.
  [[nodiscard]] llvm::Value *isAligned(Writer &W, llvm::Value *Address, unsigned Length) const;
  Writer::Values loadAligned(Writer &W, llvm::Value *Address, unsigned Length) const;
};

/// Whether a load or a store moves one integer or floating-point number.
bool isNumber(const Touch &T);
/// Whether a touch is a plain load of a number in an array, which the round cannot have written before.
bool isFetchable(const Touch &T, const Nest &Code, const llvm::Loop &L);
/// Computes the address at which the array of an access starts.
llvm::Value *originOf(llvm::Value *Pointer, Writer &W);
bool followsCheck(const llvm::Instruction &I, const Nest &Code, const llvm::Loop *Within);

/// The loads that each round of a loop makes, from addresses that follow from its number and from earlier such loads.
struct Fetches {
  /// With `IsOverIndices`, each round is an index.
  Fetches(const Nest &Code, const CountedLoop &Counted, bool IsOverIndices = false);

  [[nodiscard]] unsigned words() const;

  llvm::SmallVector<Fetch> Loads;
  llvm::SmallVector<Fetch> Stores; ///< Those that are dense, and that the rest of their round does not depend on.
  Slice Parts;
  /// How many consecutive rounds a thread should take, to move their elements with one instruction. It is 1 if the loop
  /// has other accesses, which neighbouring threads should rather share. It is 0 if the loop does not mind.
  unsigned Run = 0;

private:
  void chooseRun(const Nest &Code, const llvm::Loop &L);
};

} // namespace ferry
