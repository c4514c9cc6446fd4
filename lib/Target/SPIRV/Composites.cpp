// Splits structs, arrays and vectors into single numbers.

#include "Target/SPIRV/Legalize.h"
#include "Target/SPIRV/Retyping.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/CodeGen/Analysis.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Scalar/DCE.h"
#include "llvm/Transforms/Scalar/InstSimplifyPass.h"
#include "llvm/Transforms/Scalar/Scalarizer.h"

using namespace llvm;

namespace ferry::spirv {
namespace {

/// The parts are the members that are not aggregates themselves. An instruction that must return an aggregate, such as
/// a compare-and-exchange, is left for a later step, with nothing but `extractvalue` among its users.
class AggregateSplitter final : public Retyping {
public:
  explicit AggregateSplitter(Function &F) : Retyping(F), Layout(F.getDataLayout()) {}

private:
  using Path = SmallVector<unsigned>;

  static void addPaths(Type *Whole, Path &Above, std::vector<Path> &All) {
    if (!Whole->isAggregateType())
      return All.push_back(Above);
    const unsigned Members = Whole->isArrayTy() ? Whole->getArrayNumElements() : Whole->getStructNumElements();
    for (unsigned Member = 0; Member < Members; ++Member) {
      Above.push_back(Member);
      addPaths(ExtractValueInst::getIndexedType(Whole, Member), Above, All);
      Above.pop_back();
    }
  }

  static std::vector<Path> pathsIn(Type *Whole) {
    Path Above;
    std::vector<Path> All;
    addPaths(Whole, Above, All);
    return All;
  }

  Parts extractAll(Value *Whole) {
    Parts All;
    for (const Path &Way : pathsIn(Whole->getType()))
      All.push_back(Builder.CreateExtractValue(Whole, Way));
    return All;
  }

  Parts access(Instruction &I) {
    Type *Whole = getLoadStoreType(&I);
    Parts Members = partsOf(isa<StoreInst>(I) ? I.getOperand(0) : PoisonValue::get(Whole));
    for (auto [Way, Member] : zip(pathsIn(Whole), Members)) {
      SmallVector<Value *> Subscripts = {Builder.getInt32(0)};
      for (const unsigned Step : Way)
        Subscripts.push_back(Builder.getInt32(Step));
      Value *Address = Builder.CreateGEP(Whole, getLoadStorePointerOperand(&I), Subscripts);
      const Align Known = commonAlignment(getLoadStoreAlignment(&I), Layout.getIndexedOffsetInType(Whole, Subscripts));
      if (isa<StoreInst>(I))
        Builder.CreateAlignedStore(Member, Address, Known, I.isVolatile());
      else
        Member = Builder.CreateAlignedLoad(Member->getType(), Address, Known, I.isVolatile());
    }
    return Members;
  }

  [[nodiscard]] bool changes(Type *Whole) const override { return Whole->isAggregateType(); }
  Parts split(Constant &Whole) override { return extractAll(&Whole); }

  Parts rewrite(Instruction &I) override {
    if (isa<LoadInst, StoreInst>(I))
      return access(I);
    if (!isa<ExtractValueInst, InsertValueInst>(I))
      return extractAll(Builder.Insert(I.clone()));
    Parts All = partsOf(I.getOperand(0));
    const auto From = [&](const auto &Member) {
      return All.begin() + ComputeLinearIndex(I.getOperand(0)->getType(), Member.getIndices());
    };
    if (const auto *Extract = dyn_cast<ExtractValueInst>(&I))
      return Parts(ArrayRef(From(*Extract), pathsIn(I.getType()).size()));
    copy(partsOf(I.getOperand(1)), From(cast<InsertValueInst>(I)));
    return All;
  }

  const DataLayout &Layout;
};

/// Returns the bits of a number or a vector as one integer.
Value *packLanes(IRBuilderBase &Builder, Value *From) {
  Type *All = Builder.getIntNTy(From->getType()->getPrimitiveSizeInBits());
  const auto *Lanes = dyn_cast<FixedVectorType>(From->getType());
  if (!Lanes)
    return Builder.CreateBitCast(From, All);
  Value *Bits = Constant::getNullValue(All);
  for (uint64_t Lane = 0; Lane < Lanes->getNumElements(); ++Lane) {
    Value *Own = Builder.CreateZExt(packLanes(Builder, Builder.CreateExtractElement(From, Lane)), All);
    Bits = Builder.CreateOr(Builder.CreateShl(Own, Lane * Lanes->getScalarSizeInBits()), Bits);
  }
  return Bits;
}

Value *unpackLanes(IRBuilderBase &Builder, Value *Bits, Type *To) {
  const auto *Lanes = dyn_cast<FixedVectorType>(To);
  if (!Lanes)
    return Builder.CreateBitCast(Builder.CreateTrunc(Bits, Builder.getIntNTy(To->getPrimitiveSizeInBits())), To);
  Value *Result = PoisonValue::get(To);
  for (uint64_t Lane = 0; Lane < Lanes->getNumElements(); ++Lane) {
    Value *Own = Builder.CreateLShr(Bits, Lane * Lanes->getScalarSizeInBits());
    Result = Builder.CreateInsertElement(Result, unpackLanes(Builder, Own, Lanes->getElementType()), Lane);
  }
  return Result;
}

/// LLVM's pass leaves a cast between a vector and a number, and an access of a vector whose lanes are not whole bytes.
void splitWhatScalarizerLeaves(Instruction &I) {
  IRBuilder<> Builder(&I);
  const auto IsPacked = [](const Type *Held) {
    return Held->isVectorTy() && Held->isIntOrIntVectorTy() && Held->getScalarSizeInBits() % CHAR_BIT != 0;
  };
  Value *Bits = nullptr;
  if (isa<BitCastInst>(I) && (I.getType()->isVectorTy() || I.getOperand(0)->getType()->isVectorTy()))
    Bits = packLanes(Builder, I.getOperand(0));
  else if (auto *Load = dyn_cast<LoadInst>(&I); Load && IsPacked(I.getType()))
    Bits = Builder.CreateAlignedLoad(Builder.getIntNTy(I.getType()->getPrimitiveSizeInBits()), I.getOperand(0),
                                     Load->getAlign());
  else if (isa<StoreInst>(I) && IsPacked(I.getOperand(0)->getType()))
    I.setOperand(0, packLanes(Builder, I.getOperand(0)));
  if (Bits) {
    I.replaceAllUsesWith(unpackLanes(Builder, Bits, I.getType()));
    I.eraseFromParent();
  }
}

} // namespace

void splitAggregates(Function &F) { AggregateSplitter(F).run(); }

void splitVectors(Function &F, FunctionAnalysisManager &Analyses) {
  for (Instruction &I : make_early_inc_range(instructions(F)))
    splitWhatScalarizerLeaves(I);
  FunctionPassManager Passes;
  Passes.addPass(ScalarizerPass({.ScalarizeLoadStore = true}));
  Passes.addPass(InstSimplifyPass());
  Passes.addPass(DCEPass());
  Analyses.clear();
  Passes.run(F, Analyses);
}

} // namespace ferry::spirv
