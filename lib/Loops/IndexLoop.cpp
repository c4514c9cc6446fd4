#include "Loops/IndexLoop.h"

#include "Loops/Batches.h"
#include "Writes/Values.h"

#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace ferry {

void loopOverIndices(Draft &D, ArrayRef<uint32_t> Dimensions, bool IsNarrow) {
  const Region Whole = detachBody(*D.Body);
  const auto Markers = to_vector(make_filter_range(make_pointer_range(instructions(*D.Body)),
                                                   [](Instruction *I) { return isMarker(I, Marker::Index); }));
  Writer W(D.K, *D.Body->getEntryBlock().getTerminator());
  Value *Count = W.countOf(Dimensions);
  AllocaInst *Number = W.variable(W.getInt32(0));
  W.repeat([&] {
    Writer::Values Indices = W.goTo(Dimensions, W.get(Number));
    if (IsNarrow) {
      Value *First = W.CreateTrunc(factOfLaunch(D.K, abi::ValueKind::begin, 0, W), W.getInt32Ty());
      Indices.front() = W.CreateZExt(W.CreateAdd(First, W.get(Number)), W.getInt64Ty(), "", /*IsNonNeg=*/true);
    }
    for (Instruction *I : Markers)
      if (Value *Index = Indices[constantArgument(I, 0)])
        I->replaceAllUsesWith(Index);
    W.run(Whole);
    W.CreateStore(W.plus(W.get(Number), 1), Number);
    return W.CreateICmpULT(W.get(Number), Count);
  });
  DominatorTree Dominators(*D.Body);
  PromoteMemToReg(Number, Dominators);
  countRounds(*D.Body, D.K.Arguments);
}

CountedLoop loopOverIndicesIn(const Nest &Code) {
  return *CountedLoop::of(**Code.Flow.Loops.begin()); // NOLINT(bugprone-unchecked-optional-access): see above.
}

EveryNth EveryNth::inGrid(Writer &W) {
  using enum detail::GridFact;
  Value *Threads = W.grid(threads);
  return {.First = W.CreateAdd(W.CreateMul(W.grid(block), Threads), W.grid(thread)),
          .Stride = W.CreateMul(W.grid(blocks), Threads)};
}

unsigned shareIndices(Draft &D, const CountedLoop &Counted, const Fetches &Ahead, bool AllowsRuns,
                      function_ref<EveryNth(Writer &)> Mine) {
  const unsigned Batch =
      Counted.L->isInnermost() ? batchFor(2 * Ahead.words(), instructionsIn(*Counted.L), Ahead.Run > 4 ? 16 : 8) : 1;
  constexpr unsigned Short = 32;
  const bool IsShortSum = D.K.PartialBytes != 0 && !Ahead.Loads.empty() && instructionsIn(*Counted.L) <= Short;
  Writer W(D.K, Counted.back());
  OpenLoop Loop(W, Counted, {});
  const auto [First, Stride] = Mine(W);
  runInBatches(W, Loop, Ahead,
               {.First = First,
                .Stride = Stride,
                .Last = Counted.Last,
                .Batch = Batch,
                .Run = AllowsRuns ? std::clamp(Ahead.Run, 1U, Batch) : 1,
                .EndsWithBatch = IsShortSum});
  Loop.close();
  return Batch;
}

} // namespace ferry
