// Lays out an entry's variables, and moves its pointers into OpenCL's address spaces.

#include "Kernel/Access.h"
#include "Target/SPIRV/Builtins.h"
#include "Target/SPIRV/Legalize.h"

#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Scalar/InferAddressSpaces.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry::spirv {
namespace {

/// Stands for the private space while 0 is the generic one.
constexpr unsigned InterimPrivateSpace = 5;

/// A constant as it lies in memory.
struct Contents {
  std::vector<uint64_t> Words;
  SmallVector<std::pair<uint64_t, Constant *>> Addresses; ///< By their offsets. `Words` has zeros there.

  void add(Constant &Part, uint64_t Offset, const DataLayout &Layout) {
    if (isa<UndefValue>(Part) || Part.isNullValue())
      return;
    if (auto *Record = dyn_cast<StructType>(Part.getType())) {
      for (const auto &[Number, Start] : enumerate(Layout.getStructLayout(Record)->getMemberOffsets()))
        add(*Part.getAggregateElement(Number), Offset + Start, Layout);
    } else if (Part.getType()->isArrayTy() || Part.getType()->isVectorTy()) {
      Type *Element = GetElementPtrInst::getTypeAtIndex(Part.getType(), uint64_t{0});
      if (Part.getType()->isVectorTy() && !Layout.typeSizeEqualsStoreSize(Element))
        refuse(Part);
      for (unsigned Number = 0; Constant *Next = Part.getAggregateElement(Number); ++Number)
        add(*Next, Offset + (Number * Layout.getTypeAllocSize(Element)), Layout);
    } else if (isa<ConstantInt, ConstantFP>(Part)) {
      const APInt Bits =
          isa<ConstantInt>(Part) ? Part.getUniqueInteger() : cast<ConstantFP>(Part).getValue().bitcastToAPInt();
      const unsigned Bytes = Layout.getTypeStoreSize(Part.getType());
      StoreIntToMemory(Bits, reinterpret_cast<uint8_t *>(Words.data()) + Offset, Bytes);
    } else {
      Addresses.emplace_back(Offset, &Part);
    }
  }
};

class Variables {
public:
  explicit Variables(Function &Entry) : Entry(Entry), Layout(Entry.getDataLayout()), Builder(Entry.getContext()) {}

  void layOut() {
    // The local variables go into a new first block, and the gaps are filled at its end.
    BasicBlock *First = BasicBlock::Create(Entry.getContext(), "", &Entry, &Entry.front());
    Instruction *Start = BranchInst::Create(First->getNextNode(), First);
    for (Instruction *I : to_vector(make_pointer_range(instructions(Entry)))) {
      placeGlobalsOf(*I);
      if (auto *Local = dyn_cast<AllocaInst>(I))
        placeLocal(*Local);
    }
    while (!Gaps.empty())
      fill(Gaps.pop_back_val(), *Start);
  }

private:
  /// A place in a constant that is to hold an address.
  struct Gap {
    GlobalVariable *Table;
    uint64_t Offset;
    Constant *Address;
  };

  ArrayType *wordsFor(uint64_t Bytes) {
    return ArrayType::get(Builder.getInt64Ty(), std::max<uint64_t>(divideCeil(Bytes, sizeof(uint64_t)), 1));
  }

  void placeLocal(AllocaInst &Old) {
    const std::optional<TypeSize> Bytes = Old.getAllocationSize(Layout);
    if (!Bytes)
      refuse(Old);
    Builder.SetInsertPoint(Entry.front().begin());
    // The back end keeps an alignment in a signed byte. A variable that needs more gets room to be moved up.
    constexpr Align Most = Align::Constant<64>();
    const uint64_t Room = Old.getAlign() > Most ? Old.getAlign().value() - 1 : 0;
    AllocaInst *New = Builder.CreateAlloca(wordsFor(*Bytes + Room), InterimPrivateSpace);
    New->setAlignment(std::clamp(Old.getAlign(), New->getAlign(), Most));
    Value *Start = Builder.CreateAddrSpaceCast(New, Old.getType());
    if (Room != 0)
      Start = Builder.CreatePtrAdd(
          Start, Builder.CreateAnd(Builder.CreateNeg(Builder.CreatePtrToInt(Start, Builder.getInt64Ty())), Room));
    Old.replaceAllUsesWith(Start);
    Old.eraseFromParent();
  }

  /// One instruction of SPIR-V takes fewer than 65,536 operands, so a long table has rows.
  Constant *tableOf(std::vector<uint64_t> Words) {
    constexpr size_t RowLength = 1024;
    if (Words.size() <= RowLength)
      return ConstantDataArray::get(Entry.getContext(), Words);
    Words.resize(alignTo(Words.size(), RowLength));
    SmallVector<Constant *> Rows;
    for (size_t First = 0; First < Words.size(); First += RowLength)
      Rows.push_back(ConstantDataArray::get(Entry.getContext(), ArrayRef(Words).slice(First, RowLength)));
    return ConstantArray::get(ArrayType::get(Rows.front()->getType(), Rows.size()), Rows);
  }

  GlobalVariable *ownCopyOf(GlobalVariable &Old) {
    if (!Old.hasInitializer())
      refuse(Old);
    const bool IsShared = Old.getAddressSpace() == LocalSpace;
    ArrayType *Held = wordsFor(Layout.getTypeAllocSize(Old.getValueType()));
    Contents Read{.Words = std::vector<uint64_t>(Held->getNumElements())};
    Read.add(*Old.getInitializer(), 0, Layout);
    Constant *Initial = IsShared ? UndefValue::get(Held) : tableOf(std::move(Read.Words));
    // PoCL gives each block its own copy of a shared variable only if the name starts with that of the entry.
    auto *New = new GlobalVariable(*Entry.getParent(), Initial->getType(), !IsShared && Read.Addresses.empty(),
                                   GlobalValue::InternalLinkage, Initial, Entry.getName() + ".variable", nullptr,
                                   GlobalValue::NotThreadLocal, IsShared ? LocalSpace : GlobalSpace);
    New->setAlignment(std::max(Layout.getPreferredAlign(&Old), Align::Of<uint64_t>()));
    for (const auto &[Offset, Address] : Read.Addresses)
      Gaps.push_back({.Table = New, .Offset = Offset, .Address = Address});
    return New;
  }

  void placeGlobalsOf(Instruction &I) {
    expandConstants(I, [&](Use &Operand) {
      GlobalVariable *&New = Copies[Operand];
      New = New ? New : ownCopyOf(*cast<GlobalVariable>(Operand));
      Operand.set(ConstantExpr::getPointerBitCastOrAddrSpaceCast(New, Operand->getType()));
    });
  }

  /// The back end writes an address inside a constant wrongly. So a thread that finds it missing stores it.
  void fill(const Gap &Wanted, Instruction &Before) {
    Builder.SetInsertPoint(&Before);
    Instruction *Address = Builder.Insert(CastInst::CreateBitOrPointerCast(
        Wanted.Address, Builder.getIntNTy(Layout.getTypeSizeInBits(Wanted.Address->getType()))));
    placeGlobalsOf(*Address);
    Value *Place = Builder.CreatePtrAdd(Wanted.Table, Builder.getInt64(Wanted.Offset));
    const Align Known = commonAlignment(Align::Of<uint64_t>(), Wanted.Offset);
    // In a packed struct that cannot be atomic, but all threads store the same bytes.
    const AtomicOrdering Ordering =
        Known == Align::Of<uint64_t>() ? AtomicOrdering::Monotonic : AtomicOrdering::NotAtomic;
    LoadInst *Found = Builder.CreateAlignedLoad(Address->getType(), Place, Known);
    Found->setAtomic(Ordering);
    Builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(Builder.CreateICmpNE(Found, Address), Before.getIterator(), false));
    Builder.CreateAlignedStore(Address, Place, Known)->setAtomic(Ordering);
  }

  Function &Entry;
  const DataLayout &Layout;
  IRBuilder<> Builder;
  DenseMap<const Value *, GlobalVariable *> Copies;
  SmallVector<Gap> Gaps;
};

void countInBytes(GetElementPtrInst &Address) {
  IRBuilder<> Builder(&Address);
  Value *Offset = emitGEPOffset(&Builder, Address.getDataLayout(), &Address, /*NoAssumptions=*/true);
  Address.replaceAllUsesWith(Builder.CreatePtrAdd(Address.getPointerOperand(), Offset));
  Address.eraseFromParent();
}

/// Intel's compiler for GPUs recurses for ever on some offsets of 64 bits into shared memory. The whole offset of an
/// access fits 32 bits, though its terms may not.
void narrowSharedOffset(Instruction &Access) {
  using namespace PatternMatch;
  Use &Address = *accessesOf(Access).front().Pointer;
  SmallVector<Value *> Terms;
  Value *Base = Address;
  for (Value *Term = nullptr; match(Base, m_PtrAdd(m_Value(Base), m_Value(Term)));)
    Terms.push_back(Term);
  if (!isa<GlobalVariable>(Base) || Base->getType()->getPointerAddressSpace() != LocalSpace)
    return;
  IRBuilder<> Builder(&Access);
  Value *Offset = Builder.getInt32(0);
  for (Value *Term : Terms)
    Offset = Builder.CreateAdd(Builder.CreateSExtOrTrunc(Term, Offset->getType()), Offset);
  Address.set(Builder.CreatePtrAdd(Base, Offset));
}

Type *renumbered(Type *Old) {
  if (!Old->isPointerTy() || !is_contained({0U, InterimPrivateSpace}, Old->getPointerAddressSpace()))
    return Old;
  return PointerType::get(Old->getContext(), Old->getPointerAddressSpace() == 0 ? GenericSpace : PrivateSpace);
}

} // namespace

void expandConstants(Instruction &I, function_ref<void(Use &)> Visit) {
  for (Use &Operand : I.operands())
    if (const auto *Expression = dyn_cast<ConstantExpr>(Operand)) {
      const auto *Phi = dyn_cast<PHINode>(&I);
      Instruction *Expanded = Expression->getAsInstruction();
      Expanded->insertBefore((Phi ? Phi->getIncomingBlock(Operand)->getTerminator() : &I)->getIterator());
      Operand.set(Expanded);
      expandConstants(*Expanded, Visit);
    } else if (Visit && isa<GlobalVariable>(Operand)) {
      Visit(Operand);
    }
}

void assignAddressSpaces(Function &Entry, FunctionAnalysisManager &Analyses) {
  for (BasicBlock &Block : Entry) // A phi must have one value for each block before it.
    ConstantFoldTerminator(&Block);
  Variables(Entry).layOut();
  for (Instruction &I : instructions(Entry))
    expandConstants(I);
  // The argument block is private too. Until that space has its number, a variable stands in for it.
  IRBuilder<> Builder(&Entry.front().front());
  Argument *Block = Entry.getArg(0);
  const WeakVH StandIn = Builder.CreateAlloca(Builder.getInt8Ty(), InterimPrivateSpace);
  Block->replaceAllUsesWith(Builder.CreateAddrSpaceCast(StandIn, Block->getType()));
  for (Instruction &I : make_early_inc_range(instructions(Entry)))
    if (auto *Address = dyn_cast<GetElementPtrInst>(&I))
      countInBytes(*Address);

  Analyses.clear();
  InferAddressSpacesPass(/*AddressSpace=*/0).run(Entry, Analyses);
  for (Instruction &I : instructions(Entry)) {
    if (isa<LoadInst, StoreInst>(I))
      narrowSharedOffset(I);
    expandConstants(I);
  }
  for (Instruction &I : instructions(Entry)) {
    I.mutateType(renumbered(I.getType()));
    for (Use &Operand : I.operands())
      if (isa<ConstantData>(Operand) && Operand->getType()->isPointerTy())
        Operand.set(Constant::getNullValue(renumbered(Operand->getType())));
  }
  if (StandIn)
    StandIn->replaceAllUsesWith(Block);
}

} // namespace ferry::spirv
