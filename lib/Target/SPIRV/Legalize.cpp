#include "Target/SPIRV/Legalize.h"

#include "Target/MathLibrary.h"
#include "Target/SPIRV/Builtins.h"
#include "Target/SPIRV/Meetings.h"
#include "Target/WideConversions.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace ferry::spirv {

void refuse(const Value &What) {
  std::string Text;
  raw_string_ostream(Text) << What;
  reportFatalUsageError("SPIR-V has nothing for '" + StringRef(Text).trim() + "'");
}

/// A function with a second result stores that in a variable of the caller's, since only some drivers take any pointer.
static Value *callMathFunction(IRBuilderBase &Builder, MathFunction Which, ArrayRef<Value *> Given) {
  Type *Real = Given.front()->getType();
  if (!Given.back()->getType()->isPointerTy())
    return callBuiltin(Builder, Which.Name, Which.Name == "ilogb" ? Builder.getInt32Ty() : Real, Given);
  Type *Second = Which.Name == "modf" ? Real : Builder.getInt32Ty();
  SmallVector<Value *> Arguments(Given);
  Arguments.back() = IRBuilder<>(&Builder.GetInsertBlock()->getParent()->front().front()).CreateAlloca(Second);
  Value *First = callBuiltin(Builder, Which.Name, Real, Arguments, Second);
  Builder.CreateStore(Builder.CreateLoad(Second, Arguments.back()), Given.back());
  return First;
}

static void legalizeEntry(Function &Entry, PassBuilder &Library, FunctionAnalysisManager &Analyses) {
  const auto Run = [&](StringRef Names) {
    FunctionPassManager Passes;
    cantFail(Library.parsePassPipeline(Passes, Names));
    Analyses.clear();
    Passes.run(Entry, Analyses);
    Analyses.clear();
  };
  unfoldRecursion(Entry);
  lowerMeetings(Entry);
  // A driver need not take an irreducible loop.
  Run("lower-switch,fix-irreducible,mem2reg,lower-constant-intrinsics,lower-expect,expand-reductions");
  splitAggregates(Entry);
  splitVectors(Entry, Analyses);
  expandWideConversions(Entry);
  expandIntrinsics(Entry);
  expandTransfers(Entry);
  splitAggregates(Entry);
  assignAddressSpaces(Entry, Analyses);
  replaceMathFunctions(Entry, callMathFunction);
  lowerAtomics(Entry);
  splitAggregates(Entry);
  splitAccesses(Entry);
  widenShortFloats(Entry);
  splitOddIntegers(Entry);
  Run("early-cse,dce");
  keepToSubset(Entry);
  pointToBytes(Entry);
  assert(!verifyFunction(Entry, &errs()));
}

/// OpenCL has no pointers to functions. A kernel only ever compares them, so any distinct numbers will do.
static void numberFunctions(Module &M) {
  constexpr uint64_t Spacing = 16; // A pointer to a member function needs the lowest bit.
  for (const auto &[Number, F] : enumerate(M)) {
    Constant *Address = ConstantInt::get(Type::getInt64Ty(M.getContext()), Spacing * (Number + 1));
    F.replaceUsesWithIf(ConstantExpr::getIntToPtr(Address, F.getType()), [](const Use &U) {
      return !isa<CallInst>(U.getUser()) || !cast<CallInst>(U.getUser())->isCallee(&U);
    });
  }
}

void legalize(Module &M) {
  StripDebugInfo(M);
  numberFunctions(M);
  PassBuilder Library;
  FunctionAnalysisManager Analyses;
  ModuleAnalysisManager OfModule;
  Library.registerFunctionAnalyses(Analyses);
  Analyses.registerPass([&] { return ModuleAnalysisManagerFunctionProxy(OfModule); });
  for (Function &F : M)
    if (F.hasKernelCallingConv())
      legalizeEntry(F, Library, Analyses);
  for (NamedMDNode &Note : make_early_inc_range(M.named_metadata()))
    Note.eraseFromParent();
  M.setDataLayout(M.getTargetTriple().computeDataLayout());
}

} // namespace ferry::spirv
