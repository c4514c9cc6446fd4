#include "Kernel/Columns.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

Value *ColumnRead::create(IRBuilderBase &Builder) const {
  const auto OrPoison = [&](Value *V) { return V ? V : PoisonValue::get(Builder.getInt64Ty()); };
  return createMarker(Builder, Marker::Column, Builder.getInt64Ty(),
                      {Builder.getInt32(Leaf), Builder.getInt32(static_cast<uint32_t>(Which)), Table, Entry,
                       OrPoison(Least), OrPoison(Most), OrPoison(IfRegular)});
}

ColumnRead ColumnRead::of(const Value &Call) {
  assert(isMarker(&Call, Marker::Column));
  const auto Operand = [&](unsigned Position) { return cast<CallInst>(Call).getArgOperand(Position); };
  const auto OrNull = [&](unsigned Position) {
    return isa<PoisonValue>(Operand(Position)) ? nullptr : Operand(Position);
  };
  return {.Leaf = static_cast<uint32_t>(constantArgument(&Call, 0)),
          .Which = static_cast<abi::Column>(constantArgument(&Call, 1)),
          .Table = Operand(2),
          .Entry = Operand(3),
          .Least = OrNull(4),
          .Most = OrNull(5),
          .IfRegular = OrNull(6)};
}

static Value *loadColumn(const ColumnRead &Read, IRBuilderBase &Builder) {
  Type *Held = Builder.getIntNTy(is_wide(Read.Which) ? 64 : 32);
  LoadInst *Load = Builder.CreateLoad(Held, Builder.CreateGEP(Held, Read.Table, Read.Entry));
  Load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Builder.getContext(), {}));
  return Builder.CreateSExt(Load, Builder.getInt64Ty());
}

void lowerColumns(Function &F, bool AreRegular) {
  SmallVector<WeakTrackingVH> Replaced;
  for (Instruction &I : instructions(F))
    if (isMarker(&I, Marker::Column)) {
      IRBuilder<> Builder(&I);
      const ColumnRead Read = ColumnRead::of(I);
      I.replaceAllUsesWith(AreRegular && Read.IfRegular ? Read.IfRegular : loadColumn(Read, Builder));
      Replaced.emplace_back(&I);
    }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Replaced);
}

bool gainsByRegularRows(const Function &F) {
  return any_of(instructions(F),
                [](const Instruction &I) { return isMarker(&I, Marker::Column) && ColumnRead::of(I).IfRegular; });
}

} // namespace ferry
