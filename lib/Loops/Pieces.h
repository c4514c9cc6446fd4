// Cuts a body with one loop into three functions, so that one thread can take many indices through the loop together.
// Each index keeps the order of its rounds.
//
//     before(i)       the code up to the loop, without its stores
//     round(i, k)     one round
//     after(i)        the whole body, with the loop's results in place of the loop
//
// They hand values on in a *record*, which has some *slots* for each of several indices. They read the current index.
#pragma once

#include "Loops/Carried.h"
#include "Loops/Fetch.h"

namespace ferry {

/// The body's loop, if it is the only one, all indices have the same number of rounds, and the loop writes nothing.
std::optional<CountedLoop> findLoopToCut(const Draft &D, const Nest &Code);

class Pieces {
public:
  /// One index's place in a record.
  struct Seat {
    llvm::Value *Record, *Number;
  };

  /// `Operands` are loads of the loop whose values the caller will provide. A record has `Seats` indices.
  Pieces(Draft &D, const Nest &Code, const CountedLoop &Counted, llvm::ArrayRef<Fetch> Operands, unsigned Seats,
         bool UsesExtremeInstructions);

  /// With one seat, its slots start as 0.
  llvm::Value *createRecord(Writer &W) const;

  /// Returns whether the index has come to the loop.
  llvm::Value *before(Writer &W, Seat At) const;
  void round(Writer &W, Seat At, llvm::Value *Number, llvm::ArrayRef<llvm::Value *> Operands = {}) const;
  void after(Writer &W, Seat At) const;

  /// The instructions that `after` has for each index.
  [[nodiscard]] unsigned sizeOfAfter() const;

  Writer::Values state(Writer &W, Seat At) const;
  void setState(Writer &W, Seat At, llvm::ArrayRef<llvm::Value *> State) const;

  Carried Folds;
  llvm::WeakTrackingVH RoundNumber; ///< Stands for the loop's `Round` in the slices of the draft.

private:
  llvm::Value *slot(llvm::IRBuilderBase &Builder, Seat At, unsigned Number) const;
  unsigned addSlot(llvm::Type *Held);
  llvm::Function *cutOutRound(llvm::Function &Whole, Region Own, llvm::ArrayRef<Fetch> Operands);
  llvm::Function *cutOutBefore(llvm::Function &Whole, llvm::Instruction &Cut, llvm::ArrayRef<llvm::Value *> Start,
                               llvm::ArrayRef<llvm::BasicBlock *> Tail, llvm::ArrayRef<llvm::Instruction *> Effects);

  unsigned Seats;
  llvm::SmallVector<llvm::Type *> Slots; ///< The round's number, the state, the operands, and then the others.
  unsigned Reached = 0;
  llvm::SmallVector<std::pair<llvm::Value *, unsigned>> Inputs; ///< What the loop needs from before it, and its slot.
  llvm::Function *Before, *Round, *After;
};

/// Replaces the draft's body by an empty one. The old one lasts as long as this object, for the slices in it.
struct NewBody {
  explicit NewBody(Draft &D);
  NewBody(const NewBody &) = delete;
  NewBody &operator=(const NewBody &) = delete;
  ~NewBody() { Old->eraseFromParent(); }

  llvm::Function *Old;
  llvm::Instruction *Return;
};

} // namespace ferry
