#include "Loops/Stream.h"

#include "Loops/IndexLoop.h"
#include "Writes/Values.h"

using namespace llvm;

namespace ferry {

void addStream(Draft &Original) {
  if (Original.K.PartialBytes == 0 || Original.rank() != 1)
    return;
  const Nest Before(Original.K, *Original.Body);
  const bool ConvertsIndex = any_of(instructions(*Original.Body), [](const Instruction &I) {
    return isa<SIToFPInst, UIToFPInst>(I) && isMarker(I.getOperand(0), Marker::Index);
  });
  const bool ChecksLoads = Before.hasChecks() && any_of(Before.Touches, [](const Touch &T) {
                             return T.Where == Memory::Fixed && T.Leaf != abi::none && isRegular(T.Pointer);
                           });
  // Four of these in flight, as in the tuned variant, do not use all of the memory's bandwidth.
  const bool LoadsLittle =
      count_if(Before.Touches, [](const Touch &T) { return T.Leaf != abi::none && !isUniform(T.Pointer); }) == 1;
  constexpr unsigned Longest = 150;
  if (!Before.Flow.Loops.empty() || Original.Body->getInstructionCount() > Longest ||
      (!ConvertsIndex && !ChecksLoads && !LoadsLittle))
    return;

  Draft D = Original.copy();
  loopOverIndices(D, D.Order, /*IsNarrow=*/true);
  const Nest Code(D.K, *D.Body);
  const CountedLoop Counted = loopOverIndicesIn(Code);
  shareIndices(D, Counted, Fetches(Code, Counted, /*IsOverIndices=*/true), /*AllowsRuns=*/false);
  FormulaWriter &Math = D.Math;
  Value *Most = Math.getInt64(INT32_MAX);
  D.IsLegal = Math.CreateAnd(Math.CreateICmpULE(D.firstOf(0), Most),
                             Math.CreateICmpULE(Math.CreateAdd(D.firstOf(0), D.countOf(0)), Most));
  // On the grid of the tuned variant, each thread has the same indices in the same order, so a sum has the same bits.
  D.addForm("streamed", abi::Mapping::grid_loop).IndicesPerThread = 4;
}

} // namespace ferry
