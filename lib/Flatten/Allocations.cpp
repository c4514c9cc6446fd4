#include "Flatten/Allocations.h"

#include "Kernel/Markers.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace ferry {

/// Whether a symbol is one of the forms of an operator that the standard library provides, placement apart.
static bool isOperator(StringRef Symbol, std::array<StringRef, 2> Stems) {
  if (!Symbol.consume_front(Stems[0]) && !Symbol.consume_front(Stems[1]))
    return false;
  for (const StringRef Parameter : {"m", "St11align_val_t", "RKSt9nothrow_t"})
    Symbol.consume_front(Parameter);
  return Symbol.empty();
}

/// An index's copies of a `shared_ptr` all end with it, so they need not be counted.
static bool countsOwners(StringRef Symbol) {
  return Symbol.starts_with("_ZNSt16_Sp_counted_base")
             ? Symbol.ends_with("15_M_add_ref_copyEv") || Symbol.ends_with("10_M_releaseEv")
             : Symbol.consume_front("_ZNSt3__119__shared_weak_count") &&
                   (Symbol.starts_with("12__add_shared") || Symbol.starts_with("16__release_shared"));
}

/// A product that overflows asks for more than there can be.
static Value *totalSize(Value *Count, Value *Each, IRBuilderBase &Builder) {
  Value *Fits = Builder.CreateIsNull(Builder.CreateLShr(Builder.CreateOr(Count, Each), 32));
  return Builder.CreateSelect(Fits, Builder.CreateMul(Count, Each), Builder.getInt64(INT64_MAX));
}

static Value *allocate(Value *Size, IRBuilderBase &Builder) {
  return createMarker(Builder, Marker::Allocate, Builder.getPtrTy(), Size);
}

bool markAllocation(CallInst &Call) {
  const StringRef Name = Call.getCalledFunction()->getName();
  IRBuilder<> Builder(&Call);
  if (Name == "free" || isOperator(Name, {"_ZdlPv", "_ZdaPv"})) {
    createMarker(Builder, Marker::Free, Builder.getVoidTy(), Call.getArgOperand(0));
  } else if (Name == "malloc" || Name == "aligned_alloc" || isOperator(Name, {"_Znwm", "_Znam"})) {
    Call.replaceAllUsesWith(allocate(Call.getArgOperand(Name == "aligned_alloc" ? 1 : 0), Builder));
  } else if (countsOwners(Name)) {
    createMarker(Builder, Marker::Uncounted, Builder.getVoidTy(), Call.getArgOperand(0));
  } else if (Name == "calloc") {
    Value *Size = totalSize(Call.getArgOperand(0), Call.getArgOperand(1), Builder);
    Value *Block = allocate(Size, Builder);
    Builder.CreateMemSet(Block, Builder.getInt8(0), Size, MaybeAlign());
    Call.replaceAllUsesWith(Block);
  } else {
    return false;
  }
  Call.eraseFromParent();
  return true;
}

bool markVariableArrays(Function &F) {
  SmallVector<AllocaInst *> Arrays;
  SmallVector<Instruction *> ScopeEnds;
  for (Instruction &I : instructions(F))
    if (auto *Local = dyn_cast<AllocaInst>(&I); Local && !isa<ConstantInt>(Local->getArraySize()))
      Arrays.push_back(Local);
    else if (isa<ReturnInst>(I) || (isa<CallInst>(I) && cast<CallInst>(I).getIntrinsicID() == Intrinsic::stackrestore))
      ScopeEnds.push_back(&I);
  if (Arrays.empty())
    return false;

  const DominatorTree Dominators(F);
  for (AllocaInst *Array : Arrays) {
    IRBuilder<> Builder(&F.getEntryBlock().front());
    Value *Null = ConstantPointerNull::get(Builder.getPtrTy());
    Value *Latest = Builder.CreateAlloca(Builder.getPtrTy()); // Not every path to a scope's end passes the array.
    Builder.CreateStore(Null, Latest);
    for (Instruction *End : ScopeEnds)
      if (isa<ReturnInst>(End) || Dominators.dominates(End->getOperand(0), Array)) {
        Builder.SetInsertPoint(End);
        createMarker(Builder, Marker::Free, Builder.getVoidTy(), Builder.CreateLoad(Builder.getPtrTy(), Latest));
        Builder.CreateStore(Null, Latest);
      }
    Builder.SetInsertPoint(Array);
    Value *Each = Builder.getInt64(F.getDataLayout().getTypeAllocSize(Array->getAllocatedType()));
    Value *Block =
        allocate(totalSize(Builder.CreateZExt(Array->getArraySize(), Each->getType()), Each, Builder), Builder);
    Builder.CreateStore(Block, Latest);
    for (User *U : make_early_inc_range(Array->users()))
      if (isa<AddrSpaceCastInst, LifetimeIntrinsic>(U)) { // Variables may have an address space of their own.
        if (!U->use_empty())
          U->replaceAllUsesWith(Block);
        cast<Instruction>(U)->eraseFromParent();
      }
    if (!Array->use_empty())
      Array->replaceAllUsesWith(Block);
    Array->eraseFromParent();
  }
  for (Instruction *End : make_filter_range(ScopeEnds, IsaPred<CallInst>))
    End->eraseFromParent();
  return true;
}

} // namespace ferry
