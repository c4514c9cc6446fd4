#include "Schedule/CpuTeams.h"

#include "Schedule/Mapping.h"
#include "Schedule/Segments.h"

#include "ferry/abi/kernel.hpp"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <numeric>

using namespace llvm;

namespace ferry {
namespace {

/// A team's size is a constant, so the optimiser would unroll a loop over its members completely. That would save a
/// third of a tiled product's time on the CPU, but add half to the time that it takes to compile.
void forbidUnrolling(Instruction &Latch) {
  LLVMContext &Context = Latch.getContext();
  MDNode *Disable = MDNode::get(Context, MDString::get(Context, "llvm.loop.unroll.disable"));
  Latch.setMetadata(LLVMContext::MD_loop, makePostTransformationMetadata(Context, nullptr, {}, Disable));
}

class TeamLoops {
public:
  explicit TeamLoops(const Instance &In)
      : Body(In.body()), Sizes(In.Plan.team), Cut(cutIntoSegments(In)), Builder(Body.getEntryBlock().getTerminator()) {}

  void build() {
    const auto Originals = to_vector(make_pointer_range(drop_begin(Body)));
    placeVariables();
    NextSegment = Builder.CreateAlloca(Builder.getInt32Ty());
    for (const auto &[Dimension, Size] : enumerate(Sizes)) {
      Value *Index = Instance::read(Builder, ContextField::FirstIndex, Dimension);
      // The first member's index is a multiple of the size. The mask says so, and lets the optimiser fold
      // `index % size` to the member's rank.
      First.push_back(isPowerOf2_32(Size) ? Builder.CreateAnd(Index, -uint64_t{Size}) : Index);
    }

    for (size_t Segment = 0; Segment <= Cut.Starts.size(); ++Segment)
      Heads.push_back(newBlock());
    Body.getEntryBlock().getTerminator()->setSuccessor(0, Heads.front());
    for (size_t Segment = 0; Segment < Cut.Starts.size(); ++Segment)
      buildSegment(Segment);
    Builder.SetInsertPoint(Heads.back());
    for (const auto &[Dimension, Index] : enumerate(First))
      setIndex(Dimension, Index);
    Builder.CreateRetVoid();
    DeleteDeadBlocks(Originals);
  }

private:
  /// A variable becomes an array with an element for each member, in memory that `abi::CpuTask::frames` provides.
  struct Array {
    uint64_t Offset, Stride;
  };

  BasicBlock *newBlock() { return BasicBlock::Create(Body.getContext(), "", &Body); }

  void setIndex(unsigned Dimension, Value *Index) {
    Builder.CreateStore(Index, Instance::fieldAddress(Builder, Body.getArg(0), ContextField::FirstIndex, Dimension));
  }

  void placeVariables() {
    if (Cut.Starts.size() == 1)
      return;
    const uint64_t Members = std::reduce(Sizes.begin(), Sizes.end(), uint64_t{1}, std::multiplies());
    uint64_t Bytes = 0;
    Align Strictest(abi::frame_alignment);
    for (Instruction &I : Body.getEntryBlock())
      if (const auto *Variable = dyn_cast<AllocaInst>(&I); Variable && !Cut.Uniform.contains(Variable)) {
        const uint64_t Size = Variable->getAllocationSize(Body.getDataLayout()).value_or(TypeSize::getZero());
        Strictest = std::max(Strictest, Variable->getAlign());
        Arrays[Variable] = {.Offset = alignTo(Bytes, Strictest), .Stride = alignTo(Size, Variable->getAlign())};
        Bytes = Arrays[Variable].Offset + (Members * Arrays[Variable].Stride);
      }
    if (Arrays.empty())
      return;
    CallInst *Memory =
        Builder.CreateCall(FunctionType::get(Builder.getPtrTy(), Builder.getInt64Ty(), false),
                           Instance::readTask(Builder, offsetof(abi::CpuTask, frames), Builder.getPtrTy()),
                           Builder.getInt64(alignTo(Bytes, Strictest) + Strictest.value()));
    Memory->addRetAttr(Attribute::NoAlias);
    Frames = Builder.CreateIntrinsic(
        Intrinsic::ptrmask, {Builder.getPtrTy(), Builder.getInt64Ty()},
        {Builder.CreatePtrAdd(Memory, Builder.getInt64(Strictest.value() - 1)), Builder.getInt64(-Strictest.value())});
  }

  /// Wraps `Work` in a loop for each dimension, and returns the member's rank.
  Value *loopAround(Instruction &Work) {
    Value *Rank = Builder.getInt64(0);
    for (const auto &[Dimension, Size] : enumerate(Sizes)) {
      Value *Member = wrapInLoop(Work, Builder.getInt64(0), Builder.getInt64(Size), Builder.getInt64(1));
      forbidUnrolling(*cast<PHINode>(Member)->getIncomingBlock(1)->getTerminator());
      Builder.SetInsertPoint(&Work);
      if (isPowerOf2_32(Size))
        Member = Builder.CreateAnd(Member, Size - 1);
      setIndex(Dimension, Builder.CreateNSWAdd(First[Dimension], Member));
      Rank = Builder.CreateNSWAdd(Builder.CreateNSWMul(Rank, Builder.getInt64(Size)), Member);
    }
    return Rank;
  }

  /// Gives the current member its variables. Each member starts from what the uniform ones held before the segment.
  void bindVariables(ArrayRef<BasicBlock *> Blocks, BasicBlock &Head, Value *Rank, ValueToValueMapTy &Map) {
    for (BasicBlock *Block : Blocks)
      for (Instruction &I : *Block)
        for (Value *Operand : I.operands()) {
          auto *Variable = dyn_cast<AllocaInst>(Operand);
          if (!Variable || !Map.insert({Variable, Variable}).second)
            continue;
          if (Cut.Uniform.contains(Variable))
            Builder.CreateStore(IRBuilder<>(&Head.front()).CreateLoad(Variable->getAllocatedType(), Variable),
                                Variable);
          else if (const auto Place = Arrays.find(Variable); Place != Arrays.end())
            Map[Variable] = Builder.CreateInBoundsGEP(
                ArrayType::get(Builder.getInt8Ty(), Place->second.Stride),
                Builder.CreateInBoundsPtrAdd(Frames, Builder.getInt64(Place->second.Offset)), Rank);
        }
  }

  void buildSegment(size_t Segment) {
    const SmallVector<BasicBlock *> Blocks = Cut.blocksFrom(Cut.Starts[Segment]);
    BasicBlock *Impossible = newBlock();
    new UnreachableInst(Body.getContext(), Impossible);
    Builder.SetInsertPoint(Heads[Segment]);
    Instruction *Work = Builder.CreateIntrinsic(Intrinsic::donothing, {});
    SwitchInst *Onward = Builder.CreateSwitch(Builder.CreateLoad(Builder.getInt32Ty(), NextSegment), Impossible);

    ValueToValueMapTy Map;
    bindVariables(Blocks, *Heads[Segment], loopAround(*Work), Map);
    BasicBlock *Before = Work->getParent();
    BasicBlock *NextMember = SplitBlock(Before, Work->getIterator());
    Work->eraseFromParent();

    // All members come to the same barrier, so the one that the last member came to says which segment is next.
    DenseMap<size_t, BasicBlock *> Exits;
    const auto ExitTo = [&](size_t Target) {
      BasicBlock *&Exit = Exits[Target];
      if (!Exit) {
        Builder.SetInsertPoint(Exit = newBlock());
        Builder.CreateStore(Builder.getInt32(Target), NextSegment);
        Builder.CreateBr(NextMember);
        Onward->addCase(Builder.getInt32(Target), Heads[Target]);
      }
      return Exit;
    };
    SmallVector<BasicBlock *> Copies;
    for (BasicBlock *Block : Blocks) {
      BasicBlock *Copy = Copies.emplace_back(CloneBasicBlock(Block, Map, "", &Body));
      Map[Block] = Copy;
      if (isa<ReturnInst>(Copy->back()))
        ReplaceInstWithInst(&Copy->back(), BranchInst::Create(ExitTo(Cut.Starts.size())));
      else if (const auto *Start = find(Cut.Starts, Block->getSingleSuccessor()); Start != Cut.Starts.end())
        Copy->back().setSuccessor(0, ExitTo(Start - Cut.Starts.begin()));
    }
    for (BasicBlock *Copy : Copies)
      for (PHINode &Phi : Copy->phis())
        Phi.removeIncomingValueIf([&](unsigned Number) { return !Map.count(Phi.getIncomingBlock(Number)); },
                                  /*DeletePHIIfEmpty=*/false);
    remapInstructionsInBlocks(Copies, Map);
    Before->getTerminator()->setSuccessor(0, Copies.front());
  }

  Function &Body;
  ArrayRef<uint32_t> Sizes;
  Segments Cut;
  IRBuilder<> Builder;
  DenseMap<const AllocaInst *, Array> Arrays;
  Value *Frames = nullptr;
  Value *NextSegment = nullptr;
  SmallVector<Value *> First;      ///< The first member's indices.
  SmallVector<BasicBlock *> Heads; ///< The start of each segment's loops, and then the block that returns.
};

} // namespace

void loopOverMembers(const Instance &In) {
  assert(!In.Plan.team.empty() && !In.usesGrid() && "only a task runs a whole team");
  TeamLoops(In).build();
}

} // namespace ferry
