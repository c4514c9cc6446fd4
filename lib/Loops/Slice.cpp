#include "Loops/Slice.h"

#include "Kernel/Markers.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace ferry {

bool Slice::add(Value *V, function_ref<Verdict(Instruction &)> Judge) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I || Steps.contains(I))
    return true;
  if (const Verdict Said = Judge(*I); Said != Repeat)
    return Said == Given;
  assert(!isa<PHINode>(I) && "a phi cannot be computed elsewhere");
  const size_t Before = Steps.size();
  if (all_of(I->operand_values(), [&](Value *Operand) { return add(Operand, Judge); }))
    return Steps.insert(I);
  while (Steps.size() > Before)
    Steps.pop_back();
  return false;
}

bool Slice::addHarmless(Value *V, const Value *Known, const Loop *Within) {
  return add(V, [&](Instruction &I) {
    if (&I == Known || (Within && !Within->contains(&I)))
      return Given;
    return isHarmless(I) ? Repeat : Refuse;
  });
}

Value *Slice::copy(Value *V, const Slice &From, Copies &Known, IRBuilderBase &Builder) {
  if (Value *Earlier = Known.lookup(V))
    return Earlier;
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !From.Steps.contains(I))
    return V;
  Instruction *Copy = I->clone();
  for (Use &Operand : Copy->operands())
    Operand = copy(Operand, From, Known, Builder);
  // The copy may run where the original would not, with operands for which its promises fail.
  Copy->dropPoisonGeneratingAnnotations();
  return Known[V] = Builder.Insert(Copy);
}

bool Slice::isHarmless(const Instruction &I) {
  if (const std::optional<Marker> Which = markerOf(&I))
    return is_contained({Marker::Value, Marker::Index, Marker::InBlock}, *Which);
  if (I.getOpcode() == Instruction::UDiv || I.getOpcode() == Instruction::URem)
    return isKnownNonZero(I.getOperand(1), I.getDataLayout());
  return !isa<PHINode, AllocaInst>(I) && !I.mayReadOrWriteMemory() && isSafeToSpeculativelyExecute(&I);
}

} // namespace ferry
