// OpenCL allows no recursion. So an entry takes in the code of its helpers, and keeps their frames in an array. A call
// becomes a jump, and a return a choice among the places after the calls.

#include "Target/SPIRV/Legalize.h"
#include "Target/SPIRV/Liveness.h"

#include "ferry/abi/kernel.hpp"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry::spirv {
namespace {

Function *helperCalledBy(const Instruction &I) {
  Function *Callee = isa<CallInst>(I) ? cast<CallInst>(I).getCalledFunction() : nullptr;
  return Callee && !Callee->isDeclaration() ? Callee : nullptr;
}

class CallStack {
public:
  explicit CallStack(Function &Entry) : Entry(Entry), Builder(Entry.getContext()) {}

  void build() {
    Stack = variable(Builder.getInt8Ty());
    Stack->setAlignment(widestAlignment());
    Top = variable(Builder.getInt64Ty());
    Caller = variable(Builder.getInt32Ty());
    IRBuilder<>(&*Entry.front().getFirstNonPHIOrDbgOrAlloca()).CreateStore(Builder.getInt64(0), Top);
    prepareCalls(Entry);
    for (size_t Next = 0; Next < Calls.size(); ++Next) // NOLINT(modernize-loop-convert): the list grows.
      replaceCall(*Calls[Next]);

    for (Instruction &I : make_early_inc_range(instructions(Entry)))
      if (const auto *Call = dyn_cast<IntrinsicInst>(&I); Call && Call->getIntrinsicID() == Intrinsic::stacksave) {
        Builder.SetInsertPoint(&I);
        I.replaceAllUsesWith(Builder.CreatePtrAdd(Stack, get(Top)));
        I.eraseFromParent();
      }
    // Each call has checked what the frames below it take. So only the last frame can go beyond the limit.
    Stack->setAllocatedType(ArrayType::get(Builder.getInt8Ty(), abi::opencl_recursion_bytes + (2 * LargestFrame)));
  }

private:
  /// The entry's own copy of a helper.
  struct Helper {
    BasicBlock *Start;
    SwitchInst *Return;
    SmallVector<AllocaInst *> Parameters;
    AllocaInst *Result;
  };

  AllocaInst *variable(Type *Held) { return IRBuilder<>(&Entry.front().front()).CreateAlloca(Held); }
  Value *get(AllocaInst *Variable) { return Builder.CreateLoad(Variable->getAllocatedType(), Variable); }

  /// Every frame is aligned for any local variable of the helpers.
  [[nodiscard]] Align widestAlignment() const {
    Align Widest(alignof(std::max_align_t));
    SmallSetVector<const Function *, 4> Reached(from_range, std::array{&Entry});
    for (size_t Next = 0; Next < Reached.size(); ++Next)
      for (const Instruction &I : instructions(*Reached[Next]))
        if (const Function *Callee = helperCalledBy(I))
          Reached.insert(Callee);
        else if (Next != 0 && isa<AllocaInst>(I))
          Widest = std::max(Widest, cast<AllocaInst>(I).getAlign());
    return Widest;
  }

  /// Ends a block at each call, and puts the values that must outlast one into local variables.
  void prepareCalls(Function &F) {
    LiveValues After;
    for (Instruction *I : to_vector(make_filter_range(make_pointer_range(instructions(F)), [](const Instruction *I) {
           return helperCalledBy(*I) != nullptr;
         }))) {
      Calls.push_back(cast<CallInst>(I));
      After[SplitBlock(I->getParent(), I->getNextNode())] = {};
    }
    findLiveValues(F, After);
    SetVector<Instruction *> Kept;
    for (const auto &[Block, Live] : After)
      Kept.insert_range(make_filter_range(Live, [&, Before = Block->getSinglePredecessor()](const Instruction *I) {
        return !isa<AllocaInst>(I) && I != Before->getTerminator()->getPrevNode();
      }));
    for (Instruction *I : Kept)
      DemoteRegToStack(*I);
  }

  /// Gives each local variable a place below the top of the stack, and returns the size of the frame.
  uint64_t placeLocals(Function &F) {
    uint64_t Size = 0;
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (isa<LifetimeIntrinsic>(I))
        I.eraseFromParent();
    for (Instruction *I : to_vector(make_pointer_range(instructions(F)))) {
      auto *Local = dyn_cast<AllocaInst>(I);
      if (!Local)
        continue;
      const std::optional<TypeSize> Bytes = Local->getAllocationSize(F.getDataLayout());
      if (!Bytes)
        refuse(*Local);
      Size = alignTo(Size + *Bytes, Local->getAlign());
      while (!Local->use_empty()) {
        Use &U = *Local->use_begin();
        auto *Phi = dyn_cast<PHINode>(U.getUser());
        Builder.SetInsertPoint(Phi ? Phi->getIncomingBlock(U)->getTerminator() : cast<Instruction>(U.getUser()));
        Value *Address = Builder.CreatePtrAdd(Stack, Builder.CreateSub(get(Top), Builder.getInt64(Size)));
        Phi ? Phi->setIncomingValueForBlock(Phi->getIncomingBlock(U), Address) : U.set(Address);
      }
      Local->eraseFromParent();
    }
    return alignTo(Size, Stack->getAlign());
  }

  Helper takeIn(Function &Original) {
    ValueToValueMapTy Unused;
    Function &Copy = *CloneFunction(&Original, Unused);
    Helper Made{.Result = Copy.getReturnType()->isVoidTy() ? nullptr : variable(Copy.getReturnType())};
    Builder.SetInsertPoint(Copy.front().getFirstNonPHIOrDbgOrAlloca());
    for (Argument &Parameter : Copy.args())
      Parameter.replaceAllUsesWith(get(Made.Parameters.emplace_back(variable(Parameter.getType()))));
    Value *Origin = get(Caller);

    BasicBlock *End = BasicBlock::Create(Copy.getContext(), "", &Copy);
    for (BasicBlock &Block : Copy)
      if (auto *Return = dyn_cast_or_null<ReturnInst>(Block.getTerminator())) {
        if (Made.Result)
          IRBuilder<>(Return).CreateStore(Return->getReturnValue(), Made.Result);
        ReplaceInstWithInst(Return, BranchInst::Create(End));
      }
    Made.Return = SwitchInst::Create(Origin, BasicBlock::Create(Copy.getContext(), "", &Copy), 1, End);
    IRBuilder<>(Made.Return->getDefaultDest()).CreateUnreachable();

    prepareCalls(Copy);
    const uint64_t Frame = placeLocals(Copy);
    LargestFrame = std::max(LargestFrame, Frame);
    Made.Start = &Copy.front();
    for (const auto &[Where, Change] : {std::pair(&Made.Start->front(), Frame), {Made.Return, -Frame}}) {
      Builder.SetInsertPoint(Where);
      Builder.CreateStore(Builder.CreateAdd(get(Top), Builder.getInt64(Change)), Top);
    }
    Entry.splice(Entry.end(), &Copy);
    Copy.eraseFromParent();
    return Made;
  }

  void replaceCall(CallInst &Call) {
    Function *Callee = helperCalledBy(Call);
    if (!Helpers.contains(Callee))
      Helpers.insert({Callee, takeIn(*Callee)});
    const Helper &Called = Helpers.at(Callee);
    BasicBlock *Before = Call.getParent();
    BasicBlock *After = SplitBlock(Before, Call.getIterator());
    Builder.SetInsertPoint(Before->getTerminator());
    for (const auto &[Given, Parameter] : zip(Call.args(), Called.Parameters))
      Builder.CreateStore(Given, Parameter);
    ConstantInt *Number = Builder.getInt32(Called.Return->getNumCases());
    Builder.CreateStore(Number, Caller);
    Before->getTerminator()->setSuccessor(0, Called.Start);
    Called.Return->addCase(Number, After);
    Builder.SetInsertPoint(&Call);
    if (Called.Result)
      Call.replaceAllUsesWith(get(Called.Result));
    Call.eraseFromParent();
  }

  Function &Entry;
  IRBuilder<> Builder;
  AllocaInst *Stack = nullptr;
  AllocaInst *Top = nullptr;    ///< How many of its bytes are in use.
  AllocaInst *Caller = nullptr; ///< The number of the call that has just been made, among those of its helper.
  uint64_t LargestFrame = 0;
  SmallVector<CallInst *> Calls;
  DenseMap<Function *, Helper> Helpers;
};

} // namespace

void unfoldRecursion(Function &Entry) {
  if (any_of(instructions(Entry), helperCalledBy))
    CallStack(Entry).build();
}

} // namespace ferry::spirv
