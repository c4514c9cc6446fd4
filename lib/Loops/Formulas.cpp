#include "Loops/Formulas.h"

#include "Loops/Slice.h"
#include "Writes/Values.h"
#include "prover/operands.hpp"

using namespace llvm;

namespace ferry {

static Function *createScratch(Module &M) {
  LLVMContext &Context = M.getContext();
  Function *F =
      Function::Create(FunctionType::get(Type::getVoidTy(Context), false), GlobalValue::InternalLinkage, "formulas", M);
  ReturnInst::Create(Context, BasicBlock::Create(Context, "", F));
  return F;
}

FormulaWriter::FormulaWriter(Kernel &K)
    : IRBuilder(K.Code.module().getContext(), InstSimplifyFolder(K.Code.module().getDataLayout())), K(K),
      Scratch(createScratch(K.Code.module())), Flow(*Scratch),
      Nodes(K.Arguments, Flow, /*FollowsOccasionalChanges=*/false, All) {
  SetInsertPoint(Scratch->getEntryBlock().getTerminator());
}

Value *FormulaWriter::of(Value *Integer, function_ref<Value *(unsigned)> Index) {
  if (!Integer->getType()->isIntegerTy() || Integer->getType()->getIntegerBitWidth() > 64 ||
      !(Index ? isRegular(Integer) : isUniform(Integer)))
    return nullptr;
  Slice Parts;
  Parts.add(Integer, [](Instruction &) { return Slice::Repeat; });
  Slice::Copies Copies;
  for (Instruction *I : Parts.Steps)
    if (isMarker(I, Marker::Index))
      Copies[I] = Index(constantArgument(I, 0));
  Value *Formula = CreateZExt(Slice::copy(Integer, Parts, Copies, *this), getInt64Ty());
  return Nodes.opaqueSource(Nodes.of(Formula)) ? nullptr : Formula;
}

Value *FormulaWriter::fact(abi::ValueKind Kind, uint32_t Source) { return factOfLaunch(K, Kind, Source, *this); }

uint32_t FormulaWriter::store(Value *Formula, Form &Into) {
  return Formula == getTrue() ? abi::none : store(Nodes.of(Formula), Into);
}

uint32_t FormulaWriter::store(NodeId Id, Form &Into) {
  const auto NumberIn = [](auto &List, const auto &Item, const auto &IsSame) {
    const auto Position = static_cast<uint32_t>(find_if(List, IsSame) - List.begin());
    if (Position == List.size())
      List.push_back(Item);
    return Position;
  };
  // Nodes come after their operands, so one pass back finds all that are needed, and one pass forward copies them.
  std::vector<uint32_t> Numbers(Id + 1, abi::none);
  Numbers[Id] = 0;
  for (const NodeId Needed : reverse(seq(Id + 1)))
    for (const NodeId Operand : prover::Operands(All.Record.nodes[Needed]))
      if (Numbers[Needed] != abi::none)
        Numbers[Operand] = 0;
  for (const NodeId Needed : seq(Id + 1)) {
    if (Numbers[Needed] == abi::none)
      continue;
    abi::Node Node = All.Record.nodes[Needed];
    const std::array Operands = {&Node.a, &Node.b, &Node.c};
    for (uint32_t *Operand : ArrayRef(Operands).take_front(abi::operand_count(Node.op)))
      *Operand = Numbers[*Operand];
    if (Node.op == abi::Op::input) {
      const unsigned Input = All.Inputs[Node.number];
      Node.number = NumberIn(Into.Inputs, Input, [&](unsigned Known) { return Known == Input; });
    }
    const auto Key = [](const abi::Node &N) { return std::tie(N.op, N.bits, N.a, N.b, N.c, N.number); };
    Numbers[Needed] = NumberIn(Into.Record.nodes, Node, [&](const abi::Node &N) { return Key(N) == Key(Node); });
  }
  return Numbers[Id];
}

} // namespace ferry
