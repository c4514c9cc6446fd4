// Copying, moving and destroying objects, by their types.

#include "Borrow/Interpreter.h"

using namespace clang;

namespace ferry::borrow {

/// The elements of a longer array are not followed one by one.
static constexpr int64_t MaxParts = 16;

Interpreter::Parts Interpreter::partsOf(const Value &Object, QualType Type) {
  Parts Found;
  if (Types.of(Type) == Role::Array) {
    for (int64_t Index = 0; Index < std::min(extentOf(Type).value_or(0), MaxParts); ++Index)
      Found.emplace_back(element(Object, Numbers.constant(Index)), contentOf(Type, Code.Context));
  } else if (Types.of(Type) == Role::Tuple) {
    for (const QualType Part : typeArguments(Type))
      Found.emplace_back(part(Object, static_cast<int64_t>(Found.size())), Part);
  } else if (const CXXRecordDecl *Class = Type->getAsCXXRecordDecl(); Class && Class->hasDefinition()) {
    for (const CXXBaseSpecifier &Base : Class->bases())
      if (libraryOf(*Class) == Library::None)
        Found.emplace_back(Object, Base.getType());
    for (const FieldDecl *Field : Class->fields())
      if (!Field->isUnnamedBitField())
        Found.emplace_back(field(Object, *Field), Field->getType());
  }
  return Found;
}

void Interpreter::relocate(const Value &From, const Value &To) {
  if (From.single() && To.single())
    return Now.rename(From.single(), To.single(), Names);
  // Where it goes is not known, so neither its handles nor its data can be followed.
  for (const Place *Source : From.Targets)
    for (Holding &H : Now.Holdings)
      H.Forgiven |= H.Handle->startsWith(Source) || H.Target->startsWith(Source);
  for (const Place *Destination : To.Targets)
    Now.Cells.erase(Destination);
}

/// The constructor or assignment that the user wrote for this, if any.
static const CXXMethodDecl *writtenTransfer(const CXXRecordDecl &Class, bool Moves, bool Assigns) {
  const CXXMethodDecl *Chosen = nullptr;
  for (const CXXMethodDecl *Method : Class.methods()) {
    const auto *Constructor = dyn_cast<CXXConstructorDecl>(Method);
    const bool IsMove = Assigns ? Method->isMoveAssignmentOperator() : Constructor && Constructor->isMoveConstructor();
    const bool IsCopy = Assigns ? Method->isCopyAssignmentOperator() : Constructor && Constructor->isCopyConstructor();
    if (!Method->isDeleted() && ((IsMove && Moves) || (IsCopy && !Chosen)))
      Chosen = Method;
  }
  return Chosen && Chosen->isUserProvided() && libraryOf(Class) == Library::None ? Chosen : nullptr;
}

void Interpreter::transfer(const Value &From, const Value &To, QualType Type, Transfer How, Into Target) {
  const bool Moves = How == Transfer::Move;
  switch (Types.of(Type)) {
  case Role::Number:
  case Role::Pointer:
  case Role::View:
    touch(To, Use::Write);
    return store(To, read({From, Type}));
  case Role::Container:
    return transferContainer(From, To, Type, How, Target);
  case Role::Handle:
    release(To);
    return relocate(From, To);
  case Role::SmartPointer:
  case Role::Function: {
    const Value Owned = load(From, Code.Context.VoidPtrTy);
    if (Moves)
      store(From, Value::of(Numbers.constant(0)));
    if (Target == Into::Existing)
      dropOwner(To, Type);
    return own(To, Owned);
  }
  case Role::Optional: {
    const Term *Engaged = sizeOf(From, Type);
    if (constantOf(Engaged) != 0)
      transfer(part(From, 0), part(To, 0), contentOf(Type, Code.Context), How, Target);
    else if (Target == Into::Existing)
      destroy(To, Type);
    return store(sizeCell(To), Value::of(Engaged));
  }
  case Role::Record:
    if (const CXXMethodDecl *Written = writtenTransfer(*Type->getAsCXXRecordDecl(), Moves, Target == Into::Existing)) {
      callMethod(*Written, {To, Type}, Operand{.Given = From, .Type = Type, .Expires = Moves});
      return;
    }
    return transferParts(From, To, Type, How, Target);
  case Role::Array:
  case Role::Tuple:
  case Role::Opaque:
    return transferParts(From, To, Type, How, Target);
  }
}

void Interpreter::transferParts(const Value &From, const Value &To, QualType Type, Transfer How, Into Target) {
  const Role Own = Types.of(Type);
  if (Own == Role::Opaque || (Own == Role::Array && Types.isPlain(Type))) {
    touch(From, Use::Read);
    touch(To, Use::Write);
    return;
  }
  const Parts Sources = partsOf(From, Type);
  const Parts Destinations = partsOf(To, Type);
  for (const auto &[Source, Destination] : llvm::zip(Sources, Destinations))
    if (Source.second->isReferenceType() && Target == Into::Existing) // As with `std::tie`.
      transfer(load(Source.first, Source.second), load(Destination.first, Source.second),
               Source.second.getNonReferenceType(), Transfer::Copy, Target);
    else
      transfer(Source.first, Destination.first, Source.second, How, Target);
  if (How == Transfer::Move && Own == Role::Array)
    forgive(From);
}

void Interpreter::transferContainer(const Value &From, const Value &To, QualType Type, Transfer How, Into Target) {
  const Value Source = storage(From);
  const Value Destination = storage(To);
  const Value Size = Value::of(sizeOf(Source, Type));
  if (How == Transfer::Move) {
    if (Target == Into::Existing)
      destroyElements(Destination, contentOf(Type, Code.Context), Use::Reallocate);
    touch(Source, Use::Pass);
    relocate(Source, Destination);
    store(sizeCell(Source), Value::of(Numbers.constant(0)));
  } else {
    touch(Source, Use::Read, Reach::Deep);
    touch(Destination, Use::Write, Reach::Deep);
    if (const Place *Original = Source.single(); Original && Destination.single())
      for (const Cell &C : Now.Cells.cellsNear(Original))
        if (C.Where->startsWith(Original))
          Now.Cells.set(Names.rebase(C.Where, Original, Destination.single()), C.Held);
  }
  store(sizeCell(Destination), Size);
}

void Interpreter::exchange(const Value &A, const Value &B, QualType Type) {
  if (A.single() && A.single() == B.single())
    return;
  const Value Spare = allocate(Type, 3);
  transfer(A, Spare, Type, Transfer::Move, Into::New);
  // Where either is one of several, nothing was moved out of it, and assigning to it would seem to free its storage.
  const Into Target = A.single() && B.single() ? Into::Existing : Into::New;
  transfer(B, A, Type, Transfer::Move, Target);
  transfer(Spare, B, Type, Transfer::Move, Target);
  for (const Place *Root : Spare.Targets)
    renew(Root);
}

void Interpreter::destroy(const Value &Object, QualType Type) {
  if (!Type.isDestructedType())
    return;
  switch (Types.of(Type)) {
  case Role::Container:
    return destroyElements(storage(Object), contentOf(Type, Code.Context), Use::Destroy);
  case Role::Array:
    return destroyElements(Object, contentOf(Type, Code.Context), Use::Destroy);
  case Role::SmartPointer:
  case Role::Function:
    return dropOwner(Object, Type);
  case Role::Optional:
    if (constantOf(sizeOf(Object, Type)) != 0)
      destroy(part(Object, 0), contentOf(Type, Code.Context));
    break;
  case Role::Record:
    if (const CXXDestructorDecl *Destructor = Type->getAsCXXRecordDecl()->getDestructor();
        Destructor && Destructor->isUserProvided() && libraryOf(*Destructor) == Library::None)
      callMethod(*Destructor, {Object, Type}, {});
    [[fallthrough]];
  case Role::Tuple: {
    const Parts Members = partsOf(Object, Type);
    if (Types.of(Type) == Role::Tuple) // The libraries differ in the order.
      release(Object);
    for (const auto &[Member, MemberType] : llvm::reverse(Members))
      destroy(Member, MemberType);
    return; // Its base is in the same place as its members, and they have released their own.
  }
  default:
    break;
  }
  release(Object);
}

void Interpreter::destroyElements(const Value &Array, QualType Element, Use How) {
  if (const Place *Whole = Array.single(); Whole && Element.isDestructedType()) {
    llvm::SmallSetVector<const Place *, 4> Mentioned;
    const auto Mention = [&](const Place *P) {
      while (P && P->Parent != Whole)
        P = P->Parent;
      if (P && P->is(Place::Kind::Element))
        Mentioned.insert(P);
    };
    for (const Holding &H : Now.Holdings)
      Mention(H.Handle);
    for (const Cell &C : Now.Cells.cellsNear(Whole))
      Mention(C.Where);
    for (const Place *One : Mentioned)
      destroy(Value::at(One), Element);
  }
  release(Array);
  touch(Array, How, Reach::Deep);
  if (const Place *Whole = Array.single())
    Now.Cells.erase(Whole);
}

void Interpreter::dropOwner(const Value &Pointer, QualType Type) {
  const Value Owned = load(Pointer, Code.Context.VoidPtrTy);
  store(Pointer, Value::of(Numbers.constant(0)));
  const bool IsUnique = nameOf(Type->getAsCXXRecordDecl()) == "unique_ptr";
  const QualType Content = contentOf(Type, Code.Context);
  for (const Place *Target : Owned.Targets) {
    const Value Object = Value::at(arrayAround(Target));
    if (!IsUnique && llvm::any_of(Now.Cells.cellsPointingInto(Target), [](const Cell &C) { return C.Held.Owns; }))
      continue;
    // One of several, or one that came from elsewhere and may be shared.
    if (!Owned.single() || (!IsUnique && (!Target->Root->is(Place::Kind::Heap) || Target->Root->Type.isNull()))) {
      forgive(Object);
      continue;
    }
    // What it pointed to from the start may be a tree of no known depth.
    if (Owned.Owns)
      destroy(Value::at(Target), Target->Type.isNull() ? Content : Target->Type);
    expire(Object);
  }
}

void Interpreter::expire(const Value &Object) {
  release(Object);
  touch(Object, Use::Destroy, Reach::Deep);
  if (const Place *Only = Object.single())
    Now.Cells.erase(Only);
}

} // namespace ferry::borrow
