#include "Loops/Writer.h"

#include "Writes/Operation.h"
#include "Writes/Values.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

Region detachBody(Function &F) {
  LLVMContext &Context = F.getContext();
  BasicBlock *Entry = &F.getEntryBlock();
  BasicBlock *End = BasicBlock::Create(Context, "", &F);
  for (BasicBlock &Block : F)
    if (isa_and_nonnull<ReturnInst>(Block.getTerminator()))
      ReplaceInstWithInst(Block.getTerminator(), BranchInst::Create(End));
  Instruction *Return = ReturnInst::Create(Context, BasicBlock::Create(Context, "", &F, Entry));
  for (Instruction &I : make_early_inc_range(*Entry))
    if (isa<AllocaInst>(I))
      I.moveBefore(Return->getIterator());
  return {.Entry = Entry, .End = new UnreachableInst(Context, End)};
}

AllocaInst *Writer::variable(Type *Held, unsigned Count) {
  return IRBuilder<>(&GetInsertBlock()->getParent()->getEntryBlock().front())
      .CreateAlloca(Count == 1 ? Held : ArrayType::get(Held, Count));
}

AllocaInst *Writer::variable(Value *Initial) {
  AllocaInst *Variable = variable(Initial->getType());
  CreateStore(Initial, Variable);
  return Variable;
}

Value *Writer::element(AllocaInst *Variable, Value *Number) {
  Type *Held = Variable->getAllocatedType();
  return Held->isArrayTy() ? CreateGEP(Held->getArrayElementType(), Variable, Number) : Variable;
}

BranchInst *Writer::cut() {
  BasicBlock *Before = GetInsertBlock();
  BasicBlock *After = Before->splitBasicBlock(GetInsertPoint());
  SetInsertPoint(After, After->begin());
  return cast<BranchInst>(Before->getTerminator());
}

void Writer::when(Value *Condition, Code Then, Code Otherwise) {
  if (const auto *Known = dyn_cast<ConstantInt>(Condition); Known && (Known->isOne() || !Otherwise)) {
    if (Known->isOne())
      Then();
    return;
  }
  Instruction &Next = *GetInsertPoint();
  Instruction *ThenEnd = nullptr;
  Instruction *ElseEnd = nullptr;
  if (Otherwise)
    SplitBlockAndInsertIfThenElse(Condition, Next.getIterator(), &ThenEnd, &ElseEnd);
  else
    ThenEnd = SplitBlockAndInsertIfThen(Condition, Next.getIterator(), /*Unreachable=*/false);
  SetInsertPoint(ThenEnd);
  Then();
  if (Otherwise) {
    SetInsertPoint(ElseEnd);
    Otherwise();
  }
  SetInsertPoint(&Next);
}

Value *Writer::valueWhen(Value *Condition, function_ref<Value *()> Then) {
  if (Condition == getTrue())
    return Then();
  Instruction &Next = *GetInsertPoint();
  BasicBlock *Before = GetInsertBlock();
  SetInsertPoint(SplitBlockAndInsertIfThen(Condition, Next.getIterator(), /*Unreachable=*/false));
  Value *Computed = Then();
  BasicBlock *From = GetInsertBlock();
  SetInsertPoint(&Next);
  PHINode *Result = CreatePHI(Computed->getType(), 2);
  Result->addIncoming(Computed, From);
  Result->addIncoming(Constant::getNullValue(Computed->getType()), Before);
  return Result;
}

Writer::Values Writer::either(Value *Condition, function_ref<Values()> Then, function_ref<Values()> Otherwise) {
  std::array<std::pair<Values, BasicBlock *>, 2> Sides;
  when(Condition, [&] { Sides[0] = {Then(), GetInsertBlock()}; }, [&] { Sides[1] = {Otherwise(), GetInsertBlock()}; });
  Values Joined;
  for (const auto &[First, Second] : zip(Sides[0].first, Sides[1].first)) {
    PHINode *Phi = CreatePHI(First->getType(), 2);
    Phi->addIncoming(First, Sides[0].second);
    Phi->addIncoming(Second, Sides[1].second);
    Joined.push_back(Phi);
  }
  return Joined;
}

BranchInst *Writer::repeat(function_ref<Value *()> Body) {
  BasicBlock *Header = cut()->getSuccessor(0);
  Value *Again = Body();
  BranchInst *End = cut();
  BranchInst *Back = BranchInst::Create(Header, GetInsertBlock(), Again);
  ReplaceInstWithInst(End, Back);
  return Back;
}

void Writer::loop(Value *First, Value *Limit, Value *Step, function_ref<void(Value *)> Body, unsigned Unrolls) {
  AllocaInst *Counter = variable(First);
  when(CreateICmpULT(First, Limit), [&] {
    BranchInst *Back = repeat([&] {
      Value *Current = get(Counter);
      Body(Current);
      Value *Next = CreateNUWAdd(Current, Step);
      CreateStore(Next, Counter);
      return CreateICmpULT(Next, Limit);
    });
    if (Unrolls != 0)
      unroll(*Back, Unrolls);
  });
}

void Writer::unroll(BranchInst &Back, unsigned Times) {
  IRBuilder<> Builder(&Back);
  LLVMContext &Own = Back.getContext();
  MDNode *Hint = Times == 1 ? MDNode::get(Own, MDString::get(Own, "llvm.loop.unroll.disable"))
                            : MDNode::get(Own, {MDString::get(Own, "llvm.loop.unroll.count"),
                                                ConstantAsMetadata::get(Builder.getInt32(Times))});
  MDNode *Identity = MDNode::getDistinct(Own, {nullptr, Hint});
  Identity->replaceOperandWith(0, Identity);
  Back.setMetadata(LLVMContext::MD_loop, Identity);
}

void Writer::loop(Value *Count, function_ref<void(Value *)> Body, unsigned Unrolls) {
  loop(ConstantInt::get(Count->getType(), 0), Count, ConstantInt::get(Count->getType(), 1), Body, Unrolls);
}

void Writer::run(Region Part) {
  cut()->setSuccessor(0, Part.Entry);
  ReplaceInstWithInst(Part.End, BranchInst::Create(GetInsertBlock()));
}

void Writer::leaveIf(Value *Condition, BasicBlock *To) {
  BranchInst *End = cut();
  ReplaceInstWithInst(End, BranchInst::Create(To, GetInsertBlock(), Condition));
}

Value *Writer::grid(detail::GridFact Which) {
  return CreateTrunc(createMarker(*this, Marker::Grid, getInt64Ty(), getInt8(static_cast<uint8_t>(Which))),
                     getInt32Ty());
}

Value *Writer::setting(abi::Setting Which) {
  return CreateTrunc(factOfLaunch(K, abi::ValueKind::setting, static_cast<uint32_t>(Which), *this), getInt32Ty());
}

Value *Writer::countOf(unsigned Dimension) {
  return CreateTrunc(factOfLaunch(K, abi::ValueKind::index_count, Dimension, *this), getInt32Ty());
}

Value *Writer::countOf(ArrayRef<uint32_t> Dimensions) {
  Value *Count = getInt32(1);
  for (const uint32_t Dimension : Dimensions)
    Count = CreateMul(Count, countOf(Dimension));
  return Count;
}

Value *Writer::goTo(unsigned Dimension, Value *Along) {
  Value *Index = CreateZExt(Along, getInt64Ty());
  if (Dimension < K.Signature.Indices.size()) // The others start at 0.
    Index = CreateAdd(factOfLaunch(K, abi::ValueKind::begin, Dimension, *this), Index);
  createMarker(*this, Marker::SetIndex, getVoidTy(), {getInt32(Dimension), Index});
  return Index;
}

Writer::Values Writer::goTo(ArrayRef<uint32_t> Dimensions, Value *Number) {
  Values Indices(abi::max_rank);
  for (const uint32_t Dimension : reverse(Dimensions)) {
    Value *Along = Number;
    if (Dimension != Dimensions.front()) {
      Number = CreateUDiv(Number, countOf(Dimension));
      Along = CreateSub(Along, CreateMul(Number, countOf(Dimension)));
    }
    Indices[Dimension] = goTo(Dimension, Along);
  }
  return Indices;
}

Writer::Values Writer::toWords(ArrayRef<Value *> Numbers) {
  Values Words;
  for (Value *Number : Numbers)
    for (unsigned Part = 0; Part < wordsIn(Number->getType()); ++Part)
      Words.push_back(CreateTrunc(CreateLShr(toWord(Number, *this), uint64_t{32} * Part), getInt32Ty()));
  return Words;
}

Writer::Values Writer::fromWords(ArrayRef<Value *> Like, function_ref<Value *(unsigned)> Word) {
  Values Numbers;
  unsigned Next = 0;
  for (const Value *Number : Like) {
    Value *Whole = CreateZExt(Word(Next++), getInt64Ty());
    if (wordsIn(Number->getType()) == 2)
      Whole = CreateOr(Whole, CreateShl(CreateZExt(Word(Next++), getInt64Ty()), 32));
    Numbers.push_back(fromWord(Whole, Number->getType(), *this));
  }
  return Numbers;
}

} // namespace ferry
