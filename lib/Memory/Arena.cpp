#include "Memory/Arena.h"

#include "ferry/abi/kernel.hpp"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace ferry {

static bool changesOwner(const Access &Use, const Pointee &Target, const MemoryObject &Object) {
  if (!Use.Writes || !Object.Type || !Object.held(Target.View) || Target.PastEnd)
    return false;
  const abi::Member Changed =
      Object.is(MemoryObject::Kind::Host)
          ? abi::Member{.begin = Target.Anchor, .end = Target.Anchor + Use.constantSize().value_or(1)}
          : Target.memberIn(Object, Use.constantSize());
  return any_of(Object.held(Target.View)->atomsIn(Changed.begin, Changed.end), [](const Atom &Member) {
    const StringRef Name = Member.Type->Name;
    return Member.Type->isAddress() && (Name.contains("_Sp_counted_base") || Name.contains("__shared_weak_count"));
  });
}

static void checkOwners(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers, Findings &Found) {
  for (Instruction *I : Code.instructions()) {
    for (const Pointee &Target : isMarker(I, Marker::Uncounted) ? Pointers.targets(I->getOperand(0)) : PointsTo::Set())
      if (Pointers.object(Target.Object).isThreadsOwn())
        Found.report(Problem::Allocation, *I, {"make a new 'shared_ptr'"});
    for (const Access &Use : accessesOf(*I))
      for (const Pointee &Target : Pointers.targets(*Use.Pointer))
        if (const MemoryObject &Object = Pointers.object(Target.Object); changesOwner(Use, Target, Object))
          Found.report(Problem::ContainerChanged, *I, {Signature.spell(Object.Name)});
  }
}

void checkAllocations(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers, Findings &Found) {
  if (any_of(Code.functions(), [](const Function *F) { return hasMarker(*F, Marker::Uncounted); }))
    checkOwners(Signature, Code, Pointers, Found);
  for (Instruction *I : Code.instructions()) {
    if (isMarker(I, Marker::Allocate) && !Signature.Team.empty())
      Found.report(Problem::Allocation, *I, {"allocate memory in a team"});
    else if (isMarker(I, Marker::Allocate) && I->getFunction() == Code.Thread)
      Found.report(Problem::Allocation, *I, {"allocate memory that outlives an index"});
    for (const Pointee &Target : isMarker(I, Marker::Free) ? Pointers.targets(I->getOperand(0)) : PointsTo::Set())
      if (const MemoryObject &Object = Pointers.object(Target.Object);
          Object.Type || Object.is(MemoryObject::Kind::Unknown))
        Found.report(Problem::Allocation, *I, {"free '" + Signature.spell(Object.Name) + "', which is the host's"});
  }
}

// From the top, a token has a tag that no address has, the start in granules, and the offset plus `Middle`.
static constexpr unsigned ArenaTagShift = 61;
static constexpr unsigned ArenaOffsetBits = ArenaTagShift - ConstantLog2<abi::max_arena / abi::arena_granule>() - 1;
static constexpr unsigned ArenaStartShift = ArenaOffsetBits - ConstantLog2<abi::arena_granule>();

static Value *tokenOfBlock(Value *Start, IRBuilderBase &Builder) {
  constexpr uint64_t Middle = uint64_t{1} << (ArenaOffsetBits - 1);
  return Builder.CreateAdd(Builder.CreateShl(Start, ArenaStartShift),
                           Builder.getInt64((uint64_t{1} << ArenaTagShift) + Middle));
}

/// It is 0 for any other pointer.
static Value *startInToken(Value *Pointer, IRBuilderBase &Builder) {
  Value *Bits = Builder.CreateXor(addressAsNumber(Pointer, Builder), uint64_t{1} << ArenaTagShift);
  Value *Start = Builder.CreateAnd(Builder.CreateLShr(Bits, ArenaStartShift), -abi::arena_granule);
  return Builder.CreateSelect(Builder.CreateIsNull(Builder.CreateLShr(Bits, ArenaTagShift)), Start,
                              Builder.getInt64(0));
}

static Value *offsetInToken(unsigned /*Object*/, Value *Pointer, IRBuilderBase &Builder) {
  Value *Start = startInToken(Pointer, Builder);
  Value *Origin = Builder.CreateSelect(Builder.CreateIsNull(Start), Start, tokenOfBlock(Start, Builder));
  return Builder.CreateSub(addressAsNumber(Pointer, Builder), Origin);
}

ArenaPointers::ArenaPointers(const KernelCode &Code, PointsTo &Pointers, LaunchValues &Values)
    : Code(Code), Values(Values),
      Starts(
          {.AtOrigin = [this](unsigned, Value *Pointer, Function &) { return Allocations.lookup(Pointer).Start; },
           .Recover = [](unsigned, Value *Pointer, IRBuilderBase &Builder) { return startInToken(Pointer, Builder); }}),
      Sizes({.AtOrigin =
                 [](unsigned, Value *Pointer, Function &) {
                   return isMarker(Pointer, Marker::Allocate) ? cast<User>(Pointer)->getOperand(0) : nullptr;
                 },
             .Recover =
                 [this](unsigned, Value *Pointer, IRBuilderBase &Builder) {
                   return call("size_of_block", startInToken(Pointer, Builder), Builder);
                 }}),
      Bytes({.AtOrigin = [](unsigned, Value *Pointer, Function &F) -> Value * {
               return isMarker(Pointer, Marker::Allocate) ? ConstantInt::get(Type::getInt64Ty(F.getContext()), 0)
                                                          : nullptr;
             },
             .Step = Offsets::bytesAdded,
             .Recover = offsetInToken}) {
  for (Instruction *I : Code.instructions())
    if (isMarker(I, Marker::Allocate))
      Allocations[I] = {.Call = I};
    else if (isMarker(I, Marker::Free))
      Frees.push_back(I);
  if (Allocations.empty())
    return;

  const LoopInfo Loops{DominatorTree(*Code.Body)};
  for (Allocation &Block : make_second_range(Allocations)) {
    const Loop *Around = Block.Call->getFunction() == Code.Body ? Loops.getLoopFor(Block.Call->getParent()) : nullptr;
    Block.Loop = Around ? Around->getHeader() : nullptr;
    Block.PilesUp = Around && none_of(Frees, [&](const Instruction *Free) {
                      return Around->contains(Free) &&
                             any_of(Pointers.targets(Free->getOperand(0)),
                                    [&](const Pointee &P) { return Pointers.object(P.Object).Base == Block.Call; });
                    });
    IRBuilder<> Builder(Block.Call);
    Block.Start = cast<Instruction>(call("allocate_block", Block.Call->getOperand(0), Builder));
  }
}

static Value *roomOf(LaunchValues &Values, IRBuilderBase &Builder) {
  return Values.read({.kind = abi::ValueKind::arena_room}, Builder.getInt64Ty(),
                     *Builder.GetInsertBlock()->getParent());
}

static Value *arenaOf(LaunchValues &Values, IRBuilderBase &Builder) {
  Function &F = *Builder.GetInsertBlock()->getParent();
  Value *Room = roomOf(Values, Builder);
  const IRBuilderBase::InsertPointGuard Restore(Builder);
  Builder.SetInsertPoint(afterPrologue(F)); // So that they all become one.
  return createMarker(Builder, Marker::Arena, Builder.getPtrTy(), Room);
}

Value *ArenaPointers::call(StringRef Name, Value *Argument, IRBuilderBase &Builder) {
  return Builder.CreateCall(libraryFunction(Code.module(), Name),
                            {arenaOf(Values, Builder), roomOf(Values, Builder), Argument});
}

Placing ArenaPointers::locate(const Access &Use, Value *Size, IRBuilderBase &Builder) {
  Function &F = *Use.instruction().getFunction();
  Value *Offset = Bytes.from(0, *Use.Pointer, F);
  Value *Block = Builder.CreatePtrAdd(arenaOf(Values, Builder), Starts.from(0, *Use.Pointer, F));
  Use.instruction().setMetadata(LLVMContext::MD_tbaa, nullptr); // One piece of memory holds several types in turn.
  Use.limitAlignment(Align(abi::arena_granule));
  return {.IsInside = liesWithin(Offset, Size, Sizes.from(0, *Use.Pointer, F), Builder),
          .Address = Builder.CreatePtrAdd(Block, Offset)};
}

std::array<Value *, 2> ArenaPointers::asNumbers(Value *Left, Value *Right, IRBuilderBase &Builder) {
  Function &F = *Builder.GetInsertBlock()->getParent();
  Value *Apart = Builder.CreateSub(Starts.from(0, Left, F), Starts.from(0, Right, F)); // This mostly folds away.
  return {Builder.CreateAdd(Bytes.from(0, Left, F), Builder.CreateShl(Apart, ArenaStartShift)),
          Bytes.from(0, Right, F)};
}

/// The leaf's reads cover one block, and its writes all that may be alive at once.
void ArenaPointers::announce(const Allocation &Block, KernelArguments &Arguments) const {
  const auto Leaf = static_cast<uint32_t>(Arguments.Leaves.size());
  Arguments.Leaves.push_back({.element_size = 1, .is_arena = true});
  Arguments.Containers.push_back(nullptr);
  IRBuilder<> Builder(Block.Start);
  Value *Span = Builder.CreateAdd(Block.Call->getOperand(0), Builder.getInt64(2 * abi::arena_granule));
  Value *Before = Builder.getInt64(0);
  if (Block.PilesUp) {
    IRBuilder<> Counter(&Code.Body->front().front());
    Value *Rounds = Counter.CreateAlloca(Span->getType());
    Counter.SetInsertPoint(afterPrologue(*Code.Body));
    Counter.CreateStore(Before, Rounds);
    Counter.SetInsertPoint(Block.Loop->getFirstInsertionPt());
    Value *Earlier = Counter.CreateLoad(Span->getType(), Rounds);
    Counter.CreateStore(Counter.CreateAdd(Earlier, Counter.getInt64(1)), Rounds);
    Before = Builder.CreateMul(Earlier, Span);
  } else if (Block.Loop) { // The last round's block may live on, and the one before that have left a gap.
    Before = Builder.CreateMul(Span, Builder.getInt64(2));
  }
  for (const auto &[Kind, Offset] : {std::pair(abi::AccessKind::exempt_read, static_cast<Value *>(Builder.getInt64(0))),
                                     std::pair(abi::AccessKind::exempt_write, Before)})
    createMarker(
        Builder, Marker::Access, Builder.getVoidTy(),
        {Builder.getInt32(Leaf), Builder.getInt32(static_cast<uint32_t>(Kind)), Offset, Span, Builder.getTrue()});
}

void ArenaPointers::finish(KernelArguments &Arguments) {
  for (Instruction *I : Code.instructions())
    if (isMarker(I, Marker::Uncounted))
      I->eraseFromParent();
  for (Instruction *Free : Frees) {
    IRBuilder<> Builder(Free);
    if (!Allocations.empty())
      call("free_block", Starts.from(0, Free->getOperand(0), *Free->getFunction()), Builder);
    Free->eraseFromParent();
  }
  if (Allocations.empty())
    return;
  for (const Allocation &Block : make_second_range(Allocations)) {
    announce(Block, Arguments);
    IRBuilder<> Builder(Block.Call);
    Fault{.Kind = abi::FaultKind::arena, .First = Block.Call->getOperand(0), .Second = roomOf(Values, Builder)}
        .createIf(Builder.CreateIsNull(Block.Start), Block.Call);
    Builder.SetInsertPoint(Block.Call);
    Block.Call->replaceAllUsesWith(Builder.CreateIntToPtr(tokenOfBlock(Block.Start, Builder), Builder.getPtrTy()));
    Block.Call->eraseFromParent();
  }
  IRBuilder<> Builder(&*afterPrologue(*Code.Body));
  Builder.CreateCall(libraryFunction(Code.module(), "clear_arena"), arenaOf(Values, Builder));
}

} // namespace ferry
