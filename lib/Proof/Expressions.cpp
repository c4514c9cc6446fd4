#include "Proof/Expressions.h"

#include "Kernel/Columns.h"
#include "Memory/Offsets.h"
#include "prover/operands.hpp"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace ferry {

using abi::Op;

NodeId Expressions::add(abi::Node New) {
  const auto [Known, IsNew] = Shared.try_emplace({New.op, New.bits, New.a, New.b, New.c, New.number}, Nodes.size());
  if (IsNew)
    Nodes.push_back(New);
  return Known->second;
}

NodeId Expressions::anything() {
  Nodes.push_back({.op = Op::opaque});
  return Nodes.size() - 1;
}

NodeId Expressions::unknown(Op Kind, const Value *Source, const BasicBlock *Block, unsigned Bits) {
  const auto [Known, IsNew] = Unknowns.try_emplace(Source, Nodes.size());
  if (IsNew) {
    Origins[Nodes.size()] = {.Source = Source, .Block = Block};
    Nodes.push_back({.op = Kind, .bits = static_cast<uint8_t>(Bits)});
  }
  return Known->second;
}

NodeId Expressions::negation(NodeId Condition) {
  const NodeId True = constant(-1, 1);
  const abi::Node Node = Nodes[Condition];
  return Node.op == Op::bit_xor && Node.b == True ? Node.a : binary(Op::bit_xor, Condition, True);
}

NodeId Expressions::choice(NodeId Condition, NodeId IfTrue, NodeId IfFalse) {
  if (IfTrue == IfFalse)
    return IfTrue;
  if (Nodes[IfTrue].bits == 1 && Nodes[IfTrue].op == Op::constant && Nodes[IfFalse].op == Op::constant)
    return Nodes[IfTrue].number != 0 ? Condition : negation(Condition);
  if (Nodes[IfTrue].bits == 1 && Nodes[IfFalse].op == Op::constant)
    return Nodes[IfFalse].number == 0 ? binary(Op::bit_and, Condition, IfTrue)
                                      : binary(Op::bit_or, negation(Condition), IfTrue);
  if (Nodes[IfTrue].bits == 1 && Nodes[IfTrue].op == Op::constant)
    return choice(negation(Condition), IfFalse, IfTrue);
  return add({.op = Op::select, .bits = Nodes[IfTrue].bits, .a = Condition, .b = IfTrue, .c = IfFalse});
}

/// Applies a cast or a comparison to each constant of a choice. `a <=> b` is such a choice, and this turns
/// `(a <=> b) < 0` back into `a < b`.
std::optional<NodeId> Expressions::foldChoice(NodeId Id, Instruction &User, unsigned Depth) {
  constexpr unsigned MaxDepth = 3;
  const abi::Node Node = Nodes[Id];
  if (Node.op == Op::select && Depth < MaxDepth) {
    const std::optional<NodeId> IfTrue = foldChoice(Node.b, User, Depth + 1);
    const std::optional<NodeId> IfFalse = foldChoice(Node.c, User, Depth + 1);
    return IfTrue && IfFalse ? std::optional(choice(Node.a, *IfTrue, *IfFalse)) : std::nullopt;
  }
  auto *Other = User.getNumOperands() == 2 ? dyn_cast<ConstantInt>(User.getOperand(1)) : nullptr;
  if (Node.op != Op::constant || !(isa<CastInst>(User) || (isa<ICmpInst>(User) && Other)))
    return std::nullopt;
  SmallVector<Constant *, 2> Operands = {ConstantInt::getSigned(User.getOperand(0)->getType(), Node.number)};
  if (Other)
    Operands.push_back(Other);
  return of(ConstantFoldInstOperands(&User, Operands, User.getDataLayout()));
}

NodeId Expressions::whereInside(NodeId Offset, unsigned Depth) {
  constexpr unsigned MaxDepth = 6;
  const abi::Node Node = Nodes[Offset];
  if (Depth == MaxDepth || (Node.op != Op::add && Node.op != Op::select))
    return Offset;
  if (Node.op == Op::add)
    return binary(Op::add, whereInside(Node.a, Depth + 1), whereInside(Node.b, Depth + 1));
  const NodeId IfTrue = whereInside(Node.b, Depth + 1);
  const NodeId IfFalse = whereInside(Node.c, Depth + 1);
  const auto IsElsewhere = [&](NodeId Id) {
    return Nodes[Id].op == Op::constant && Nodes[Id].number == Offsets::Elsewhere;
  };
  if (IsElsewhere(IfTrue) || IsElsewhere(IfFalse))
    return IsElsewhere(IfTrue) ? IfFalse : IfTrue;
  return choice(Node.a, IfTrue, IfFalse);
}

std::optional<std::array<NodeId, 2>> Expressions::splitMinimum(NodeId Comparison) {
  const abi::Node Test = Nodes[Comparison];
  if ((Test.op != Op::slt && Test.op != Op::ult) || Nodes[Test.b].op != Op::select)
    return std::nullopt;
  const abi::Node Choice = Nodes[Test.b];
  const auto Less = [&](NodeId Left, NodeId Right) { return add({.op = Test.op, .bits = 1, .a = Left, .b = Right}); };
  if (Choice.a != Less(Choice.b, Choice.c) && Choice.a != negation(Less(Choice.c, Choice.b)))
    return std::nullopt;
  return std::array{Less(Test.a, Choice.b), Less(Test.a, Choice.c)};
}

NodeId Expressions::narrowed(NodeId Id, unsigned Bits) {
  return Nodes[Id].bits == Bits ? Id : add({.op = Op::trunc, .bits = static_cast<uint8_t>(Bits), .a = Id});
}

NodeId Expressions::comparison(CmpInst::Predicate Predicate, NodeId Left, NodeId Right) {
  if (Predicate == CmpInst::ICMP_EQ)
    return equality(Left, Right);
  if (ICmpInst::isLT(Predicate))
    return add({.op = ICmpInst::isSigned(Predicate) ? Op::slt : Op::ult, .bits = 1, .a = Left, .b = Right});
  if (ICmpInst::isGT(Predicate))
    return comparison(CmpInst::getSwappedPredicate(Predicate), Right, Left);
  return negation(comparison(CmpInst::getInversePredicate(Predicate), Left, Right));
}

NodeId Expressions::of(Value *V) {
  if (const auto Known = Translated.find(V); Known != Translated.end())
    return Known->second;
  const unsigned Bits = V->getType()->getIntegerBitWidth();
  if (const auto *Number = dyn_cast<ConstantInt>(V))
    return constant(Number->getSExtValue(), Bits);

  auto *I = dyn_cast<Instruction>(V);
  const BasicBlock *Block = I ? I->getParent() : nullptr;
  // A phi may depend on itself. While it is being translated, it counts as opaque.
  if (isa<PHINode>(V))
    Translated[V] = unknown(Op::opaque, V, Block, Bits);
  const std::optional<NodeId> Described = I ? translate(*I) : std::nullopt;
  return Translated[V] = Described ? *Described : unknown(Op::opaque, V, Block, Bits);
}

std::optional<NodeId> Expressions::translateCall(CallInst &Call) {
  const auto Bits = static_cast<uint8_t>(Call.getType()->getIntegerBitWidth());
  if (isMarker(&Call, Marker::Index))
    return add({.op = Op::index, .number = static_cast<int64_t>(constantArgument(&Call, 0))});
  if (isMarker(&Call, Marker::Uniform))
    return of(Call.getArgOperand(0));
  if (isMarker(&Call, Marker::Permuted))
    return of(Call.getArgOperand(1));
  if (const auto Read = isMarker(&Call, Marker::Column) ? std::optional(ColumnRead::of(Call)) : std::nullopt;
      Read && Read->Least) { // Some number between the column's bounds, which are equal in a regular level.
    const NodeId Least = of(Read->Least);
    const NodeId Range = binary(Op::add, binary(Op::sub, of(Read->Most), Least), constant(1, 64));
    const NodeId Any = add({.op = Op::zext, .bits = 64, .a = unknown(Op::opaque, &Call, Call.getParent(), 32)});
    return binary(Op::add, Least, binary(Op::urem, Any, Range));
  }
  if (isMarker(&Call, Marker::Value)) {
    const unsigned Number = constantArgument(&Call, 0);
    const int64_t Position = find(Inputs, Number) - Inputs.begin();
    if (!is_contained(Inputs, Number))
      Inputs.push_back(Number);
    return add({.op = Op::input, .bits = Bits, .number = Position});
  }
  if (const auto *Extreme = dyn_cast<MinMaxIntrinsic>(&Call)) {
    const NodeId Left = of(Extreme->getLHS());
    const NodeId Right = of(Extreme->getRHS());
    return choice(comparison(Extreme->getPredicate(), Left, Right), Left, Right);
  }
  if (Call.getIntrinsicID() == Intrinsic::abs) {
    const NodeId Number = of(Call.getArgOperand(0));
    const NodeId Zero = constant(0, Bits);
    const NodeId IsNegative = comparison(CmpInst::ICMP_SLT, Number, Zero);
    return choice(IsNegative, binary(Op::sub, Zero, Number), Number);
  }
  return std::nullopt;
}

std::optional<NodeId> Expressions::translateLoad(LoadInst &Load) {
  const unsigned Bits = Load.getType()->getIntegerBitWidth();
  const std::optional<uint32_t> Leaf = Arguments.onlyLeafOf(Load);
  const Instruction *Marker = Load.getPrevNode();
  if (!Leaf || Arguments.Leaves[*Leaf].written || Arguments.Leaves[*Leaf].is_level() || Bits < 8 ||
      !has_single_bit(Bits) || !Load.isSimple() || !Marker || !isMarker(Marker, Marker::Access) ||
      constantArgument(Marker, 0) != *Leaf)
    return std::nullopt;
  // Two loads of one element stay two nodes, since the array may be written under another name between them.
  const NodeId Offset = of(Marker->getOperand(2));
  Origins[Nodes.size()] = {.Source = &Load, .Block = Load.getParent()};
  Nodes.push_back({.op = Op::load, .bits = static_cast<uint8_t>(Bits), .a = Offset, .number = *Leaf});
  return Nodes.size() - 1;
}

/// Returns the lowest 64 bits of a wider number that is made from narrow ones.
std::optional<NodeId> Expressions::lowWordOf(Value *Wide, unsigned Depth) {
  constexpr unsigned MaxDepth = 3;
  if (const auto *Number = dyn_cast<ConstantInt>(Wide))
    return constant(Number->getValue().trunc(64).getSExtValue(), 64);
  auto *I = dyn_cast<Instruction>(Wide);
  if (isa_and_nonnull<SExtInst, ZExtInst>(I) && isNumber(I->getOperand(0))) {
    const NodeId Narrow = of(I->getOperand(0));
    return Nodes[Narrow].bits == 64 ? Narrow
                                    : add({.op = isa<SExtInst>(I) ? Op::sext : Op::zext, .bits = 64, .a = Narrow});
  }
  if (!I || Depth == MaxDepth || !is_contained({Instruction::Add, Instruction::Sub}, I->getOpcode()))
    return std::nullopt;
  const std::optional<NodeId> Left = lowWordOf(I->getOperand(0), Depth + 1);
  const std::optional<NodeId> Right = lowWordOf(I->getOperand(1), Depth + 1);
  if (!Left || !Right)
    return std::nullopt;
  return binary(I->getOpcode() == Instruction::Add ? Op::add : Op::sub, *Left, *Right);
}

/// The iterators of libstdc++'s `iota` over 64-bit numbers take their steps in 128 bits.
std::optional<NodeId> Expressions::translateUseOfWide(Instruction &I) {
  if (isa<TruncInst>(I)) {
    const std::optional<NodeId> Low = lowWordOf(I.getOperand(0));
    return Low ? std::optional(narrowed(*Low, I.getType()->getIntegerBitWidth())) : std::nullopt;
  }
  const auto FitsInWord = [](const Value *V) {
    const auto *Number = dyn_cast<ConstantInt>(V);
    const auto *Widened = dyn_cast<SExtInst>(V);
    return Number ? Number->getValue().isSignedIntN(64) : Widened && isNumber(Widened->getOperand(0));
  };
  const auto *Compare = dyn_cast<ICmpInst>(&I);
  if (!Compare || !all_of(I.operand_values(), FitsInWord))
    return std::nullopt;
  const std::optional<NodeId> Left = lowWordOf(I.getOperand(0));
  const std::optional<NodeId> Right = lowWordOf(I.getOperand(1));
  return Left && Right ? std::optional(comparison(Compare->getPredicate(), *Left, *Right)) : std::nullopt;
}

std::optional<NodeId> Expressions::translate(Instruction &I) {
  if (auto *Call = dyn_cast<CallInst>(&I))
    return translateCall(*Call);
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return translateLoad(*Load);
  if (!all_of(I.operand_values(), isNumber))
    return translateUseOfWide(I);
  if (auto *Phi = dyn_cast<PHINode>(&I)) {
    if (Flow.Loops.isLoopHeader(I.getParent()))
      return recurrence(*Phi, *Flow.Loops.getLoopFor(I.getParent()));
    return join(*Phi, to_vector(Phi->blocks()));
  }

  static const SmallDenseMap<unsigned, Op, 32> Operations = {
      {Instruction::Trunc, Op::trunc}, {Instruction::ZExt, Op::zext},   {Instruction::SExt, Op::sext},
      {Instruction::Add, Op::add},     {Instruction::Sub, Op::sub},     {Instruction::Mul, Op::mul},
      {Instruction::UDiv, Op::udiv},   {Instruction::SDiv, Op::sdiv},   {Instruction::URem, Op::urem},
      {Instruction::SRem, Op::srem},   {Instruction::Shl, Op::shl},     {Instruction::LShr, Op::lshr},
      {Instruction::AShr, Op::ashr},   {Instruction::And, Op::bit_and}, {Instruction::Or, Op::bit_or},
      {Instruction::Xor, Op::bit_xor}};
  const auto Operation = Operations.find(I.getOpcode());
  if (Operation == Operations.end() && !isa<ICmpInst, SelectInst, FreezeInst>(I))
    return std::nullopt;
  std::array<NodeId, 3> Operands{};
  for (const auto &[Position, Operand] : enumerate(I.operand_values()))
    Operands[Position] = of(Operand);
  if (const std::optional<NodeId> Folded = foldChoice(Operands[0], I, 0))
    return Folded;
  if (const auto *Compare = dyn_cast<ICmpInst>(&I))
    return comparison(Compare->getPredicate(), Operands[0], Operands[1]);
  if (isa<SelectInst, FreezeInst>(I))
    return isa<SelectInst>(I) ? choice(Operands[0], Operands[1], Operands[2]) : Operands[0];
  if (Operation->second == Op::bit_xor && I.getType()->isIntegerTy(1) && Operands[1] == constant(-1, 1))
    return negation(Operands[0]);
  return add({.op = Operation->second,
              .bits = static_cast<uint8_t>(I.getType()->getIntegerBitWidth()),
              .a = Operands[0],
              .b = Operands[1]});
}

/// Describes a phi as a choice. That works if one branch parts its incoming blocks into two groups, and so on within
/// each.
std::optional<NodeId> Expressions::join(PHINode &Phi, ArrayRef<BasicBlock *> From) {
  Value *First = Phi.getIncomingValueForBlock(From.front());
  if (all_of(From, [&](const BasicBlock *Block) { return Phi.getIncomingValueForBlock(Block) == First; }))
    return of(First);
  BasicBlock *Fork = From.front();
  for (BasicBlock *Block : From)
    Fork = Flow.Dominators.findNearestCommonDominator(Fork, Block);
  const auto *Branch = dyn_cast<BranchInst>(Fork->getTerminator());
  if (!Branch || !Branch->isConditional() || Branch->getSuccessor(0) == Branch->getSuccessor(1))
    return std::nullopt;

  std::array<SmallVector<BasicBlock *>, 2> Sides;
  for (BasicBlock *Block : From)
    for (unsigned Side = 0; Side < 2; ++Side)
      if (Block == Fork ? Branch->getSuccessor(Side) == Phi.getParent()
                        : Flow.Dominators.dominates(BasicBlockEdge(Fork, Branch->getSuccessor(Side)), Block))
        Sides[Side].push_back(Block);
  if (Sides[0].empty() || Sides[1].empty() || Sides[0].size() + Sides[1].size() != From.size())
    return std::nullopt;
  const std::optional<NodeId> IfTrue = join(Phi, Sides[0]);
  const std::optional<NodeId> IfFalse = join(Phi, Sides[1]);
  return IfTrue && IfFalse ? std::optional(choice(of(Branch->getCondition()), *IfTrue, *IfFalse)) : std::nullopt;
}

const Expressions::Origin *Expressions::findOrigin(NodeId Id,
                                                   function_ref<bool(const abi::Node &, const Origin &)> Wanted) const {
  SmallSetVector<NodeId, 16> Seen;
  Seen.insert(Id);
  for (size_t Next = 0; Next < Seen.size(); ++Next) {
    const abi::Node &Node = Nodes[Seen[Next]];
    if (const auto From = Origins.find(Seen[Next]); From != Origins.end() && Wanted(Node, From->second))
      return &From->second;
    Seen.insert_range(prover::Operands(Node));
  }
  return nullptr;
}

void Expressions::listInto(DenseMap<const Value *, NodeId> &ByValue, DenseMap<NodeId, Value *> &ByNode) const {
  ByValue = Translated;
  for (const auto &[Id, From] : Origins)
    if (const auto Own = Translated.find(From.Source); Own != Translated.end() && Own->second == Id)
      ByNode[Id] = const_cast<Value *>(From.Source);
}

bool Expressions::variesIn(NodeId Id, const Loop &L) const {
  return findOrigin(Id, [&](const abi::Node &, const Origin &From) { return From.Block && L.contains(From.Block); });
}

bool Expressions::variesUnpredictably(NodeId Id, const Loop &L) const {
  return findOrigin(Id, [&](const abi::Node &, const Origin &From) {
    return From.Block && L.contains(From.Block) && From.Source != L.getHeader();
  });
}

const Value *Expressions::opaqueSource(NodeId Id) const {
  const Origin *Found = findOrigin(
      Id, [](const abi::Node &Node, const Origin &) { return Node.op == Op::opaque || Node.op == Op::load; });
  return Found ? Found->Source : nullptr;
}

} // namespace ferry
