// Rewrites the single instructions that the back end gets wrong, and checks what the steps before have left.

#include "Target/SPIRV/Builtins.h"
#include "Target/SPIRV/Legalize.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry::spirv {

/// The name of OpenCL's function for an intrinsic, or an empty one.
static StringRef builtinFor(Intrinsic::ID Which) {
  static const SmallDenseMap<Intrinsic::ID, StringRef, 32> Names = {
      {Intrinsic::sqrt, "sqrt"},         {Intrinsic::fabs, "fabs"},      {Intrinsic::floor, "floor"},
      {Intrinsic::ceil, "ceil"},         {Intrinsic::trunc, "trunc"},    {Intrinsic::round, "round"},
      {Intrinsic::rint, "rint"},         {Intrinsic::nearbyint, "rint"}, {Intrinsic::roundeven, "rint"},
      {Intrinsic::copysign, "copysign"}, {Intrinsic::fma, "fma"},        {Intrinsic::fmuladd, "fma"},
      {Intrinsic::minnum, "fmin"},       {Intrinsic::maxnum, "fmax"},    {Intrinsic::ctlz, "clz"},
      {Intrinsic::cttz, "ctz"},          {Intrinsic::ctpop, "popcount"}};
  return Names.lookup(Which);
}

/// SPIR-V 1.0 allows contraction for a whole entry or not at all. So the entry forbids it, and has it done already.
static Value *contracted(IRBuilderBase &Builder, Instruction &Sum) {
  for (const unsigned Side : {0, 1}) {
    auto *Product = dyn_cast<Instruction>(Sum.getOperand(Side));
    if (!Product || Product->getOpcode() != Instruction::FMul || !Product->hasOneUse() ||
        !Product->hasAllowContract() || !Sum.hasAllowContract())
      continue;
    std::array Terms = {Product->getOperand(0), Product->getOperand(1), Sum.getOperand(1 - Side)};
    if (Sum.getOpcode() == Instruction::FSub) {
      Value *&Subtracted = Side == 0 ? Terms.back() : Terms.front();
      Subtracted = Builder.CreateFNeg(Subtracted);
    }
    return callBuiltin(Builder, "fma", Sum.getType(), Terms);
  }
  return nullptr;
}

/// SPIR-V's Booleans are not numbers.
static Value *withoutBooleanNumbers(IRBuilderBase &Builder, Instruction &I) {
  const auto IsBoolean = [](const Value *V) { return V->getType()->isIntegerTy(1); };
  Value *First = I.getOperand(0);
  if (const auto *Cast = dyn_cast<CastInst>(&I); Cast && IsBoolean(First))
    return Builder.CreateSelect(First, Builder.CreateCast(Cast->getOpcode(), Builder.getTrue(), I.getType()),
                                Constant::getNullValue(I.getType()));
  if (isa<TruncInst>(I) && IsBoolean(&I))
    return Builder.CreateIsNotNull(Builder.CreateAnd(First, 1));
  if (isa<FPToSIInst, FPToUIInst>(I) && IsBoolean(&I))
    return Builder.CreateFCmpOGE(callBuiltin(Builder, "fabs", First->getType(), First),
                                 ConstantFP::get(First->getType(), 1));
  if (const auto *Test = dyn_cast<ICmpInst>(&I); Test && IsBoolean(First)) {
    const auto Number = [&](Value *Truth) {
      return Builder.CreateSelect(Truth, Builder.getInt32(Test->isSigned() ? UINT32_MAX : 1), Builder.getInt32(0));
    };
    return Builder.CreateICmp(Test->getPredicate(), Number(First), Number(I.getOperand(1)));
  }
  if (IsBoolean(&I) && is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul}, I.getOpcode()))
    return Builder.CreateBinOp(I.getOpcode() == Instruction::Mul ? Instruction::And : Instruction::Xor, First,
                               I.getOperand(1));
  return nullptr;
}

/// The back end would merge two changes of width in a row into an instruction that has no type.
static Value *withOneResizing(IRBuilderBase &Builder, Instruction &Outer) {
  const auto IsResizing = IsaPred<TruncInst, ZExtInst, SExtInst>;
  auto *Inner = dyn_cast<Instruction>(Outer.getOperand(0));
  if (!IsResizing(Outer) || !Inner || !IsResizing(Inner))
    return nullptr;
  const unsigned Between = Inner->getType()->getIntegerBitWidth();
  const unsigned Width = Outer.getType()->getIntegerBitWidth();
  Value *Resized = Builder.CreateIntCast(Inner->getOperand(0), Outer.getType(), isa<SExtInst>(Inner));
  if (isa<TruncInst>(Outer) || isa<ZExtInst>(Inner) || Inner->getOpcode() == Outer.getOpcode())
    return Resized;
  if (isa<ZExtInst>(Outer))
    return Builder.CreateAnd(Resized, APInt::getLowBitsSet(Width, Between));
  return Builder.CreateAShr(Builder.CreateShl(Resized, Width - Between), Width - Between);
}

/// Returns null if the instruction is to stay.
static Value *simplerForm(Instruction &I) {
  IRBuilder<> Builder(&I);
  if (isa<FreezeInst>(I))
    return I.getOperand(0);
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I)) {
    const StringRef Name = builtinFor(Call->getIntrinsicID());
    const SmallVector<Value *> Arguments(Call->args());
    return Name.empty()
               ? nullptr
               : callBuiltin(Builder, Name, I.getType(),
                             ArrayRef(Arguments).take_front(I.getType()->isIntegerTy() ? 1 : Arguments.size()));
  }
  if (I.getOpcode() == Instruction::FAdd || I.getOpcode() == Instruction::FSub)
    return contracted(Builder, I);
  if (const auto *Test = dyn_cast<ICmpInst>(&I); Test && I.getOperand(0)->getType()->isPointerTy())
    return Builder.CreateICmp(Test->getPredicate(), Builder.CreatePtrToInt(I.getOperand(0), Builder.getInt64Ty()),
                              Builder.CreatePtrToInt(I.getOperand(1), Builder.getInt64Ty()));
  if (isa<PtrToAddrInst>(I))
    return Builder.CreatePtrToInt(I.getOperand(0), I.getType());
  if (!isa<CastInst, ICmpInst, BinaryOperator>(I))
    return nullptr;
  Value *Logical = withoutBooleanNumbers(Builder, I);
  return Logical ? Logical : withOneResizing(Builder, I);
}

static bool isInSubset(const Instruction &I) {
  const auto HasUsualType = [](const Value *V) {
    const Type *Own = V->getType();
    return Own->isVoidTy() || Own->isLabelTy() || Own->isIntOrPtrTy() || Own->isFloatTy() || Own->isDoubleTy();
  };
  if (!HasUsualType(&I) || !all_of(I.operand_values(), HasUsualType))
    return false;
  if (const auto *Call = dyn_cast<CallInst>(&I))
    return Call->getCallingConv() == CallingConv::SPIR_FUNC;
  if (any_of(I.operand_values(), IsaPred<Function, ConstantExpr>))
    return false;
  if (isa<BinaryOperator>(I))
    return !I.getType()->isIntegerTy(1) || I.isBitwiseLogicOp();
  return isa<UnaryOperator, CastInst, CmpInst, SelectInst, PHINode, AllocaInst, LoadInst, StoreInst, GetElementPtrInst,
             BranchInst, ReturnInst, UnreachableInst>(I);
}

void keepToSubset(Function &F) {
  removeUnreachableBlocks(F);
  // SPIR-V has each block follow those that dominate it.
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    F.splice(F.end(), &F, Block->getIterator());
  for (Instruction &I : instructions(F))
    expandConstants(I);
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (Value *Simpler = simplerForm(I)) {
      I.replaceAllUsesWith(Simpler);
      I.eraseFromParent();
    }
  for (Instruction &I : instructions(F)) // The new instructions may have been folded.
    expandConstants(I);
  for (BasicBlock &Block : reverse(F))
    for (Instruction &I : make_early_inc_range(reverse(Block))) {
      if (isInstructionTriviallyDead(&I)) {
        I.eraseFromParent();
        continue;
      }
      if (!isInSubset(I))
        refuse(I);
      // SPIR-V cannot freeze such a value, and Intel's compiler for CPUs has crashed on them in phis.
      for (Use &Operand : I.operands())
        if (isa<UndefValue>(Operand))
          Operand.set(Constant::getNullValue(Operand->getType()));
      I.dropPoisonGeneratingAnnotations();
      I.dropUnknownNonDebugMetadata();
      if (isa<FPMathOperator>(I))
        I.copyFastMathFlags(FastMathFlags());
    }
}

} // namespace ferry::spirv
