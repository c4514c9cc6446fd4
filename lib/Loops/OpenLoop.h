// Takes a counted loop apart, so that other code can decide which of its rounds run, and what comes out of it.
#pragma once

#include "Loops/Rounds.h"
#include "Loops/Writer.h"

#include "llvm/Transforms/Utils/ValueMapper.h"

namespace ferry {

/// Returns the entry of a copy of the loop that nothing leads to yet. It goes on where the loop does.
llvm::BasicBlock *copyLoop(const CountedLoop &Counted);

class OpenLoop {
public:
  using Values = Writer::Values;

  /// Leaves the writer where the loop was. `NewSlot` gives the memory for the round's number, and then for each of the
  /// carried `Phis`. By default those are variables.
  OpenLoop(Writer &W, const CountedLoop &Counted, llvm::ArrayRef<llvm::PHINode *> Phis,
           llvm::function_ref<llvm::Value *(llvm::Type *)> NewSlot = {});

  [[nodiscard]] bool contains(const llvm::Instruction &I) const { return llvm::is_contained(Inside, I.getParent()); }
  Values state();
  void setState(llvm::ArrayRef<llvm::Value *> State);
  /// Takes the state through that round, with a new copy of the round's code. `Copies` then leads to its instructions.
  void runRound(llvm::Value *Current, llvm::ValueToValueMapTy &Copies);
  void runRound(llvm::Value *Current);
  /// Hands the state to the code after the loop. The writer must be back where the loop was.
  void close();

  Region Round;              ///< It only serves as a model.
  llvm::Instruction *Number; ///< Stands for the loop's `Round` in the round's code.
  Values Start;

private:
  Writer &W;
  llvm::SmallVector<llvm::BasicBlock *> Inside;
  Values Slots;
  llvm::SmallVector<std::pair<llvm::PHINode *, unsigned>> Results; ///< Each with its place in the state.
};

} // namespace ferry
