// Lays out an entry's variables, and moves its pointers into OpenCL's address spaces.

#include "Target/SPIRV/Builtins.h"
#include "Target/SPIRV/Legalize.h"

#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/NoFolder.h"
#include "llvm/Transforms/Scalar/InferAddressSpaces.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry::spirv {
namespace {

/// Stands for the private space while 0 is the generic one.
constexpr unsigned InterimPrivateSpace = 5;

/// A constant as it lies in memory.
struct Contents {
  std::vector<uint64_t> Words;
  SmallVector<std::pair<uint64_t, Constant *>> Others; ///< The parts that are not plain numbers, by their offsets.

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
      Others.emplace_back(Offset, &Part);
    }
  }
};

/// Puts all variables, and the code that finds and fills them, in a new first block.
class Variables {
public:
  explicit Variables(Function &Entry)
      : Entry(Entry), Layout(Entry.getDataLayout()),
        Prologue(BasicBlock::Create(Entry.getContext(), "", &Entry, &Entry.front())), Builder(Prologue) {
    Builder.CreateBr(Prologue->getNextNode());
  }

  void layOut() {
    for (Instruction *I : to_vector(make_pointer_range(instructions(Entry)))) {
      placeGlobalsOf(*I);
      auto *Local = dyn_cast<AllocaInst>(I);
      if (!Local)
        continue;
      const std::optional<TypeSize> Bytes = Local->getAllocationSize(Layout);
      if (!Bytes)
        refuse(*Local);
      Local->replaceAllUsesWith(createLocal(*Bytes, Local->getAlign()));
      Local->eraseFromParent();
    }
  }

private:
  ArrayType *wordsFor(uint64_t Bytes) {
    return ArrayType::get(Builder.getInt64Ty(), std::max<uint64_t>(divideCeil(Bytes, sizeof(uint64_t)), 1));
  }

  Value *createLocal(uint64_t Bytes, Align Alignment) {
    Builder.SetInsertPoint(Prologue->begin());
    AllocaInst *Local = Builder.CreateAlloca(wordsFor(Bytes), InterimPrivateSpace);
    Local->setAlignment(std::max(Alignment, Local->getAlign()));
    return Builder.CreateAddrSpaceCast(Local, Builder.getPtrTy());
  }

  /// PoCL gives each block its own copy of a shared variable only if the name starts with that of the entry.
  Value *createGlobal(const GlobalVariable &Old, Constant *Initial, unsigned Space) {
    auto *New = new GlobalVariable(*Entry.getParent(), Initial->getType(), /*isConstant=*/Space == GlobalSpace,
                                   GlobalValue::InternalLinkage, Initial, Entry.getName() + ".variable", nullptr,
                                   GlobalValue::NotThreadLocal, Space);
    New->setAlignment(std::max(Layout.getPreferredAlign(&Old), Align::Of<uint64_t>()));
    Builder.SetInsertPoint(Prologue->begin());
    return Builder.CreateAddrSpaceCast(New, Old.getType());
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

  void placeGlobalsOf(Instruction &I) {
    expandConstants(I, [&](Use &Operand) { Operand.set(addressOf(*cast<GlobalVariable>(Operand))); });
  }

  /// The back end writes addresses inside a constant wrongly. So each thread builds a table that has any for itself.
  Value *addressOf(GlobalVariable &Old) {
    if (Value *Known = Addresses.lookup(&Old))
      return Known;
    ArrayType *Held = wordsFor(Layout.getTypeAllocSize(Old.getValueType()));
    if (Old.getAddressSpace() == LocalSpace)
      return Addresses[&Old] = createGlobal(Old, UndefValue::get(Held), LocalSpace);

    if (!Old.hasInitializer())
      refuse(Old);
    Contents Read{.Words = std::vector<uint64_t>(Held->getNumElements())};
    Read.add(*Old.getInitializer(), 0, Layout);
    if (Read.Others.empty())
      return Addresses[&Old] = createGlobal(Old, tableOf(std::move(Read.Words)), GlobalSpace);

    const Align Alignment = std::max(Layout.getPreferredAlign(&Old), Align::Of<uint64_t>());
    Value *Own = Addresses[&Old] = createLocal(Layout.getTypeAllocSize(Held), Alignment);
    const auto Store = [&](uint64_t Offset, Constant *Part) {
      Builder.SetInsertPoint(Prologue->getTerminator());
      placeGlobalsOf(*Builder.CreateAlignedStore(Part, Builder.CreatePtrAdd(Own, Builder.getInt64(Offset)),
                                                 commonAlignment(Alignment, Offset)));
    };
    for (const auto &[Number, Word] : enumerate(Read.Words))
      Store(Number * sizeof Word, Builder.getInt64(Word));
    for (const auto &[Offset, Other] : Read.Others)
      Store(Offset, Other);
    return Own;
  }

  Function &Entry;
  const DataLayout &Layout;
  BasicBlock *Prologue;
  IRBuilder<NoFolder> Builder;
  DenseMap<const GlobalVariable *, Value *> Addresses;
};

void countInBytes(GetElementPtrInst &Address) {
  IRBuilder<> Builder(&Address);
  Value *Offset = emitGEPOffset(&Builder, Address.getDataLayout(), &Address, /*NoAssumptions=*/true);
  Address.replaceAllUsesWith(Builder.CreatePtrAdd(Address.getPointerOperand(), Offset));
  Address.eraseFromParent();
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
  for (Instruction &I : instructions(Entry))
    expandConstants(I);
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
