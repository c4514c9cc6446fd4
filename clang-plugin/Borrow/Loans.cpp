// Where loans begin and end, and the rule that each use of memory must keep.

#include "Borrow/Interpreter.h"
#include "Launches/LayoutBuilder.h"

using namespace clang;

namespace ferry::borrow {

/// How far references are followed from an object, which may refer to itself.
static constexpr unsigned MaxHops = 6;

SmallVector<CallSite, 2> Interpreter::trail() const {
  SmallVector<CallSite, 2> Sites;
  for (const Frame *At = Top; At->Caller; At = At->Caller)
    Sites.push_back({At->CalledAt, At->Function});
  return Sites;
}

Value Interpreter::preload(const Call &C) {
  const auto *Site = dyn_cast<CallExpr>(C.Site);
  const Place *Handle = C.Slot.single();
  if (!Site || !Handle || Site->getNumArgs() == 0)
    return C.Slot;
  const Operand &Object = C.Arguments.back();
  const bool Mutable = C.Name == "preload_mut" && (!Object.Type.isConstQualified() || isValue(Types.of(Object.Type)));
  const Loan &Origin = Loans.try_emplace(unknown(), Loan{Site, Mutable, trail()}).first->second;
  store(C.Slot, Types.of(Object.Type) == Role::View ? elementsOf(Object) : Object.Given);

  const Holding Share{.Handle = Handle, .Origin = &Origin};
  if (Types.isPlain(Object.Type))
    hold(Object.Given, Share);
  else
    lend(Object.Given, Object.Type, Share, 0);
  return C.Slot;
}

void Interpreter::hold(const Value &Array, Holding Share) {
  Share.Choice = Array.Targets.size() > 1 ? Array.Choice : nullptr;
  for (const Place *Target : Array.Targets) {
    Share.Target = Target;
    Share.OfSingleton = singletonOf(Target) != nullptr;
    Now.Holdings.push_back(Share);
    if (Events)
      Events->push_back({Bottom->Current, Target, Use::Pass, Share.Origin});
  }
}

/// Picks the same arrays as `planStaging`.
void Interpreter::lend(const Value &Object, QualType Type, const Holding &Share, unsigned Depth) {
  if (Depth > MaxHops || Type->isIncompleteType() || !Type->isConstantSizeType())
    return;
  const Role Own = Types.of(Type);
  if (Type->isReferenceType())
    return lend(load(Object, Type), Type.getNonReferenceType(), Share, Depth + 1);
  if (Own == Role::Pointer && nameOf(Type->getAsCXXRecordDecl()) == "reference_wrapper")
    return lend(load(Object, Type), contentOf(Type, Code.Context), Share, Depth + 1);

  const TypeLayout &Layout = Code.Layouts.layoutOf(Type);
  if (Own == Role::Record || Own == Role::Tuple) {
    lendMembers(Object, Type, Share, Depth);
  } else if (Layout.is(TypeLayout::Kind::Container)) {
    hold(elementsOf({Object, Type}), Share);
  } else if (Own == Role::Array && !Layout.IsPlain) {
    for (const auto &[Part, PartType] : partsOf(Object, Type))
      lend(Part, PartType, Share, Depth);
  } else if (Own == Role::Array && Layout.Size > MaxInlineArray) {
    hold(Object, Share);
  }
}

void Interpreter::lendMembers(const Value &Object, QualType Type, const Holding &Share, unsigned Depth) {
  const bool IsContiguous = Code.Layouts.layoutOf(Type).is(TypeLayout::Kind::Container);
  for (const auto &[Part, PartType] : partsOf(Object, Type)) {
    if (!IsContiguous || (!PartType->isPointerType() && Types.of(PartType) != Role::SmartPointer)) {
      lend(Part, PartType, Share, Depth);
      continue;
    }
    const Value Start = load(Part, Code.Context.VoidPtrTy);
    hold(Start.map([&](const Place *P) {
      return P->is(Place::Kind::Element) && constantOf(P->Begin) == 0 && !P->Parent->is(Place::Kind::Elements)
                 ? P->Parent
                 : Names.run(P, unknown(2));
    }),
         Share);
  }
}

void Interpreter::touch(const Value &Address, Use How, Reach Extent) {
  if (Events)
    for (const Place *Used : Address.Targets)
      if (How != Use::Launch || llvm::none_of(Now.Holdings, [&](const Holding &H) {
            return !H.Origin->Mutable && (H.Target->startsWith(Used) || Used->startsWith(H.Target));
          }))
        Events->push_back({Bottom->Current, Used, How, nullptr});
  if (How == Use::Pass || How == Use::Launch)
    return;
  for (Holding &H : Now.Holdings) {
    if (H.Forgiven || (How == Use::Read && !H.Origin->Mutable) || mayBeLazySetUp(H))
      continue;
    // Two choices among the same arrays, as of a front and a back buffer, need not agree.
    if (H.Choice && Address.Targets.size() > 1 && (H.Choice != Address.Choice || H.Choice->Birth >= H.Stale))
      continue;
    if (llvm::none_of(Address.Targets,
                      [&](const Place *Used) { return overlap(Used, H.Target, Extent, H.Stale) == Overlap::Certain; }))
      continue;
    const VarDecl *Owner = H.Target->belongsTo(H.Target->Root) ? H.Target->variable() : nullptr;
    Breaches.push_back({.How = How, .Where = Top->Where, .Trail = trail(), .Broken = *H.Origin, .Owner = Owner});
    H.Forgiven = How == Use::Destroy;
  }
}

void Interpreter::release(const Value &Owner) {
  // In a loop over handles, the path that skips the loop must forget them too.
  if (const Place *Only = Owner.single(); Only && !Owner.Choice)
    llvm::erase_if(Now.Holdings, [&](const Holding &H) { return H.Handle->belongsTo(Only) && Only->isFixed(); });
  forgive(Owner);
}

void Interpreter::forgive(const Value &Owner) {
  for (Holding &H : Now.Holdings)
    for (const Place *P : Owner.Targets)
      H.Forgiven |= H.Handle->startsWith(P) || overlap(P, H.Handle, Reach::Deep) != Overlap::None;
  // A pointer at an unknown subscript may be any of those in its array.
  for (const Place *P : Owner.Targets)
    for (; P->Parent && !P->isFixed(); P = P->Parent)
      for (const Cell &C : P->is(Place::Kind::Target) ? Now.Cells.cellsNear(P) : Memory::Cells())
        if (overlap(P->Parent, C.Where, Reach::Shallow) != Overlap::None)
          for (Holding &H : Now.Holdings)
            H.Forgiven |= llvm::any_of(C.Held.Targets, [&](const Place *T) { return H.Handle->startsWith(T); });
}

void Interpreter::escape(const Operand &Given, Trust Level) {
  const Role Own = Types.of(Given.Type);
  const bool IsConst = Given.Type->isPointerType() ? Given.Type->getPointeeType().isConstQualified() && !Given.IsAddress
                                                   : Given.Type.isConstQualified() && Given.IsAddress;
  if (Own != Role::Number || Given.IsAddress)
    for (const Place *Object : Given.Given.Targets)
      escape(Object, IsConst, Level, 0);
}

void Interpreter::escape(const Place *Object, bool IsConst, Trust Level, unsigned Depth) {
  const bool IsNumber = Object->is(Place::Kind::Variable) && Types.of(Object->Type) == Role::Number;
  IsConst |= !Object->Type.isNull() && Object->Type.isConstQualified();
  if (!IsConst || !IsNumber)
    touch(Value::at(Object), Level == Trust::Kernel ? Use::Launch : Use::Pass);
  if (Level == Trust::MayRelease && !IsConst)
    forgive(Value::at(Object));
  if (IsNumber && !IsConst)
    store(Value::at(Object), {});
  else if (!IsConst && Object->isFixed() && !Object->is(Place::Kind::Temporary))
    store(Value::at(editionCell(Object)), {});
  for (const Cell &C : Now.Cells.cellsNear(Object)) {
    if (!C.Where->startsWith(Object))
      continue;
    const CXXRecordDecl *Class = Object->Type.isNull() ? nullptr : Object->Type->getAsCXXRecordDecl();
    const bool IsOnlyRead = Class && Class->isLambda() && C.Where->Parent == Object &&
                            C.Where->is(Place::Kind::Field) &&
                            Code.isOnlyRead(*static_cast<const FieldDecl *>(C.Where->Key));
    if (Depth < MaxHops / 2 && !IsOnlyRead)
      for (const Place *Target : C.Held.Targets)
        escape(Target, /*IsConst=*/false, Level, Depth + 1);
    // A launch changes no size and no address. Nothing changes a reference, and an owner is taken to stay.
    const bool IsData = C.Held.Targets.empty() && !C.Where->is(Place::Kind::Size);
    const bool IsBound = C.Held.Owns || (!C.Where->Type.isNull() && C.Where->Type->isReferenceType());
    if (!IsConst && (IsData || (Level == Trust::MayRelease && !IsBound && !Object->is(Place::Kind::Temporary))))
      store(Value::at(C.Where), {});
  }
}

} // namespace ferry::borrow
