// Lays out an entry's variables, and moves its pointers into OpenCL's address spaces.

#include "Target/SPIRV/Builtins.h"
#include "Target/SPIRV/Legalize.h"

#include "llvm/Analysis/ConstantFolding.h"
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
  Value *createGlobal(const GlobalVariable &Old, Constant *Contents, unsigned Space) {
    auto *New = new GlobalVariable(*Entry.getParent(), Contents->getType(), /*isConstant=*/Space == GlobalSpace,
                                   GlobalValue::InternalLinkage, Contents, Entry.getName() + ".variable", nullptr,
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

    SmallVector<Constant *> Words;
    std::vector<uint64_t> Numbers;
    for (uint64_t Word = 0; Word < Held->getNumElements(); ++Word) {
      Constant *Read = Old.hasInitializer() ? ConstantFoldLoadFromConst(Old.getInitializer(), Builder.getInt64Ty(),
                                                                        APInt(64, Word * sizeof(uint64_t)), Layout)
                                            : nullptr;
      if (!Read)
        refuse(Old);
      Words.push_back(isa<UndefValue>(Read) ? Builder.getInt64(0) : Read);
      if (const auto *Number = dyn_cast<ConstantInt>(Words.back()))
        Numbers.push_back(Number->getZExtValue());
    }
    if (Numbers.size() == Words.size())
      return Addresses[&Old] = createGlobal(Old, tableOf(std::move(Numbers)), GlobalSpace);

    Value *Own = Addresses[&Old] = createLocal(Layout.getTypeAllocSize(Held), Layout.getPreferredAlign(&Old));
    for (const auto &[Number, Word] : enumerate(Words)) {
      Builder.SetInsertPoint(Prologue->getTerminator());
      placeGlobalsOf(*Builder.CreateStore(Word, Builder.CreateConstGEP1_64(Builder.getInt64Ty(), Own, Number)));
    }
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
