#include "Loops/Colliding.h"

#include "Loops/Dependence.h"
#include "Loops/IndexLoop.h"
#include "Writes/Operation.h"
#include "Writes/Values.h"

using namespace llvm;

namespace ferry {

bool mayCollide(const Touch &T, const Nest &Code, unsigned Rank, ReshapeRules Rules) {
  const auto FollowsIndex = [&](uint32_t Dimension) {
    const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), Dimension);
    return Along && Along->Stride != Polynomial();
  };
  return isa<AtomicRMWInst>(T.I) && T.Where == Memory::Written && is_contained({4U, 8U}, T.Size) &&
         !all_of(seq(Rank), FollowsIndex) && hasOnlyCommutingUpdates(Code, T.Leaf, Rules);
}

void markCollidingUpdates(Kernel &K, ReshapeRules Rules) {
  Function &Body = *K.Code.Body;
  if (none_of(instructions(Body), IsaPred<AtomicRMWInst>))
    return;
  const Nest Code(K, Body);
  for (const Touch &T : Code.Touches)
    if (mayCollide(T, Code, K.Signature.Indices.size(), Rules))
      T.I->setMetadata(CollidingMetadata, MDNode::get(Body.getContext(), {}));
}

static SmallVector<Touch> collidingIn(const Draft &D, const Nest &Code) {
  return to_vector(make_filter_range(Code.Touches, [&](const Touch &T) {
    return T.I->hasMetadata(CollidingMetadata) && mayCollide(T, Code, D.rank(), D.Shared.Rules);
  }));
}

/// The element is touched only if there was an update, since only then has its address been checked.
static void gatherInVariable(Kernel &K, AtomicRMWInst &Update, Instruction &Start, Instruction &End) {
  const Operation Op = Operation::of(Update);
  Writer W(K, Start);
  AllocaInst *Total = W.variable(Op.identity());
  W.SetInsertPoint(&End);
  W.when(W.CreateICmpNE(toWord(W.get(Total), W), toWord(Op.identity(), W)), [&] {
    auto *Last = cast<AtomicRMWInst>(Update.clone());
    Last->setOperand(0, recompute(Update.getPointerOperand(), W));
    Last->setOperand(1, W.get(Total));
    W.Insert(Last);
  });
  W.SetInsertPoint(&Update);
  W.CreateStore(Op.combine(W.get(Total), Update.getValOperand(), W), Total);
  Update.eraseFromParent();
}

void addGathered(Draft &Original) {
  const Nest Before(Original.K, *Original.Body);
  const SmallVector<Touch> Found = collidingIn(Original, Before);
  SmallVector<uint32_t, 3> Along;
  SmallVector<uint32_t, 3> Across;
  for (const uint32_t Dimension : Original.Order)
    (any_of(Found, [&](const Touch &T) { return variesWith(T.Pointer, Dimension); }) ? Across : Along)
        .push_back(Dimension);
  constexpr size_t MostUpdates = 8;
  if (Along.empty() || Across.empty() || Found.size() > MostUpdates || Original.K.PartialBytes != 0 ||
      any_of(Found, [](const Touch &T) { return !isRegular(T.Pointer); }))
    return;

  Draft D = Original.copy();
  loopOverIndices(D, Along);
  const Nest Code(D.K, *D.Body);
  const CountedLoop Counted = loopOverIndicesIn(Code);
  const Fetches Ahead(Code, Counted, /*IsOverIndices=*/true);
  Instruction &End = *find_if(instructions(*D.Body), IsaPred<ReturnInst>);
  for (const Touch &T : collidingIn(D, Code)) {
    D.Shared.tell({Remark::Kind::Gathered, T.Leaf});
    gatherInVariable(D.K, *cast<AtomicRMWInst>(T.I), *Counted.L->getLoopPreheader()->getTerminator(), End);
  }

  // Each element gets equally many threads. Neighbouring threads differ in the fastest dimension.
  const bool LanesShare = Along.back() == D.Order.back();
  const Region Whole = detachBody(*D.Body);
  Writer W(D.K, *D.Body->getEntryBlock().getTerminator());
  const EveryNth Slots = EveryNth::inGrid(W);
  Value *Elements = W.countOf(Across);
  Value *Fewest = LanesShare ? W.lesser(W.pieces(W.countOf(Along), W.getInt32(8)), W.getInt32(32)) : W.getInt32(1);
  EveryNth Mine{.Stride = W.CreateBinaryIntrinsic(Intrinsic::umax, W.CreateUDiv(Slots.Stride, Elements), Fewest)};
  const auto RunSlot = [&](Value *Slot) {
    Mine.First = LanesShare ? W.CreateURem(Slot, Mine.Stride) : W.CreateUDiv(Slot, Elements);
    W.goTo(Across, LanesShare ? W.CreateUDiv(Slot, Mine.Stride) : W.CreateURem(Slot, Elements));
    W.run(Whole);
  };
  W.loop(Slots.First, W.CreateMul(Elements, Mine.Stride), Slots.Stride, RunSlot, /*Unrolls=*/1);
  const unsigned Batch = shareIndices(D, Counted, Ahead, /*AllowsRuns=*/false, [&](Writer &) { return Mine; });

  // With very few elements, the last updates of threads that are no neighbours would wait for each other.
  FormulaWriter &Math = D.Math;
  D.Pays = Math.CreateAnd(Math.CreateICmpUGE(D.countOf(Across), Math.getInt64(LanesShare ? 1 : 8)),
                          Math.CreateICmpUGE(D.countOf(Along), Math.getInt64(FewestRounds)));
  Form &Made = D.addForm("gathered", abi::Mapping::grid_bins);
  Made.Record.rounds = Math.store(Math.getInt64(1), Made);
  Made.Record.table_slots = 1;
  Made.Record.batch = Batch;
  Made.Record.threads = 256;
  Made.Record.resident_blocks = 6;
}

} // namespace ferry
