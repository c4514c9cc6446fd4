#include "Writes/Inspector.h"

#include "Memory/Offsets.h"
#include "Writes/Values.h"
#include "prover/operands.hpp"

#include "ferry/abi/kernel.hpp"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {
namespace {

Value *readValue(unsigned Number, Type *Held, IRBuilderBase &Builder) {
  return createMarker(Builder, Marker::Value, Held, Builder.getInt32(Number));
}

/// Adds a `return` for the launches in which the kernel is not to do its own work. Returns the step, with the builder
/// placed before that `return`.
Value *leaveIfInspecting(Kernel &K, Instruction &Before, IRBuilderBase &Builder) {
  Builder.SetInsertPoint(&Before);
  Value *Step =
      readValue(K.Arguments.addValue({.kind = abi::ValueKind::inspection_step}), Builder.getInt64Ty(), Builder);
  if (DISubprogram *Source = Before.getFunction()->getSubprogram())
    Builder.SetCurrentDebugLocation(DILocation::get(Builder.getContext(), 0, 0, Source));
  const DebugLoc Nowhere = Builder.getCurrentDebugLocation();
  BasicBlock *Head = Before.getParent();
  Value *IsPlain = Builder.CreateIsNull(Step);
  BasicBlock *Work = SplitBlock(Head, Before.getIterator());
  const auto NewBlock = [&] { return BasicBlock::Create(Builder.getContext(), "", Head->getParent(), Work); };
  BasicBlock *Asking = NewBlock();
  BasicBlock *Judging = NewBlock();
  BasicBlock *Leaving = NewBlock();
  ReplaceInstWithInst(Head->getTerminator(), BranchInst::Create(Work, Asking, IsPlain));
  Builder.SetInsertPoint(Asking);
  Builder.CreateCondBr(Builder.CreateICmpEQ(Step, Builder.getInt64(abi::runs_if_cleared)), Judging, Leaving);
  Builder.SetInsertPoint(Judging);
  Value *Table = readValue(K.Arguments.addValue({.kind = abi::ValueKind::inspection}), Builder.getPtrTy(), Builder);
  Builder.CreateCondBr(Builder.CreateCall(libraryFunction(K.Code.module(), "is_cleared"),
                                          {Table, Builder.getInt64(K.Arguments.Leaves.size())}),
                       Work, Leaving);
  Builder.SetInsertPoint(ReturnInst::Create(Builder.getContext(), Leaving));
  Builder.SetCurrentDebugLocation(Nowhere);
  return Step;
}

/// The inspector goes through more accesses than the kernel makes, where it cannot compute a condition. So nothing that
/// it computes may trap, or be undefined.
class InspectorWriter {
public:
  InspectorWriter(Kernel &K, const SummarySources &Sources, Inspection &Plan)
      : K(K), Summary(K.Summary.Record), Sources(Sources), Plan(Plan), Builder(K.Code.Body->getContext()) {}

  void run() {
    Step = leaveIfInspecting(K, *afterPrologue(*K.Code.Body), Builder);
    Table = readValue(K.Arguments.addValue({.kind = abi::ValueKind::inspection}), Builder.getPtrTy(), Builder);
    Place = placeInSerialOrder(K, Builder);
    IsRough = Builder.CreateIsNull(Builder.CreateAnd(Step, abi::inspects_exactly));
    note(Plan.forAddresses(), abi::Scrutiny::always);
    writeSteps(0);
  }

private:
  using StepKind = abi::Step::Kind;
  using Op = abi::Op;

  void note(const Needs &Used, abi::Scrutiny When) {
    const auto Raise = [&](abi::Scrutiny &Known) { Known = std::max(Known, When); };
    for (const uint32_t Leaf : Used.Leaves)
      Raise(K.Arguments.Leaves[Leaf].inspector_reads);
    for (const uint32_t Number : Used.Values)
      Raise(K.Arguments.Values[Number].Record.inspector_reads);
  }

  /// Returns the step after the scope that opens at `First`, and whether the scope has anything to inspect.
  [[nodiscard]] std::pair<size_t, bool> survey(size_t First) const {
    bool Matters = false;
    size_t Next = First + 1;
    for (unsigned Depth = 1; Depth > 0 && Next < Summary.steps.size(); ++Next) {
      const auto [Kind, Item] = Summary.steps[Next];
      Depth += Kind == StepKind::condition || Kind == StepKind::loop;
      Depth -= Kind == StepKind::leave;
      Matters |= Kind == StepKind::access && Plan.covers()[Item];
    }
    return {Next, Matters};
  }

  void writeSteps(size_t Next) {
    while (Next < Summary.steps.size() && Summary.steps[Next].kind != StepKind::leave) {
      const auto [Kind, Item] = Summary.steps[Next];
      if (Kind == StepKind::access || Kind == StepKind::check) {
        Kind == StepKind::access ? writeAccess(Item) : writeCheck(Summary.checks[Item]);
        ++Next;
        continue;
      }
      const auto [After, Matters] = survey(Next);
      if (Matters) {
        Instruction *Onward = &*Builder.GetInsertPoint();
        Kind == StepKind::loop ? writeLoop(Summary.loops[Item].counter, Next + 1) : writeCondition(Item, Next + 1);
        goTo(*Onward);
      }
      Next = After;
    }
  }

  void goTo(Instruction &Before) { Builder.SetInsertPoint(Before.getParent(), Before.getIterator()); }
  Instruction &onlyIf(Value *Condition, bool Unreachable = false) {
    Instruction *Onward = &*Builder.GetInsertPoint();
    goTo(*SplitBlockAndInsertIfThen(Condition, Onward->getIterator(), Unreachable));
    return *Onward;
  }

  /// Writes what a scope holds. What is computed there is not at hand afterwards.
  void inScope(bool IsExact, function_ref<void()> Write) {
    const size_t NodesBefore = Nodes.size();
    const size_t CopiesBefore = Copies.size();
    ExactScopes.push_back(IsExact);
    Write();
    ExactScopes.pop_back();
    while (Nodes.size() > NodesBefore)
      Nodes.pop_back();
    while (Copies.size() > CopiesBefore)
      Copies.pop_back();
  }

  void writeCondition(uint32_t Condition, size_t First) {
    int EffortLeft = 200; // Conditions share their parts, so the work could grow exponentially.
    onlyIf(mayBe(Condition, true, EffortLeft));
    inScope(isAtHand(Condition) && needsNoMore(Condition), [&] { writeSteps(First); });
  }

  void writeLoop(uint32_t Counter, size_t First) {
    if (!Plan.forAddresses().Counters.contains(Counter) ||
        !all_of(Plan.testsOf(Counter), [&](uint32_t Test) { return isAtHand(Test, Counter); }))
      return inScope(false, [&] { writeSteps(First); });
    Instruction &Onward = *Builder.GetInsertPoint();
    BasicBlock *Before = Onward.getParent();
    BasicBlock *Header = SplitBlock(Before, Onward.getIterator());
    BasicBlock *After = SplitBlock(Header, Onward.getIterator());
    Instruction &End = *Header->getTerminator();
    goTo(End);
    PHINode *Round = Builder.CreatePHI(Builder.getInt64Ty(), 2);
    Round->addIncoming(Builder.getInt64(0), Before);
    inScope(Plan.testsOf(Counter).size() == Sources.RoundTests.lookup(Counter).size(), [&] {
      Nodes[Counter] = Round;
      writeSteps(First);
      Value *GoesRound =
          Builder.CreateAnd(map_to_vector(Plan.testsOf(Counter), [&](uint32_t Test) { return compute(Test); }));
      Round->addIncoming(Builder.CreateAdd(Round, Builder.getInt64(1)), End.getParent());
      Builder.CreateCondBr(GoesRound, Header, After);
      End.eraseFromParent();
    });
  }

  /// An index that is sure to fault goes no further. That also ends a loop whose test would never fail.
  void writeCheck(const abi::Check &Check) {
    if (!Check.is_certain || !isAtHand(Check.fails) || !needsNoMore(Check.fails) ||
        Plan.needsOf(Check.fails).Counters.empty() ||
        !all_of(Check.reached_through, [&](uint32_t Depth) { return ExactScopes[Depth]; }))
      return;
    note(Plan.needsOf(Check.fails), abi::Scrutiny::always);
    Instruction &Onward = onlyIf(compute(Check.fails), /*Unreachable=*/true);
    ReplaceInstWithInst(&*Builder.GetInsertPoint(), ReturnInst::Create(Builder.getContext()));
    goTo(Onward);
  }

  void writeAccess(uint32_t Number) {
    abi::Access &Access = Summary.accesses[Number];
    Access.is_inspected = Plan.covers()[Number] && isAtHand(Access.offset) && isAtHand(Access.size);
    if (Access.is_inspected)
      call("inspect_access", {Table, Builder.getInt64(Access.leaf), compute(Access.offset), compute(Access.size),
                              Builder.getInt64(writes(Access.kind)), Step, Place});
  }

  Value *call(StringRef Name, ArrayRef<Value *> Arguments) {
    return Builder.CreateCall(libraryFunction(K.Code.module(), Name), Arguments);
  }

  bool isAtHand(uint32_t Node, uint32_t NextCounter = abi::none) {
    const Needs &Own = Plan.needsOf(Node);
    return Own.IsPossible &&
           all_of(Own.Counters, [&](uint32_t Counter) { return Counter == NextCounter || Nodes.contains(Counter); });
  }

  /// Whether a node depends on no other arrays than the addresses do, and on no values but integers.
  bool needsNoMore(uint32_t Node) {
    const Needs &Own = Plan.needsOf(Node);
    return std::ranges::includes(Plan.forAddresses().Leaves, Own.Leaves) &&
           all_of(Own.Values, [&](uint32_t Number) { return is_contained(K.Summary.Inputs, Number); });
  }

  /// Returns a condition that holds whenever the node has that truth.
  Value *mayBe(uint32_t Condition, bool Truth, int &EffortLeft) {
    const abi::Node Node = Summary.nodes[Condition];
    const bool IsWhole = isAtHand(Condition) && needsNoMore(Condition);
    if (!IsWhole && --EffortLeft > 0) {
      if (Node.op == Op::bit_xor && Summary.nodes[Node.b].op == Op::constant)
        return mayBe(Node.a, Truth == (Summary.nodes[Node.b].number == 0), EffortLeft);
      if (Node.op == Op::bit_and || Node.op == Op::bit_or) {
        Value *First = mayBe(Node.a, Truth, EffortLeft);
        return Builder.CreateBinOp(Truth == (Node.op == Op::bit_and) ? Instruction::And : Instruction::Or, First,
                                   mayBe(Node.b, Truth, EffortLeft));
      }
    }
    if (!isAtHand(Condition))
      return Builder.getTrue();
    note(Plan.needsOf(Condition), IsWhole ? abi::Scrutiny::always : abi::Scrutiny::if_exact);
    Value *Holds = Truth ? compute(Condition) : Builder.CreateNot(compute(Condition));
    return IsWhole ? Holds : Builder.CreateOr(IsRough, Holds);
  }

  Value *loadIf(Value *IsInside, Value *Address, const LoadInst &Like) {
    Type *Held = Like.getType();
    Value *IsAligned =
        Builder.CreateIsNull(Builder.CreateAnd(addressAsNumber(Address, Builder), Like.getAlign().value() - 1));
    BasicBlock *Before = Builder.GetInsertBlock();
    Instruction &Onward = onlyIf(Builder.CreateAnd(IsInside, IsAligned));
    LoadInst *Load = Builder.CreateAlignedLoad(Held, Address, Like.getAlign());
    goTo(Onward);
    PHINode *Result = Builder.CreatePHI(Held, 2);
    Result->addIncoming(Load, Load->getParent());
    Result->addIncoming(Constant::getNullValue(Held), Before);
    return Result;
  }

  Value *loadFromLeaf(uint32_t Leaf, Value *Offset, const LoadInst &Like) {
    Value *Size = Builder.getInt64(Like.getDataLayout().getTypeStoreSize(Like.getType()));
    Value *Origin =
        readValue(K.Arguments.addValue({.kind = abi::ValueKind::address, .source = Leaf}), Builder.getPtrTy(), Builder);
    Value *Address = Builder.CreatePtrAdd(Origin, Offset);
    return loadIf(call("is_readable", {Table, Builder.getInt64(Leaf), Offset, Size}), Address, Like);
  }

  /// For a constant, or an array in the argument block.
  Value *loadFromTable(LoadInst &Load) {
    const DataLayout &Layout = Load.getDataLayout();
    Value *Whole = getUnderlyingObject(Load.getPointerOperand(), /*MaxLookup=*/0);
    const uint64_t Bytes = isa<GlobalVariable>(Whole)
                               ? Layout.getTypeAllocSize(cast<GlobalVariable>(Whole)->getValueType())
                               : K.Arguments.Values[constantArgument(Whole, 0)].Record.size;
    Value *Address = compute(Load.getPointerOperand());
    Value *Start = addressAsNumber(compute(Whole), Builder);
    Value *Offset = Builder.CreateSub(addressAsNumber(Address, Builder), Start);
    return loadIf(
        liesWithin(Offset, Builder.getInt64(Layout.getTypeStoreSize(Load.getType())), Builder.getInt64(Bytes), Builder),
        Address, Load);
  }

  Value *compute(Value *V) {
    if (const std::optional<uint32_t> Node = Plan.nodeFor(V))
      return compute(*Node);
    auto *I = dyn_cast<Instruction>(V);
    if (Value *Known = I ? Copies.lookup(V) : V)
      return Known;
    Value *Result = nullptr;
    if (auto *Load = dyn_cast<LoadInst>(I)) {
      const std::optional<Announcement> Marker = Announcement::of(*Load, K.Arguments);
      Result = Marker ? loadFromLeaf(Marker->leaf(), compute(Marker->offset().get()), *Load) : loadFromTable(*Load);
    } else {
      Instruction *Copy = I->clone();
      for (Use &Operand : Copy->operands())
        Operand = compute(Operand.get());
      Result = Builder.Insert(Copy);
      if (Result->getType()->isIntegerTy())
        Result = Builder.CreateFreeze(Result);
    }
    return Copies[V] = Result;
  }

  Value *divide(Op Kind, Value *Left, Value *Right) {
    Value *One = ConstantInt::get(Right->getType(), 1);
    const bool IsSigned = Kind == Op::sdiv || Kind == Op::srem;
    Value *Negates = IsSigned ? Builder.CreateICmpEQ(Right, Builder.CreateNeg(One)) : Builder.getFalse();
    Right = Builder.CreateSelect(Builder.CreateOr(Builder.CreateIsNull(Right), Negates), One, Right);
    if (Kind == Op::urem || Kind == Op::srem)
      return IsSigned ? Builder.CreateSRem(Left, Right) : Builder.CreateURem(Left, Right);
    Value *Quotient = IsSigned ? Builder.CreateSDiv(Left, Right) : Builder.CreateUDiv(Left, Right);
    return Builder.CreateSelect(Negates, Builder.CreateNeg(Quotient), Quotient);
  }

  Value *compute(uint32_t Id) {
    if (Value *Known = Nodes.lookup(Id))
      return Known;
    const abi::Node &Node = Summary.nodes[Id];
    const auto Operands = map_to_vector(prover::Operands(Node), [&](uint32_t Operand) { return compute(Operand); });
    Value *Result = apply(Id, Operands);
    return Nodes[Id] = Result;
  }

  Value *apply(uint32_t Id, ArrayRef<Value *> Operands) {
    static const SmallDenseMap<Op, Instruction::BinaryOps, 16> Plain = {
        {Op::add, Instruction::Add},     {Op::sub, Instruction::Sub},   {Op::mul, Instruction::Mul},
        {Op::shl, Instruction::Shl},     {Op::lshr, Instruction::LShr}, {Op::ashr, Instruction::AShr},
        {Op::bit_and, Instruction::And}, {Op::bit_or, Instruction::Or}, {Op::bit_xor, Instruction::Xor}};
    const abi::Node &Node = Summary.nodes[Id];
    IntegerType *Held = Builder.getIntNTy(Node.bits);
    switch (Node.op) {
    case Op::constant:
      return ConstantInt::get(Held, APInt(64, Node.number).trunc(Node.bits));
    case Op::input:
      return readValue(K.Summary.Inputs[Node.number], Held, Builder);
    case Op::index:
      return createMarker(Builder, Marker::Index, Held, Builder.getInt32(Node.number));
    case Op::opaque:
      return compute(Sources.Opaques.lookup(Id));
    case Op::load:
      return loadFromLeaf(Node.number, Operands[0], *cast<LoadInst>(Sources.Opaques.lookup(Id)));
    case Op::trunc:
    case Op::zext:
    case Op::sext:
      return Builder.CreateIntCast(Operands[0], Held, Node.op == Op::sext);
    case Op::udiv:
    case Op::sdiv:
    case Op::urem:
    case Op::srem:
      return divide(Node.op, Operands[0], Operands[1]);
    case Op::eq:
      return Builder.CreateICmpEQ(Operands[0], Operands[1]);
    case Op::ult:
    case Op::slt:
      return Builder.CreateICmp(Node.op == Op::ult ? CmpInst::ICMP_ULT : CmpInst::ICMP_SLT, Operands[0], Operands[1]);
    case Op::select:
      return Builder.CreateSelect(Operands[0], Operands[1], Operands[2]);
    default:
      return Builder.CreateFreeze(Builder.CreateBinOp(Plain.at(Node.op), Operands[0], Operands[1]));
    }
  }

  Kernel &K;
  abi::Summary &Summary;
  const SummarySources &Sources;
  Inspection &Plan;
  IRBuilder<> Builder;
  Value *Step = nullptr, *Table = nullptr, *Place = nullptr, *IsRough = nullptr;
  MapVector<uint32_t, Value *> Nodes;
  MapVector<Value *, Value *> Copies;
  std::vector<bool> ExactScopes; ///< For each open scope, whether just the indices that enter it in the kernel do here.
};

} // namespace

std::vector<WriteReport> addInspector(Kernel &K, const SummarySources &Sources, Inspection &Plan,
                                      const SourceFiles &Files) {
  if (!is_contained(Plan.covers(), true))
    return {};
  InspectorWriter(K, Sources, Plan).run();
  for (Instruction *I : K.Code.instructions())
    if (const auto *Call = dyn_cast<CallInst>(I);
        Call && Call->getCalledFunction() == K.Code.Body && hasMarker(*K.Code.Thread, Marker::ReservePartials)) {
      IRBuilder<> Builder(I);
      leaveIfInspecting(K, *I->getNextNode(), Builder);
    }

  std::vector<WriteReport> Reports;
  for (const auto &[Access, Source] : zip(K.Summary.Record.accesses, Sources.Accesses))
    if (Access.is_inspected && writes(Access.kind))
      Reports.push_back({.Became = Remark::Kind::Inspected, .Leaf = Access.leaf, .Where = Files.chainOf(*Source.I)});
  return Reports;
}

} // namespace ferry
