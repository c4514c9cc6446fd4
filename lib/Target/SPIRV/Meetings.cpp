#include "Target/SPIRV/Meetings.h"

#include "Memory/SharedMemory.h"
#include "Target/SPIRV/Builtins.h"
#include "Target/SPIRV/Liveness.h"
#include "Target/Target.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry::spirv {

static constexpr auto MeetingSymbols = std::to_array<StringLiteral>(
    {"ferry_meet_block", "ferry_meet_warp", "ferry_meet_shuffle", "ferry_meet_match", "ferry_meet_fault"});

CallInst *createMeeting(IRBuilderBase &Builder, Meeting Kind, ArrayRef<Value *> Arguments) {
  const SmallVector<Type *> Words(Arguments.size(), Builder.getInt32Ty());
  FunctionCallee Callee = Builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      MeetingSymbols[static_cast<size_t>(Kind)],
      FunctionType::get(Words.empty() ? Builder.getVoidTy() : Words.front(), Words, false));
  auto *Declared = cast<Function>(Callee.getCallee());
  Declared->setDoesNotThrow();
  Declared->setConvergent();
  if (Kind == Meeting::Fault)
    Declared->setDoesNotReturn();
  return Builder.CreateCall(Callee, Arguments);
}

std::optional<Meeting> meetingOf(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  const auto *Found = Call ? find(MeetingSymbols, Call->getCalledOperand()->getName()) : MeetingSymbols.end();
  return Found == MeetingSymbols.end() ? std::nullopt
                                       : std::optional(static_cast<Meeting>(Found - MeetingSymbols.begin()));
}

static bool areAll(ArrayRef<CallInst *> Meetings, Meeting Kind) {
  return all_of(Meetings, [&](const CallInst *Call) { return meetingOf(*Call) == Kind; });
}

static void createBarrier(IRBuilderBase &Builder) {
  Value *Scope = Builder.getInt32(WorkGroupScope);
  callBuiltin(Builder, "__spirv_ControlBarrier", Builder.getVoidTy(),
              {Scope, Scope, Builder.getInt32(semanticsOf(AtomicOrdering::AcquireRelease))});
}

namespace {

/// Builds the loop of Meetings.h. Its variables are local ones, which a later pass promotes.
///
/// A quick thread may post for the next turn while a slow one still reads. So the words have two copies that take
/// turns, and the flags have three: one to post in, one that may still be read, and one to clear.
class MeetingLoop {
public:
  MeetingLoop(Function &Entry, ArrayRef<CallInst *> Meetings)
      : Entry(Entry), Meetings(Meetings), Builder(Entry.getContext()),
        MostThreads(alignTo(Entry.getFnAttributeAsParsedInteger(ThreadsAttribute, 1024), WarpLanes)),
        Posts(!areAll(Meetings, Meeting::Barrier)),
        HasWords(any_of(Meetings, [](const CallInst *Call) { return !Call->arg_empty(); })) {}

  void build() {
    BasicBlock *Start = begin();
    Latch = block();
    for (BasicBlock &Block : Entry)
      if (Instruction *End = Block.getTerminator(); isa_and_nonnull<ReturnInst, UnreachableInst>(End)) {
        Builder.SetInsertPoint(End);
        post(HasEnded);
        ReplaceInstWithInst(End, BranchInst::Create(Latch));
      }
    for (CallInst *Call : Meetings)
      stopAt(*Call);
    findLiveValues(drop_begin(Entry), Resumptions);
    buildLatch(buildHeader(Start));
  }

private:
  static constexpr unsigned HasEnded = 0, AtBarrier = 1, InWarp = 2, HasFaulted = 4;
  static constexpr unsigned FlagCopies = 3, Turns = 2 * FlagCopies;

  BasicBlock *block() { return BasicBlock::Create(Entry.getContext(), "", &Entry); }
  AllocaInst *variable(Type *Held) { return IRBuilder<>(&Entry.front().front()).CreateAlloca(Held); }
  Value *get(AllocaInst *Variable) { return Builder.CreateLoad(Variable->getAllocatedType(), Variable); }
  void post(unsigned Flag) { Builder.CreateStore(Builder.getInt32(Flag), Posted); }

  Value *flags(unsigned TurnsAhead) {
    Value *Then = Builder.CreateAdd(get(Turn), Builder.getInt32(TurnsAhead));
    return Builder.CreateGEP(Builder.getInt32Ty(), Cells, Builder.CreateURem(Then, Builder.getInt32(FlagCopies)));
  }

  Value *wordOf(Value *OfThread) {
    Value *Copy = Builder.CreateMul(Builder.CreateAnd(get(Turn), 1), Builder.getInt32(MostThreads));
    return Builder.CreateGEP(Builder.getInt32Ty(), Cells,
                             Builder.CreateAdd(Builder.CreateAdd(Copy, OfThread), Builder.getInt32(FlagCopies)));
  }

  Value *readLane(Value *Lane) {
    return Builder.CreateLoad(Builder.getInt32Ty(), wordOf(Builder.CreateOr(FirstInWarp, Lane)));
  }

  void clearFlags(unsigned TurnsAhead) {
    Builder.CreateStore(Builder.getInt32(0), flags(TurnsAhead))->setAtomic(AtomicOrdering::Monotonic);
  }

  /// Leaves ahead of the loop what the first block does before any meeting. Returns the block with the rest.
  BasicBlock *begin() {
    BasicBlock &First = Entry.front();
    const auto Rest = find_if(First, [](const Instruction &I) { return meetingOf(I) || I.isTerminator(); });
    BasicBlock *Start = SplitBlock(&First, Rest);
    Builder.SetInsertPoint(First.getTerminator());
    const auto Fact = [&](detail::GridFact Which) {
      return Builder.CreateTrunc(spirvTarget().gridFact(Builder, nullptr, Which), Builder.getInt32Ty());
    };
    Thread = Fact(detail::GridFact::thread);
    FirstInWarp = Builder.CreateAnd(Thread, -WarpLanes);
    LanesInWarp = Builder.CreateBinaryIntrinsic(Intrinsic::umin, Builder.getInt32(WarpLanes),
                                                Builder.CreateSub(Fact(detail::GridFact::threads), FirstInWarp));
    for (AllocaInst **Variable : {&Turn, &Place, &Posted, &Word, &Waits})
      Builder.CreateStore(Builder.getInt32(0), *Variable = variable(Builder.getInt32Ty()));
    if (Posts) {
      Cells =
          createSharedMemory(*Entry.getParent(), sizeof(uint32_t) * (FlagCopies + (HasWords ? 2 * MostThreads : 0)));
      clearFlags(/*TurnsAhead=*/1);
      createBarrier(Builder);
    }
    return Start;
  }

  Value *readMatches(Value *Wanted) {
    AllocaInst *Found = variable(Builder.getInt32Ty());
    Builder.CreateStore(Builder.getInt32(0), Found);
    Instruction *After = &*Builder.GetInsertPoint();
    const auto [Inside, Lane] = SplitBlockAndInsertSimpleForLoop(LanesInWarp, After->getIterator());
    Builder.SetInsertPoint(Inside);
    Value *Bit = Builder.CreateZExt(Builder.CreateICmpEQ(readLane(Lane), Wanted), Builder.getInt32Ty());
    Builder.CreateStore(Builder.CreateOr(get(Found), Builder.CreateShl(Bit, Lane)), Found);
    Builder.SetInsertPoint(After);
    return get(Found);
  }

  /// Ends a block at the meeting. For now that still leads straight to the block which goes on from there.
  void stopAt(CallInst &Call) {
    const std::optional<Meeting> Kind = meetingOf(Call);
    BasicBlock *Before = Call.getParent();
    BasicBlock *After = SplitBlock(Before, Call.getIterator());
    Builder.SetInsertPoint(Before->getTerminator());
    if (Kind == Meeting::Fault) {
      post(HasFaulted);
      Before->getTerminator()->setSuccessor(0, Latch);
      return DeleteDeadBlock(After);
    }
    Resumptions[After] = {};
    Builder.CreateStore(Builder.getInt32(Resumptions.size()), Place);
    post(Kind == Meeting::Barrier ? AtBarrier : InWarp);
    if (!Call.arg_empty()) {
      Builder.CreateStore(Call.getArgOperand(0), Word);
      Builder.SetInsertPoint(&Call);
      Value *Second = Call.getArgOperand(1);
      Call.replaceAllUsesWith(Kind == Meeting::Match ? readMatches(Second)
                                                     : readLane(Builder.CreateAnd(Second, WarpLanes - 1)));
    }
    Call.eraseFromParent();
  }

  /// Sends each thread on from its last meeting. The meetings share the variables in which they keep values, so that
  /// a thread needs no more registers than its busiest meeting does.
  BasicBlock *buildHeader(BasicBlock *Start) {
    BasicBlock *Header = block();
    BasicBlock *Running = block();
    Entry.front().getTerminator()->setSuccessor(0, Header);
    Builder.SetInsertPoint(Header);
    Builder.CreateCondBr(Builder.CreateIsNotNull(get(Waits)), Latch, Running);
    Builder.SetInsertPoint(Running);
    SwitchInst *Choice = Builder.CreateSwitch(get(Place), Start);

    DenseMap<std::pair<Type *, unsigned>, LoadInst *> Slots;
    MapVector<Instruction *, SmallVector<std::pair<BasicBlock *, LoadInst *>>> Restored;
    for (const auto &[After, Kept] : Resumptions) {
      Instruction *Stop = After->getSinglePredecessor()->getTerminator();
      Stop->setSuccessor(0, Latch);
      BasicBlock *Resume = block();
      BranchInst::Create(After, Resume);
      Choice->addCase(Builder.getInt32(Choice->getNumCases() + 1), Resume);
      SmallDenseMap<Type *, unsigned> Taken;
      for (Instruction *I : Kept) {
        LoadInst *&Slot = Slots[{I->getType(), Taken[I->getType()]++}];
        if (!Slot) {
          Builder.SetInsertPoint(Choice);
          Slot = cast<LoadInst>(get(variable(I->getType())));
          Builder.CreateStore(PoisonValue::get(I->getType()), Slot->getPointerOperand());
        }
        IRBuilder<>(Stop).CreateStore(I, Slot->getPointerOperand());
        Restored[I].emplace_back(Resume, Slot);
      }
    }
    for (const auto &[I, Places] : Restored) {
      AllocaInst *Variable = DemoteRegToStack(*I);
      for (const auto &[Resume, Slot] : Places)
        IRBuilder<>(Resume->getTerminator()).CreateStore(Slot, Variable);
    }
    return Header;
  }

  /// Returns what all threads have posted.
  Value *exchange(Value *Own) {
    Builder.CreateStore(Builder.CreateURem(Builder.CreateAdd(get(Turn), Builder.getInt32(1)), Builder.getInt32(Turns)),
                        Turn);
    clearFlags(/*TurnsAhead=*/1);
    Builder.CreateAtomicRMW(AtomicRMWInst::Or, flags(0), Own, MaybeAlign(), AtomicOrdering::Monotonic);
    if (HasWords)
      Builder.CreateStore(get(Word), wordOf(Thread));
    createBarrier(Builder);
    return Builder.CreateLoad(Builder.getInt32Ty(), flags(0));
  }

  void buildLatch(BasicBlock *Header) {
    BasicBlock *End = block();
    ReturnInst::Create(Entry.getContext(), End);
    Builder.SetInsertPoint(Latch);
    Value *Own = get(Posted);
    if (!Posts) {
      createBarrier(Builder);
      Builder.CreateCondBr(Builder.CreateIsNull(Own), End, Header);
      return;
    }
    Value *All = exchange(Own);
    const auto Has = [&](Value *Flags, unsigned Some) {
      return Builder.CreateIsNotNull(Builder.CreateAnd(Flags, Some));
    };
    Value *Due = Builder.CreateSelect(Has(All, InWarp), Builder.getInt32(InWarp), Builder.getInt32(AtBarrier));
    Builder.CreateStore(Builder.CreateXor(Own, Due), Waits);
    Builder.CreateCondBr(Builder.CreateOr(Has(All, HasFaulted), Builder.CreateIsNull(All)), End, Header);
  }

  Function &Entry;
  ArrayRef<CallInst *> Meetings;
  IRBuilder<> Builder;
  const unsigned MostThreads;
  const bool Posts, HasWords;
  GlobalVariable *Cells = nullptr; ///< The flags, and then the words.
  Value *Thread = nullptr, *FirstInWarp = nullptr, *LanesInWarp = nullptr;
  AllocaInst *Turn = nullptr, *Posted = nullptr, *Word = nullptr, *Waits = nullptr;
  AllocaInst *Place = nullptr; ///< The number of the thread's last meeting, or 0 at the start.
  BasicBlock *Latch = nullptr;
  LiveValues Resumptions; ///< For the block that follows each meeting.
};

} // namespace

void lowerMeetings(Function &Entry) {
  removeUnreachableBlocks(Entry);
  SmallVector<CallInst *> Meetings;
  for (Instruction &I : instructions(Entry))
    if (meetingOf(I))
      Meetings.push_back(cast<CallInst>(&I));
  if (!areAll(Meetings, Meeting::Fault))
    return MeetingLoop(Entry, Meetings).build();
  for (CallInst *Fault : Meetings) {
    ReplaceInstWithInst(Fault->getParent()->getTerminator(), ReturnInst::Create(Entry.getContext()));
    Fault->eraseFromParent();
  }
}

} // namespace ferry::spirv
