#include "Kernel/Markers.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <array>

using namespace llvm;

namespace ferry {

static constexpr StringLiteral Prefix = "ferry.";
static constexpr std::array Names = {
#define FERRY_MARKER(Name, Symbol) StringLiteral(Symbol),
#include "Kernel/Markers.def"
};

std::optional<Marker> markerOf(const Value *V) {
  const auto *Call = dyn_cast<CallInst>(V);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (!Callee)
    return std::nullopt;
  StringRef Name = Callee->getName();
  if (!Name.consume_front(Prefix))
    return std::nullopt;
  const auto *Found = find(Names, Name.split('.').first);
  return Found == Names.end() ? std::nullopt : std::optional(static_cast<Marker>(Found - Names.begin()));
}

Value *loadFromVariables(uint32_t Position, Type *Entry, IRBuilderBase &Builder) {
  Value *Table = createMarker(Builder, Marker::Variables, Builder.getPtrTy(), {});
  return Builder.CreateLoad(Entry, Builder.CreateConstGEP1_64(Builder.getInt8Ty(), Table, Position * sizeof(void *)));
}

bool hasMarker(const Function &F, Marker Wanted) {
  return any_of(instructions(F), [&](const Instruction &I) { return isMarker(&I, Wanted); });
}

CallInst *createMarker(IRBuilderBase &Builder, Marker Which, Type *Result, ArrayRef<Value *> Arguments) {
  std::string Name = (Prefix + Names[static_cast<size_t>(Which)]).str();
  if (Which == Marker::Value)
    raw_string_ostream(Name) << '.' << *Result;
  const auto Types = to_vector(map_range(Arguments, [](const Value *V) { return V->getType(); }));
  Module &M = *Builder.GetInsertBlock()->getModule();
  auto *F = cast<Function>(M.getOrInsertFunction(Name, FunctionType::get(Result, Types, false)).getCallee());

  F->setDoesNotThrow();
  if (Which == Marker::Fault) {
    F->setDoesNotReturn();
    F->addFnAttr(Attribute::NoMerge);
  } else if (is_contained({Marker::Barrier, Marker::Exchange, Marker::Gather, Marker::Abandon, Marker::Multiply,
                           Marker::AwaitRuns},
                          Which)) {
    F->setConvergent();
  } else if (Which == Marker::CopyRun) {
    F->setOnlyAccessesArgMemory();
  } else if (Result->isVoidTy() || is_contained({Marker::StackUsed, Marker::Derived, Marker::Allocate}, Which)) {
    F->setOnlyAccessesInaccessibleMemory();
    F->setWillReturn();
    F->addFnAttr(Attribute::NoMerge);
    if (Which == Marker::Allocate)
      F->addRetAttr(Attribute::NoAlias);
  } else {
    F->setDoesNotAccessMemory();
    F->setWillReturn();
    if (Which != Marker::Column) // Its entry is in the table only once the checks before it have passed.
      F->setSpeculatable();
  }
  return Builder.CreateCall(F, Arguments);
}

CallInst *Fault::create(IRBuilderBase &Builder) const {
  const auto Detail = [&](Value *V) {
    return V ? Builder.CreateSExtOrTrunc(V, Builder.getInt64Ty()) : Builder.getInt64(0);
  };
  Value *Message = Text ? Builder.CreatePointerBitCastOrAddrSpaceCast(Text, Builder.getPtrTy())
                        : ConstantPointerNull::get(Builder.getPtrTy());
  return createMarker(
      Builder, Marker::Fault, Builder.getVoidTy(),
      {Builder.getInt32(static_cast<uint32_t>(Kind)), Message, Detail(First), Detail(Second), Builder.getInt32(Leaf)});
}

void Fault::createIf(Value *Condition, Instruction *At) const {
  if (const auto *Known = dyn_cast<ConstantInt>(Condition); Known && Known->isZero())
    return;
  Instruction *End = SplitBlockAndInsertIfThen(Condition, At->getIterator(), /*Unreachable=*/true,
                                               MDBuilder(At->getContext()).createUnlikelyBranchWeights());
  IRBuilder<> Builder(End);
  Builder.SetCurrentDebugLocation(At->getDebugLoc());
  create(Builder);
}

bool Fault::hasDetails() const {
  using namespace PatternMatch;
  return !match(First, m_Zero()) || !match(Second, m_Zero());
}

Fault Fault::of(const CallInst &Call) {
  assert(isMarker(&Call, Marker::Fault));
  return {.Kind = static_cast<abi::FaultKind>(constantArgument(&Call, 0)),
          .Text = Call.getArgOperand(1),
          .First = Call.getArgOperand(2),
          .Second = Call.getArgOperand(3),
          .Leaf = static_cast<uint32_t>(constantArgument(&Call, 4))};
}

StringRef constantText(const Value *V) {
  StringRef Text;
  return V->getType()->isPointerTy() && getConstantStringInfo(V, Text) ? Text : "";
}

Function *libraryFunction(const Module &M, StringRef Name) { return M.getFunction((LibraryPrefix + Name).str()); }

} // namespace ferry
