#include "Memory/Subarrays.h"

#include "Kernel/Access.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/InstSimplifyFolder.h"

using namespace llvm;

namespace ferry {

bool isArray(const Type *Member) {
  while (Member->isStructTy() && Member->getStructNumElements() == 1)
    Member = Member->getStructElementType(0);
  return Member->isArrayTy() && Member->getArrayNumElements() > 0;
}

static bool selectsMemberArray(const GetElementPtrInst &GEP) {
  const auto *Class = dyn_cast<StructType>(GEP.getSourceElementType());
  if (!Class || Class->isLiteral() || GEP.getNumIndices() != 2 || !isArray(GEP.getResultElementType()) ||
      GEP.getType()->getPointerAddressSpace() != 0)
    return false;
  // `std::array` and Eigen's small matrices are nothing but an array, and programs do run one pointer across a vector
  // of them. So they are left alone.
  return Class->getNumElements() > 1 || (!Class->getName().contains("std::") && !Class->getName().contains("Eigen::"));
}

static bool staysInObject(const GEPOperator &GEP) {
  const auto *First = GEP.getNumIndices() > 0 ? dyn_cast<Constant>(GEP.getOperand(1)) : nullptr;
  return First && First->isNullValue();
}

/// Whether an array is used only as in `a[i]`. Clang checks such subscripts itself.
static bool isOnlySubscripted(const Value *Address) {
  return all_of(Address->users(), [&](const User *U) {
    const auto *GEP = dyn_cast<GEPOperator>(U);
    return GEP ? staysInObject(*GEP) && isOnlySubscripted(GEP) : getLoadStorePointerOperand(U) == Address;
  });
}

void markMemberArrays(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *GEP = dyn_cast<GetElementPtrInst>(&I);
    if (!GEP || !selectsMemberArray(*GEP) || isOnlySubscripted(GEP))
      continue;
    IRBuilder<> Builder(GEP->getNextNode());
    Value *Size = Builder.getInt64(F.getDataLayout().getTypeAllocSize(GEP->getResultElementType()));
    CallInst *Marked = createMarker(Builder, Marker::Member, GEP->getType(), {GEP, Size});
    GEP->replaceUsesWithIf(Marked, [&](const Use &U) { return U.getUser() != Marked; });
  }
}

bool isSubarrayMarker(const Value *V) { return isMarker(V, Marker::Member) || isMarker(V, Marker::Span); }

bool eraseSubarrayMarkers(Function &F) {
  bool Found = false;
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (isSubarrayMarker(&I)) {
      I.replaceAllUsesWith(I.getOperand(0));
      I.eraseFromParent();
      Found = true;
    }
  return Found;
}

Derivation derive(Value *Pointer, function_ref<bool(const Value *)> IsOrigin) {
  Derivation Found;
  SmallSetVector<Value *, 8> Seen;
  Seen.insert(Pointer);
  for (size_t Next = 0; Next < Seen.size(); ++Next) {
    auto *I = dyn_cast<Instruction>(Seen[Next]);
    if (I && IsOrigin(I))
      Found.Origins.push_back(I);
    else if (isa_and_nonnull<PHINode, SelectInst>(I))
      Seen.insert_range(drop_begin(I->operand_values(), isa<SelectInst>(I)));
    else if (I && (isa<GetElementPtrInst>(I) || isMarker(I, Marker::Span) || isMarker(I, Marker::Unchecked)))
      Seen.insert(I->getOperand(0));
    else
      return {};
    if (const auto *GEP = dyn_cast<GEPOperator>(I); GEP && !IsOrigin(I) && !staysInObject(*GEP))
      Found.LongestStride =
          std::max<uint64_t>(Found.LongestStride, I->getDataLayout().getTypeAllocSize(GEP->getSourceElementType()));
  }
  return Found;
}

void checkMemberArrays(const KernelCode &Code) {
  Distances Distance;
  for (Instruction *I : Code.instructions())
    for (const Access &Use : accessesOf(*I)) {
      const Derivation From = derive(*Use.Pointer, [](const Value *V) { return isMarker(V, Marker::Member); });
      if (From.Origins.empty())
        continue;
      IRBuilder<InstSimplifyFolder> Builder(I->getContext(), InstSimplifyFolder(I->getDataLayout()));
      Builder.SetInsertPoint(I);
      Value *Size = Builder.CreateZExt(Use.Size, Builder.getInt64Ty());
      Value *Inside = Builder.CreateIsNull(Size);
      for (Instruction *Member : From.Origins)
        Inside = Builder.CreateOr(
            Inside, liesWithin(Distance.between(Member, *Use.Pointer), Size, Member->getOperand(1), Builder));
      Fault{.Kind = abi::FaultKind::address}.createIf(Builder.CreateNot(Inside), I);
    }
}

} // namespace ferry
