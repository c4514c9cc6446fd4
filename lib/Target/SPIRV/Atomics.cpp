// Turns atomic operations and fences into SPIR-V's instructions. The back end would make an atomic store a plain one,
// and needs extensions for floating point.

#include "Kernel/Access.h"
#include "Target/SPIRV/Builtins.h"
#include "Target/SPIRV/Legalize.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace ferry::spirv {
namespace {

Use &addressOf(Instruction &I) { return *accessesOf(I).front().Pointer; }

/// Lowers one operation on global or local memory.
class AtomicLowering {
public:
  explicit AtomicLowering(Instruction &I)
      : I(I), Builder(&I), Address(addressOf(I)),
        Held(isa<LoadInst, StoreInst>(I) ? getLoadStoreType(&I) : I.getOperand(1)->getType()),
        Bits(Builder.getIntNTy(I.getDataLayout().getTypeSizeInBits(Held))),
        Word(Bits->getBitWidth() < 32 ? Builder.getInt32Ty() : Bits), Shift(ConstantInt::get(Word, 0)) {
    if (Bits == Word)
      return;
    Value *Past = Builder.CreateAnd(Builder.CreatePtrToInt(Address, Builder.getInt64Ty()), sizeof(uint32_t) - 1);
    Address = Builder.CreatePtrAdd(Address, Builder.CreateNeg(Past));
    Shift = Builder.CreateShl(Builder.CreateTrunc(Past, Word), Log2_32(CHAR_BIT));
  }

  Value *lower() {
    if (const auto *Load = dyn_cast<LoadInst>(&I))
      return valueIn(call("Load", Load->getOrdering()));
    if (const auto *Store = dyn_cast<StoreInst>(&I))
      return Bits == Word ? call("Store", Store->getOrdering(), bitsOf(I.getOperand(0)))
                          : change(Store->getOrdering(), [&](Value *) { return I.getOperand(0); });
    Value *Given = I.getOperand(1);
    if (const auto *Update = dyn_cast<AtomicRMWInst>(&I)) {
      if (const StringRef Name = instructionFor(Update->getOperation()); Bits == Word && !Name.empty())
        return valueIn(call(Name, Update->getOrdering(), bitsOf(Given)));
      return change(Update->getOrdering(),
                    [&](Value *Old) { return buildAtomicRMWValue(Update->getOperation(), Builder, Old, Given); });
    }
    const AtomicOrdering Ordering = cast<AtomicCmpXchgInst>(I).getMergedOrdering();
    Value *Old = Bits == Word ? valueIn(swap(Ordering, bitsOf(Given), bitsOf(I.getOperand(2))))
                              : change(Ordering, [&](Value *Seen) {
                                  return Builder.CreateSelect(Builder.CreateICmpEQ(Seen, Given), I.getOperand(2), Seen);
                                });
    return Builder.CreateInsertValue(Builder.CreateInsertValue(PoisonValue::get(I.getType()), Old, 0),
                                     Builder.CreateICmpEQ(Old, Given), 1);
  }

private:
  static StringRef instructionFor(AtomicRMWInst::BinOp Operation) {
    using enum AtomicRMWInst::BinOp;
    static const SmallDenseMap<unsigned, StringRef, 16> Names = {
        {Xchg, "Exchange"}, {Add, "IAdd"}, {Sub, "ISub"}, {And, "And"},   {Or, "Or"},
        {Xor, "Xor"},       {Min, "SMin"}, {Max, "SMax"}, {UMin, "UMin"}, {UMax, "UMax"}};
    return Names.lookup(Operation);
  }

  Value *bitsOf(Value *Number) { return Builder.CreateZExt(Builder.CreateBitOrPointerCast(Number, Bits), Word); }
  Value *valueIn(Value *Whole) {
    return Builder.CreateBitOrPointerCast(Builder.CreateTrunc(Builder.CreateLShr(Whole, Shift), Bits), Held);
  }

  Value *call(StringRef Name, AtomicOrdering Ordering, ArrayRef<Value *> Operands = {}) {
    const bool IsLocal = Address->getType()->getPointerAddressSpace() == LocalSpace;
    SmallVector<Value *> Arguments = {Address, Builder.getInt32(IsLocal ? WorkGroupScope : DeviceScope),
                                      Builder.getInt32(semanticsOf(Ordering))};
    append_range(Arguments, Operands);
    return callBuiltin(Builder, "__spirv_Atomic" + Name, Name == "Store" ? Builder.getVoidTy() : Word, Arguments, Word);
  }

  Value *swap(AtomicOrdering Ordering, Value *Expected, Value *New) {
    Value *OnFailure = Builder.getInt32(semanticsOf(AtomicCmpXchgInst::getStrongestFailureOrdering(Ordering)));
    return call("CompareExchange", Ordering, {OnFailure, New, Expected});
  }

  /// Swaps in what `Compute` makes of the old value, until no other thread has come between. Returns that old value.
  /// A relaxed operation that would change nothing only reads, so that many threads can set one flag quickly.
  Value *change(AtomicOrdering Ordering, function_ref<Value *(Value *)> Compute) {
    Value *First = call("Load", AtomicOrdering::Monotonic);
    BasicBlock *Before = I.getParent();
    BasicBlock *After = SplitBlock(Before, I.getIterator());
    BasicBlock *Again = BasicBlock::Create(I.getContext(), "", I.getFunction(), After);
    BasicBlock *Swapping = BasicBlock::Create(I.getContext(), "", I.getFunction(), After);
    Before->getTerminator()->setSuccessor(0, Again);

    Builder.SetInsertPoint(Again);
    PHINode *Seen = Builder.CreatePHI(Word, 2);
    Value *Old = valueIn(Seen);
    Value *Changes = Builder.CreateShl(Builder.CreateXor(bitsOf(Compute(Old)), bitsOf(Old)), Shift);
    if (isStrongerThanMonotonic(Ordering))
      Builder.CreateBr(Swapping);
    else
      Builder.CreateCondBr(Builder.CreateIsNull(Changes), After, Swapping);

    Builder.SetInsertPoint(Swapping);
    Value *Found = swap(Ordering, Seen, Builder.CreateXor(Seen, Changes));
    Builder.CreateCondBr(Builder.CreateICmpEQ(Found, Seen), After, Again);
    Seen->addIncoming(First, Before);
    Seen->addIncoming(Found, Swapping);
    Builder.SetInsertPoint(&I);
    return Old;
  }

  Instruction &I;
  IRBuilder<> Builder;
  Value *Address;
  Type *Held;
  IntegerType *Bits, *Word; ///< The value as an integer, and the word that it is a part of.
  Value *Shift;             ///< Of the value in that word.
};

/// No other thread can see private memory, and OpenCL leaves atomic operations there undefined.
void makePlain(Instruction &I) {
  if (auto *Load = dyn_cast<LoadInst>(&I))
    Load->setAtomic(AtomicOrdering::NotAtomic);
  else if (auto *Store = dyn_cast<StoreInst>(&I))
    Store->setAtomic(AtomicOrdering::NotAtomic);
  else if (auto *Update = dyn_cast<AtomicRMWInst>(&I))
    lowerAtomicRMWInst(Update);
  else
    lowerAtomicCmpXchgInst(cast<AtomicCmpXchgInst>(&I));
}

void lowerAtomic(Instruction &I);

/// Looks which memory a generic pointer is in. Intel's runtime for CPUs has no atomic operations on such a pointer.
void lowerGenericAtomic(Instruction &I) {
  constexpr unsigned CrossWorkgroupClass = 5;
  constexpr unsigned WorkgroupClass = 4;
  for (const auto &[Name, Space, Class] :
       {std::tuple("Global", GlobalSpace, CrossWorkgroupClass), std::tuple("Local", LocalSpace, WorkgroupClass)}) {
    IRBuilder<> Builder(&I);
    Value *Specific = callBuiltin(Builder, Twine("__spirv_GenericCastToPtrExplicit_To") + Name, Builder.getPtrTy(Space),
                                  {addressOf(I), Builder.getInt32(Class)}, Builder.getInt8Ty());
    Instruction *There = nullptr;
    Instruction *Elsewhere = nullptr;
    SplitBlockAndInsertIfThenElse(Builder.CreateIsNotNull(Specific), I.getIterator(), &There, &Elsewhere);
    Instruction *Copy = I.clone();
    Copy->insertBefore(There->getIterator());
    addressOf(*Copy).set(Specific);
    if (!I.use_empty()) {
      PHINode *Result = IRBuilder<>(&I).CreatePHI(I.getType(), 2);
      I.replaceAllUsesWith(Result);
      Result->addIncoming(Copy, There->getParent());
      Result->addIncoming(&I, Elsewhere->getParent());
    }
    I.moveBefore(Elsewhere->getIterator());
    lowerAtomic(*Copy);
  }
  makePlain(I);
}

void lowerAtomic(Instruction &I) {
  if (const auto *Fence = dyn_cast<FenceInst>(&I)) {
    IRBuilder<> Builder(&I);
    callBuiltin(Builder, "__spirv_MemoryBarrier", Builder.getVoidTy(),
                {Builder.getInt32(DeviceScope), Builder.getInt32(semanticsOf(Fence->getOrdering()))});
  } else if (const unsigned Space = addressOf(I)->getType()->getPointerAddressSpace(); Space == GenericSpace) {
    return lowerGenericAtomic(I);
  } else if (Space == PrivateSpace) {
    return makePlain(I);
  } else if (Value *Result = AtomicLowering(I).lower(); !I.use_empty()) {
    I.replaceAllUsesWith(Result);
  }
  I.eraseFromParent();
}

} // namespace

void lowerAtomics(Function &F) {
  for (Instruction *I :
       to_vector(make_filter_range(make_pointer_range(instructions(F)), std::mem_fn(&Instruction::isAtomic))))
    lowerAtomic(*I);
}

} // namespace ferry::spirv
