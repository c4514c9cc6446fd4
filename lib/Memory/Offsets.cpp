#include "Memory/Offsets.h"

#include "Kernel/Markers.h"

#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace ferry {

static bool isLaunchValue(const Value *V) { return isMarker(V, Marker::Value) || isMarker(V, Marker::InBlock); }

BasicBlock::iterator afterPrologue(Function &F) {
  return find_if_not(F.getEntryBlock(), [](const Instruction &I) { return isa<AllocaInst>(I) || isLaunchValue(&I); });
}

Value *liesWithin(Value *Start, Value *Size, Value *Limit, IRBuilderBase &Builder) {
  return Builder.CreateAnd({Builder.CreateIsNotNeg(Size), Builder.CreateIsNotNeg(Start),
                            Builder.CreateICmpSLE(Start, Builder.CreateSub(Limit, Size))});
}

Value *addressAsNumber(Value *Pointer, IRBuilderBase &Builder) {
  return Builder.CreatePtrToInt(Builder.CreatePointerBitCastOrAddrSpaceCast(Pointer, Builder.getPtrTy()),
                                Builder.getInt64Ty());
}

uint64_t bytesOf(const AllocaInst &Local) {
  return Local.getAllocationSize(Local.getDataLayout()).value_or(TypeSize::getZero());
}

SmallVector<Instruction *> lifetimeMarkersOf(AllocaInst &Local) {
  SmallVector<Instruction *> Markers;
  for (User *U : Local.users())
    if (auto *Marker = dyn_cast<LifetimeIntrinsic>(U))
      Markers.push_back(Marker);
  return Markers;
}

Value *Offsets::bytesAdded(unsigned /*Object*/, GEPOperator &GEP, IRBuilderBase &Builder) {
  Value *Added = emitGEPOffset(&Builder, Builder.GetInsertBlock()->getDataLayout(), &GEP, /*NoAssumptions=*/true);
  return Builder.CreateSExt(Added, Builder.getInt64Ty());
}

Offsets::Offsets(const std::function<Value *(unsigned, Function &)> &StartOf)
    : Shadows({.AtOrigin = [=](unsigned Object, Value *Pointer, Function &F) -> Value * {
                 return Pointer == StartOf(Object, F) ? ConstantInt::get(Type::getInt64Ty(F.getContext()), 0) : nullptr;
               },
               .Step = bytesAdded,
               .Recover =
                   [=](unsigned Object, Value *Pointer, IRBuilderBase &Builder) {
                     Value *Start = StartOf(Object, *Builder.GetInsertBlock()->getParent());
                     Value *Address = addressAsNumber(Pointer, Builder);
                     return Builder.CreateSub(Address, addressAsNumber(Start, Builder));
                   },
               .OfOtherObjects = Elsewhere}) {}

Value *Shadows::from(unsigned Object, Value *Pointer, Function &F) {
  if (Value *Offset = Known.lookup({Object, Pointer, &F}))
    return Offset;
  Value *Offset = compute(Object, Pointer, F);
  Known[{Object, Pointer, &F}] = Offset;
  return Offset;
}

Value *Shadows::compute(unsigned Object, Value *Pointer, Function &F) {
  IRBuilder<> Builder(F.getContext());
  const auto MoveAfterPointer = [&] {
    auto *I = dyn_cast<Instruction>(Pointer);
    Builder.SetInsertPoint(I && !isa<AllocaInst>(I) && !isLaunchValue(I) ? *I->getInsertionPointAfterDef()
                                                                         : afterPrologue(F));
  };

  using namespace PatternMatch;
  if (Value *Number = Followed.AtOrigin(Object, Pointer, F))
    return Number;
  if (Value *Same = nullptr; match(Pointer, m_IntToPtr(m_PtrToInt(m_Value(Same)))))
    return from(Object, Same, F);
  if (isa<AddrSpaceCastOperator>(Pointer) || isMarker(Pointer, Marker::Span) || isMarker(Pointer, Marker::Unchecked))
    return from(Object, cast<User>(Pointer)->getOperand(0), F);

  if (auto *GEP = dyn_cast<GEPOperator>(Pointer)) {
    Value *Base = from(Object, GEP->getPointerOperand(), F);
    MoveAfterPointer();
    return Followed.Step ? Builder.CreateAdd(Base, Followed.Step(Object, *GEP, Builder)) : Base;
  }
  if (auto *Select = dyn_cast<SelectInst>(Pointer)) {
    Value *IfTrue = from(Object, Select->getTrueValue(), F);
    Value *IfFalse = from(Object, Select->getFalseValue(), F);
    MoveAfterPointer();
    return Builder.CreateSelect(Select->getCondition(), IfTrue, IfFalse);
  }
  if (auto *Phi = dyn_cast<PHINode>(Pointer)) {
    PHINode *Twin = PHINode::Create(Builder.getInt64Ty(), Phi->getNumIncomingValues(), "", Phi->getIterator());
    Known[{Object, Pointer, &F}] = Twin;
    for (const auto &[From, Incoming] : zip(Phi->blocks(), Phi->incoming_values()))
      Twin->addIncoming(from(Object, Incoming, F), From);
    return Twin;
  }

  if (isa<AllocaInst, GlobalValue, ConstantData>(Pointer) || isLaunchValue(Pointer) ||
      isMarker(Pointer, Marker::Member) || isMarker(Pointer, Marker::Row) || isMarker(Pointer, Marker::Allocate))
    return Builder.getInt64(Followed.OfOtherObjects);

  MoveAfterPointer();
  return Followed.Recover(Object, Pointer, Builder);
}

} // namespace ferry
