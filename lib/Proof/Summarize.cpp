#include "Proof/Summarize.h"

#include "Kernel/Announcement.h"
#include "Kernel/Checks.h"
#include "Kernel/Markers.h"
#include "Proof/Conditions.h"
#include "Proof/Expressions.h"

using namespace llvm;

namespace ferry {
namespace {

using StepKind = abi::Step::Kind;

class Summarizer {
public:
  Summarizer(const Kernel &K, const SourceFiles &Files, bool FollowsOccasionalChanges, KernelSummary &Result)
      : K(K), Files(Files), Flow(*K.Code.Body), Summary(Result.Record),
        Nodes(K.Arguments, Flow, FollowsOccasionalChanges, Result), When(*K.Code.Body, Flow, Nodes) {}

  SummarySources run() {
    // Accesses outside the body are listed with no place. Those of a recursive function may fall anywhere. Those of the
    // thread store the results of reductions, which one thread does after all indices.
    for (Instruction *I : K.Code.instructions())
      if (I->getFunction() != K.Code.Body && isMarker(I, Marker::Access))
        addUndescribed(*cast<CallInst>(I));

    // A long kernel's tree is deep, so the walk keeps its own stack.
    SmallVector<std::pair<const DomTreeNode *, unsigned>> Pending = {{Flow.Dominators.getRootNode(), 0}};
    while (!Pending.empty()) {
      const auto [Node, ParentDepth] = Pending.pop_back_val();
      if (Flow.isDoomed(Node->getBlock()) && Node->getIDom())
        continue;
      leaveTo(ParentDepth);
      visit(*Node->getBlock());
      for (const DomTreeNode *Child : Node->children())
        Pending.emplace_back(Child, Depth);
    }
    Summary.has_other_faults = any_of(K.Code.functions(), [&](Function *F) {
      return any_of(*F, [&](BasicBlock &Block) { return faultsUnchecked(Block); });
    });
    Nodes.listInto(Sources.Nodes, Sources.Opaques);
    return std::move(Sources);
  }

private:
  /// The depths of the conditions and loops that alone decide whether a block runs. Nothing if something else has a
  /// say.
  using Path = std::optional<std::vector<uint32_t>>;

  bool faultsUnchecked(BasicBlock &Block) const {
    if (none_of(Block, isFaultReport))
      return false;
    return Block.isEntryBlock() ||
           any_of(predecessors(&Block), [&](BasicBlock *From) { return !CheckedEdges.contains({From, &Block}); });
  }

  void enter(StepKind Kind, uint32_t Item, Path &Through) {
    Summary.steps.push_back({.kind = Kind, .item = Item});
    if (Through)
      Through->push_back(Depth);
    ++Depth;
  }

  void leaveTo(unsigned Outer) {
    for (; Depth > Outer; --Depth)
      Summary.steps.push_back({.kind = StepKind::leave});
  }

  void addTests(NodeId Condition, bool Truth, const Loop &L, abi::Loop &Record) {
    const abi::Node Node = Summary.nodes[Condition];
    if (Node.op == abi::Op::bit_xor && Summary.nodes[Node.b].op == abi::Op::constant) {
      addTests(Node.a, Truth == (Summary.nodes[Node.b].number == 0), L, Record);
    } else if (Node.op == (Truth ? abi::Op::bit_and : abi::Op::bit_or)) {
      addTests(Node.a, Truth, L, Record);
      addTests(Node.b, Truth, L, Record);
    } else if (Nodes.variesUnpredictably(Condition, L)) {
      Sources.RoundTests[Record.counter].push_back(Truth ? Condition : Nodes.negation(Condition));
      Record.has_other_exits = true;
      if (const auto Halves = Truth ? Nodes.splitMinimum(Condition) : std::nullopt)
        for (const NodeId Half : *Halves)
          addTests(Half, Truth, L, Record);
    } else {
      Record.tests.push_back(Truth ? Condition : Nodes.negation(Condition));
      Sources.RoundTests[Record.counter].push_back(Record.tests.back());
    }
  }

  void addUnknownExit(abi::Loop &Record) {
    Record.has_other_exits = true;
    Sources.RoundTests[Record.counter].push_back(Nodes.anything());
  }

  abi::Loop describe(const Loop &L) {
    abi::Loop Record{.counter = Nodes.counterOf(L)};
    for (const BasicBlock *Block : L.blocks()) {
      if (!Flow.isExiting(Block, L))
        continue;
      const auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
      if (Branch && L.getLoopLatch() && Flow.Loops.getLoopFor(Block) == &L &&
          Flow.Dominators.dominates(Block, L.getLoopLatch()))
        addTests(Nodes.of(Branch->getCondition()), L.contains(Branch->getSuccessor(0)), L, Record);
      else
        addUnknownExit(Record);
    }
    if (Record.has_other_exits || Nodes.opaqueSource(Record.tests.empty() ? Record.counter : Record.tests.front()))
      OpenLoops.push_back(&L);
    return Record;
  }

  /// The earlier block of the same loop that runs exactly when this one does, or null.
  [[nodiscard]] const BasicBlock *blockRunWith(const BasicBlock &Block) const {
    const Loop *L = Flow.Loops.getLoopFor(&Block);
    for (const DomTreeNode *Above = Flow.Dominators[&Block]->getIDom(); Above; Above = Above->getIDom()) {
      const BasicBlock *Earlier = Above->getBlock();
      if (Flow.Loops.getLoopFor(Earlier) == L)
        return Flow.PostDominators.dominates(&Block, Earlier) ? Earlier : nullptr;
    }
    return nullptr;
  }

  void visit(BasicBlock &Block) {
    const Loop *L = Flow.Loops.isLoopHeader(&Block) ? Flow.Loops.getLoopFor(&Block) : nullptr;
    const BasicBlock *From = L ? L->getLoopPredecessor() : Block.getSinglePredecessor();
    Path Through = Block.isEntryBlock() ? Path(std::in_place) : Paths.lookup(From);
    if (const std::optional<NodeId> Condition = From ? When.ofEdge(*From, Block) : When.ofJoin(Block))
      enter(StepKind::condition, *Condition, Through);
    else if (From && !From->getSingleSuccessor())
      Through.reset();
    if (L) {
      Summary.loops.push_back(describe(*L));
      enter(StepKind::loop, Summary.loops.size() - 1, Through);
    } else if (const BasicBlock *Earlier = blockRunWith(Block)) {
      Through = Paths.lookup(Earlier);
    }
    Paths[&Block] = Through;

    for (Instruction &I : Block)
      if (isMarker(&I, Marker::Access))
        addAccess(cast<CallInst>(I), Through);
    for (BasicBlock *Next : successors(&Block))
      if (CallInst *Report = reportIn(*Next))
        addCheck(Block, *Report, Through);
  }

  void addCheck(BasicBlock &Block, CallInst &Report, const Path &Through) {
    const std::optional<NodeId> Fails = When.ofEdge(Block, *Report.getParent());
    if (!Fails || !isa<BranchInst>(Block.getTerminator()))
      return;
    const auto Detail = [&](unsigned Position) {
      Value *V = Report.getArgOperand(Position);
      const auto *Phi = dyn_cast<PHINode>(V);
      return Nodes.of(Phi && Phi->getParent() == Report.getParent() ? Phi->getIncomingValueForBlock(&Block) : V);
    };
    const auto Number = static_cast<uint32_t>(constantArgument(&Report, 0));
    // A launch that is certain to fault is not run at all. That must not lose what it would print before an assertion.
    const bool MayComeEarly = K.Formats.Texts.empty() || isBoundsFault(K.Faults[Number].kind);
    Summary.checks.push_back({.fails = *Fails,
                              .fault = Number,
                              .first = Detail(1),
                              .second = Detail(2),
                              .is_certain = Through && MayComeEarly,
                              .reached_through = Through.value_or(std::vector<uint32_t>())});
    Summary.steps.push_back({.kind = StepKind::check, .item = static_cast<uint32_t>(Summary.checks.size() - 1)});
    CheckedEdges.insert({&Block, Report.getParent()});
    Sources.Checks.push_back({.I = Block.getTerminator(), .DependsOnData = Nodes.opaqueSource(*Fails) != nullptr});
  }

  void record(CallInst &Marker, abi::AccessKind Kind, NodeId Offset, NodeId Size, bool DependsOnData) {
    const CallChain Chain = Files.chainOf(Marker);
    const SourceFrame *Frame = userFrame(Chain);
    Summary.accesses.push_back({.kind = Kind,
                                .leaf = static_cast<uint32_t>(constantArgument(&Marker, 0)),
                                .offset = Offset,
                                .size = Size,
                                .location = Frame ? Frame->File + ":" + std::to_string(Frame->Line) : "",
                                .operation = Announcement{&Marker}.operation()});
    if (abi::Access &Last = Summary.accesses.back(); abi::is_exempt(Kind) && K.Signature.isFerrys() &&
                                                     Marker.getFunction() == K.Code.Body &&
                                                     (!Frame || Frame->InLibrary)) {
      Last.kind = writes(Kind) ? abi::AccessKind::write : abi::AccessKind::read;
      Last.operation = abi::first_own_operation + Last.leaf;
    }
    Summary.steps.push_back({.kind = StepKind::access, .item = static_cast<uint32_t>(Summary.accesses.size() - 1)});
    Sources.Accesses.push_back(
        {.I = &Marker, .DependsOnData = DependsOnData, .IsInOpenLoop = any_of(OpenLoops, [&](const Loop *L) {
                                                         return Nodes.variesIn(Offset, *L);
                                                       })});
  }

  static abi::AccessKind kindOf(CallInst &Marker) { return Announcement{&Marker}.kind(); }

  void addUndescribed(CallInst &Marker) {
    const abi::AccessKind Kind =
        Marker.getFunction() == K.Code.Thread && K.Arguments.Leaves[constantArgument(&Marker, 0)].written
            ? abi::AccessKind::claim
            : kindOf(Marker);
    if (Undescribed.insert({constantArgument(&Marker, 0), static_cast<unsigned>(Kind)}).second)
      record(Marker, Kind, Nodes.anything(), Nodes.constant(1, 64), /*DependsOnData=*/true);
  }

  void addAccess(CallInst &Marker, Path Through) {
    const unsigned Outer = Depth;
    Value *Hit = Marker.getArgOperand(4);
    const bool AlwaysHits = isa<Constant>(Hit) && !cast<Constant>(Hit)->isNullValue();
    const NodeId Offset = Nodes.whereInside(Nodes.of(Marker.getArgOperand(2)));
    const NodeId Size = Nodes.of(Marker.getArgOperand(3));
    // A read of what the index has just written adds no race, and needs nothing from the host.
    const BasicBlock *&Writer = Writers[{constantArgument(&Marker, 0), Offset, Size}];
    const bool IsOwn = Writer && Flow.Dominators.dominates(Writer, Marker.getParent());
    if (IsOwn && kindOf(Marker) == abi::AccessKind::read)
      return;
    if (!IsOwn && AlwaysHits && kindOf(Marker) == abi::AccessKind::write)
      Writer = Marker.getParent();
    if (!AlwaysHits)
      enter(StepKind::condition, Nodes.of(Hit), Through);
    record(Marker, kindOf(Marker), Offset, Size, Nodes.opaqueSource(Offset) != nullptr);
    if (Through && (writes(kindOf(Marker)) || K.Signature.isVouched())) {
      Summary.accesses.back().is_certain = true;
      Summary.accesses.back().reached_through = std::move(*Through);
    }
    leaveTo(Outer);
  }

  const Kernel &K;
  const SourceFiles &Files;
  const ControlFlow Flow;
  abi::Summary &Summary;
  Expressions Nodes;
  Conditions When;
  SummarySources Sources;
  unsigned Depth = 0;
  std::vector<const Loop *> OpenLoops;
  DenseMap<const BasicBlock *, Path> Paths;
  DenseSet<std::pair<const BasicBlock *, const BasicBlock *>> CheckedEdges;
  DenseSet<std::pair<uint64_t, unsigned>> Undescribed;
  DenseMap<std::tuple<uint64_t, NodeId, NodeId>, const BasicBlock *> Writers; ///< By leaf, offset and size.
};

} // namespace

std::pair<KernelSummary, SummarySources> summarize(const Kernel &K, const SourceFiles &Files,
                                                   bool FollowsOccasionalChanges) {
  assert(!hasMarker(*K.Code.Body, Marker::Fault) && "the kernel's faults are not numbered");
  KernelSummary Result;
  SummarySources Sources = Summarizer(K, Files, FollowsOccasionalChanges, Result).run();
  return {std::move(Result), std::move(Sources)};
}

} // namespace ferry
