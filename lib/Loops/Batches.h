// Runs one thread's share of a loop's rounds in batches. All of a batch's loads come first, and are in flight together.
//
//     for (r = first; r + stride <= last; r += 2 * stride) {
//       a = x[r];  b = x[r + stride];
//       sum += a;  sum += b;
//     }
//     if (r <= last) sum += x[r];
//
// A batch may consist of *runs* of consecutive rounds. One instruction then moves a run's elements of an array, if they
// are aligned. If one batch is all that a thread has, those can stay in its registers for the next loop.
#pragma once

#include "Loops/Fetch.h"
#include "Loops/OpenLoop.h"

namespace ferry {

/// The runs from `First` on, `Stride` apart, of the rounds up to `Last`. There may be none. The first two have 32 bits.
/// A round with a given number goes to the same thread whatever `Last` is.
struct Share {
  llvm::Value *First, *Stride, *Last;
  unsigned Batch;
  unsigned Run = 1;
  llvm::Value *Head = nullptr; ///< This many rounds come before the first run, so that the runs are aligned.
  bool HasOneBatch = false;
  bool EndsWithBatch = false; ///< The last rounds load together too, which takes a second copy of the batch's code.
};

/// The elements that several loops with the same rounds touch, one in each round. Only those of whole runs are kept.
struct KeptRow {
  uint32_t Leaf;
  bool IsDense;
  llvm::SmallVector<llvm::Instruction *> Accesses;
  llvm::Instruction *Store = nullptr; ///< One of those, if the row is written. The next two are for its address.
  Slice Address;
  llvm::WeakTrackingVH Round;
  llvm::SmallVector<llvm::Value *> Lasts; ///< Of the loops that use it. They must be equal.

  llvm::AllocaInst *Elements = nullptr, *IsLoaded = nullptr, *IsChanged = nullptr;

  /// Both go outside all the loops: the first before them, and the second after.
  void begin(Writer &W, unsigned Batch);
  void writeBack(Writer &W, const Share &Mine) const;
};

/// How many rounds a batch should have, given the words that each keeps in registers and its instructions.
unsigned batchFor(unsigned Words, unsigned Instructions, unsigned Most);

void runInBatches(Writer &W, OpenLoop &Loop, const Fetches &Ahead, const Share &Mine,
                  llvm::ArrayRef<KeptRow> Rows = {});

} // namespace ferry
