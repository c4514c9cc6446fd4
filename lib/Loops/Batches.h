// Runs one thread's share of a loop's rounds in batches. All of a batch's loads come first, and are in flight together.
//
//     for (r = first; r <= last; r += 2 * stride) {
//       a[0] = x[r];  if (r + stride <= last) a[1] = x[r + stride];
//       sum += a[0];  if (r + stride <= last) sum += a[1];
//     }
//
// A batch may consist of *runs* of consecutive rounds. One instruction then moves a run's elements of an array, if they
// are aligned. If one batch is all that a thread has, those can stay in its registers for the next loop.
#pragma once

#include "Loops/Fetch.h"
#include "Loops/OpenLoop.h"

namespace ferry {

/// The runs from `First` on, `Stride` apart, of the rounds up to `Last`. There may be none. The first two have 32 bits.
struct Share {
  llvm::Value *First, *Stride, *Last;
  unsigned Batch;
  unsigned Run = 1;
  llvm::Value *Skew = nullptr; ///< The first run of all lacks this many rounds, so that the others are aligned.
  bool HasOneBatch = false;
};

/// The elements that several loops with the same rounds touch, one in each round.
struct KeptRow {
  uint32_t Leaf;
  bool IsDense;
  llvm::SmallVector<llvm::Instruction *> Accesses;
  /// If the row is written: a copy of one of its stores, in no block, with the slice of its address and its round.
  llvm::unique_value Store;
  Slice Address;
  llvm::WeakTrackingVH Round;
  llvm::SmallVector<llvm::Value *> Lasts; ///< Of the loops that use it, with that store's first. They must be equal.

  llvm::AllocaInst *Elements = nullptr, *IsLoaded = nullptr, *IsChanged = nullptr;

  /// Both go outside all the loops: the first before them, and the second after. That supplies the share's `Last`.
  void begin(Writer &W, unsigned Batch);
  void writeBack(Writer &W, Share Mine);
};

/// How many rounds a batch should have, given the words that each keeps in registers and its instructions.
unsigned batchFor(unsigned Words, unsigned Instructions, unsigned Most);

void runInBatches(Writer &W, OpenLoop &Loop, const Fetches &Ahead, const Share &Mine,
                  llvm::MutableArrayRef<KeptRow> Rows = {});

} // namespace ferry
