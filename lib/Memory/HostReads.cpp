#include "Memory/HostReads.h"

using namespace llvm;

namespace ferry {

using TypeKind = TypeLayout::Kind;

HostReads::HostReads(const KernelCode &Code, PointsTo &Pointers, ArrayRef<TracedAccess> Accesses, LaunchValues &Values)
    : Pointers(Pointers), Values(Values) {
  for (const TracedAccess &Traced : Accesses)
    if (Traced.IsLaunchValue)
      Loads.push_back(&Traced);
  for (Instruction *I : Code.instructions())
    if (isMarker(I, Marker::Derived)) {
      Lookup &Step = Lookups.emplace_back(I);
      for (const Pointee &From : Pointers.targets(I->getOperand(0)))
        if (const std::optional<Pointee> To = Pointers.derived(From, Pointers.classAt(*I));
            To && To->Object != From.Object && Pointers.object(To->Object).Class) {
          Step.From.push_back(From);
          Step.To.push_back(To->Object);
        }
      if (Pointers.targets(I).size() != Step.To.size())
        Step.Otherwise = &I->getOperandUse(0);
    } else if (isMarker(I, Marker::VirtualBase) || isMarker(I, Marker::Element)) {
      Lookup &Step = Lookups.emplace_back(I);
      for (const Pointee &From : Pointers.targets(I->getOperand(0)))
        if (const std::optional<unsigned> To =
                isMarker(I, Marker::Element) ? Pointers.element(From, I->getOperand(1))
                                             : Pointers.virtualBase(From, static_cast<int64_t>(constantArgument(I, 1)));
            To && !From.PastEnd) {
          Step.From.push_back(From);
          Step.To.push_back(*To);
        }
    }
}

Value *HostReads::readHost(const Pointee &Target, LoadInst &Load) {
  Function &F = *Load.getFunction();
  IRBuilder<> Builder(&Load);
  const auto Begin = static_cast<uint64_t>(Target.Offset.value_or(0));
  const Atom *Member = Pointers.object(Target.Object).Type->atomAt(Begin);
  if (!Member || !Values.isReplaced(Target.Object, *Member))
    return Values.read(
        Values.recordOfBytes(Target.Object, Begin, Begin + F.getDataLayout().getTypeStoreSize(Load.getType())),
        Load.getType(), F);

  Value *Address = Values.startOf(Pointers.objects().child(Target.Object, *Member), F);
  abi::Value Record = Values.recordOfAddress(Target.Object, *Member);
  if (Member->Type->is(TypeKind::EndPointer)) {
    Address = Builder.CreatePtrAdd(Address, Values.bytesIn(Record.source, Builder));
  } else if (Member->Type->is(TypeKind::ElementPointer)) {
    Record.kind = abi::ValueKind::distance;
    Address = Builder.CreatePtrAdd(Address, Values.read(Record, Builder.getInt64Ty(), F));
  }
  return Builder.CreateBitOrPointerCast(Address, Load.getType());
}

/// Replaces an instruction by a choice of results, according to where its first operand points. `Result`, if given,
/// is for where it points to none of the targets.
void HostReads::replaceByTarget(Instruction &I, ArrayRef<Pointee> Targets,
                                function_ref<Value *(const Pointee &)> ResultFor, Value *Result) {
  if (!Result)
    Result = Targets.empty() ? Constant::getNullValue(I.getType()) : ResultFor(Targets.consume_front());
  for (const Pointee &Target : Targets) {
    Value *Other = ResultFor(Target);
    // This stands in for the condition. It cannot be a constant: the code for an offset copies the select, and the real
    // condition must replace it in that copy too.
    auto *Condition = new FreezeInst(PoisonValue::get(Type::getInt1Ty(I.getContext())), "", I.getIterator());
    Choices.emplace_back(Condition, &I.getOperandUse(0), Target);
    Result = SelectInst::Create(Condition, Other, Result, "", I.getIterator());
  }
  I.replaceAllUsesWith(Result);
}

void HostReads::replaceLoad(const TracedAccess &Traced) {
  auto &Load = cast<LoadInst>(Traced.Use.instruction());
  replaceByTarget(Load, Traced.Targets, [&](const Pointee &Target) { return readHost(Target, Load); });
}

void HostReads::replace() {
  for (const TracedAccess *Traced : Loads)
    replaceLoad(*Traced);
  for (const Lookup &Step : Lookups)
    replaceByTarget(
        *Step.I, Step.From,
        [&](const Pointee &From) { return Values.startOf(Step.To[&From - Step.From.data()], *Step.I->getFunction()); },
        Step.Otherwise ? Step.Otherwise->get() : nullptr);
  // The conditions come last, because an offset can only be worked out from a pointer whose loads are all replaced.
  for (const auto &[Condition, Pointer, Target] : Choices) {
    Value *Distance = Values.offsetIn(Target.Object, *Pointer, *Condition->getFunction());
    IRBuilder<> Builder(Condition);
    Condition->replaceAllUsesWith(
        Builder.CreateICmpEQ(Distance, Builder.getInt64(Values.offsetOf(Target.Object, Target.Offset.value_or(0)))));
    Condition->eraseFromParent();
  }
}

void HostReads::eraseReplaced() {
  for (const TracedAccess *Traced : Loads)
    Traced->Use.instruction().eraseFromParent();
  for (const Lookup &Step : Lookups)
    Step.I->eraseFromParent();
}

} // namespace ferry
