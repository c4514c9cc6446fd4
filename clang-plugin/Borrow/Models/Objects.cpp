#include "Borrow/Models/Objects.h"

using namespace clang;

namespace ferry::borrow {

/// The elements of a longer array are not followed one by one.
static constexpr int64_t MaxParts = 16;

SmallVector<Part, 4> partsOf(const Machine &M, const Value &Object, QualType Type) {
  SmallVector<Part, 4> Found;
  if (M.Types.of(Type) == Role::Array) {
    for (int64_t Index = 0; Index < std::min(fixedSizeOf(Type).value_or(0), MaxParts); ++Index)
      Found.push_back({M.Mem.elementAt(Object, Index), M.Types.contentOf(Type)});
  } else if (M.Types.of(Type) == Role::Tuple) {
    for (const QualType Member : typeArguments(Type))
      Found.push_back({M.Mem.part(Object, static_cast<int64_t>(Found.size())), Member});
  } else if (const CXXRecordDecl *Class = Type->getAsCXXRecordDecl(); Class && Class->hasDefinition()) {
    for (const CXXBaseSpecifier &Base : Class->bases())
      if (libraryOf(*Class) == Library::None)
        Found.push_back({Object, Base.getType(), /*IsBase=*/true});
    for (const FieldDecl *Field : Class->fields())
      if (!Field->isUnnamedBitField())
        Found.push_back({M.Mem.field(Object, *Field), Field->getType()});
  }
  return Found;
}

void relocate(const Machine &M, const Value &From, const Value &To) {
  if (From.single() && To.single())
    return M.Mem.rename(From.single(), To.single());
  // It is not certain what moves where, so neither the handles nor the data can be followed any further.
  for (const Place *Source : From.Pointees)
    M.Loans.forgiveIf([&](const Holding &H) { return H.Handle->startsWith(Source) || H.Data->startsWith(Source); });
  for (const Place *Destination : To.Pointees)
    M.Mem.cells().erase(Destination);
}

void own(const Machine &M, const Value &Owner, Value Owned) {
  Owned.Owns = true;
  Owned.Number = Owned.Number ? Owned.Number : M.Numbers.constant(1);
  M.Mem.store(Owner, Owned);
}

/// Makes a smart pointer or a `std::function` null, and destroys what it owned unless another owner is left.
static void dropOwner(const Machine &M, const Value &Pointer, QualType Type) {
  const Value Owned = M.Mem.loadPointer(Pointer);
  M.Mem.store(Pointer, M.Mem.constant(0));
  const bool IsUnique = classNameOf(Type) == "unique_ptr";
  for (const Place *Pointee : Owned.Pointees) {
    const Value Object = Value::at(arrayAround(Pointee));
    if (!IsUnique && llvm::any_of(M.Mem.cells().cellsPointingInto(Pointee), [](const Cell &C) { return C.Held.Owns; }))
      continue;
    // The object may live on if it is one of several, or if it was allocated out of sight and may have other owners.
    const bool WasAllocatedHere = Pointee->Root->is(Place::Kind::Heap) && !Pointee->Root->Type.isNull();
    if (!Owned.single() || (!IsUnique && !WasAllocatedHere)) {
      M.Loans.forgive(Object);
      continue;
    }
    // What the pointer held before the analysis began may be a tree of any depth, so that destructor is not run.
    if (Owned.Owns)
      destroy(M, Value::at(Pointee), Pointee->Type.isNull() ? M.Types.contentOf(Type) : Pointee->Type);
    expire(M, Object);
  }
}

/// Returns the constructor or the assignment that the user wrote for this transfer, or null.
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

static void transferContainer(const Machine &M, const Value &From, const Value &To, QualType Type, Transfer How,
                              Into Dest) {
  const Value Source = M.Mem.storage(From);
  const Value Destination = M.Mem.storage(To);
  const Term *Size = M.Mem.sizeOf(Source, Type);
  if (How == Transfer::Move) {
    if (Dest == Into::Existing)
      destroyElements(M, Destination, M.Types.contentOf(Type), Use::Reallocate);
    M.Loans.touch(Source, Use::Pass);
    relocate(M, Source, Destination);
    M.Mem.setSize(Source, M.Numbers.constant(0));
  } else {
    M.Loans.touch(Source, Use::Read, Coverage::Deep);
    M.Loans.touch(Destination, Use::Write, Coverage::Deep);
    if (const Place *Original = Source.single(); Original && Destination.single())
      for (const Cell &C : M.Mem.cells().cellsNear(Original))
        if (C.Where->startsWith(Original))
          M.Mem.cells().set(M.Names.rebase(C.Where, Original, Destination.single()), C.Held);
  }
  M.Mem.setSize(Destination, Size);
}

void transfer(const Machine &M, const Value &From, const Value &To, QualType Type, Transfer How, Into Dest) {
  const bool Moves = How == Transfer::Move;
  switch (M.Types.of(Type)) {
  case Role::Number:
  case Role::Pointer:
  case Role::View:
    M.Loans.touch(To, Use::Write);
    return M.Mem.store(To, M.read({From, Type}));
  case Role::Container:
    return transferContainer(M, From, To, Type, How, Dest);
  case Role::Handle:
    M.Loans.release(To);
    return relocate(M, From, To);
  case Role::SmartPointer:
  case Role::Function: {
    const Value Owned = M.Mem.loadPointer(From);
    if (Moves)
      M.Mem.store(From, M.Mem.constant(0));
    if (Dest == Into::Existing)
      dropOwner(M, To, Type);
    return own(M, To, Owned);
  }
  case Role::Optional: {
    const Term *Engaged = M.Mem.sizeOf(From);
    if (constantOf(Engaged) != 0)
      transfer(M, M.Mem.part(From, 0), M.Mem.part(To, 0), M.Types.contentOf(Type), How, Dest);
    else if (Dest == Into::Existing)
      destroy(M, To, Type);
    return M.Mem.setSize(To, Engaged);
  }
  case Role::Record:
    if (const CXXMethodDecl *Written = writtenTransfer(*Type->getAsCXXRecordDecl(), Moves, Dest == Into::Existing)) {
      M.Calls.callImplicitly(*Written, {To, Type}, Operand{.Given = From, .Type = Type, .Expires = Moves});
      return;
    }
    [[fallthrough]];
  case Role::Array:
  case Role::Tuple:
  case Role::Opaque:
    return transferParts(M, From, To, Type, How, Dest);
  }
}

void transferParts(const Machine &M, const Value &From, const Value &To, QualType Type, Transfer How, Into Dest) {
  const Role Own = M.Types.of(Type);
  if (Own == Role::Opaque || (Own == Role::Array && M.Types.isPlain(Type))) {
    M.Loans.touch(From, Use::Read);
    M.Loans.touch(To, Use::Write);
    return;
  }
  const SmallVector<Part, 4> Sources = partsOf(M, From, Type);
  const SmallVector<Part, 4> Destinations = partsOf(M, To, Type);
  for (const auto &[Source, Destination] : llvm::zip_equal(Sources, Destinations))
    if (Source.Type->isReferenceType() && Dest == Into::Existing) // A `std::tie` assigns to what it refers to.
      transfer(M, M.Mem.load(Source.Address, Source.Type), M.Mem.load(Destination.Address, Source.Type),
               Source.Type.getNonReferenceType(), Transfer::Copy, Dest);
    else
      transfer(M, Source.Address, Destination.Address, Source.Type, How, Dest);
  if (How == Transfer::Move && Own == Role::Array) // Handles beyond the first few elements have moved too.
    M.Loans.forgive(From);
}

void exchange(const Machine &M, const Value &A, const Value &B, QualType Type) {
  if (A.single() && A.single() == B.single())
    return;
  const Value Spare = M.Mem.allocate(Type, Label::Spare);
  transfer(M, A, Spare, Type, Transfer::Move, Into::New);
  // If either is one of several, nothing was moved out of it, and assigning to it would seem to free its storage.
  const Into Dest = A.single() && B.single() ? Into::Existing : Into::New;
  transfer(M, B, A, Type, Transfer::Move, Dest);
  transfer(M, Spare, B, Type, Transfer::Move, Dest);
  M.Mem.renew(Spare.single());
}

void destroy(const Machine &M, const Value &Object, QualType Type) {
  if (!Type.isDestructedType())
    return;
  switch (M.Types.of(Type)) {
  case Role::Container:
    return destroyElements(M, M.Mem.storage(Object), M.Types.contentOf(Type), Use::Destroy);
  case Role::Array:
    return destroyElements(M, Object, M.Types.contentOf(Type), Use::Destroy);
  case Role::SmartPointer:
  case Role::Function:
    return dropOwner(M, Object, Type);
  case Role::Optional:
    if (constantOf(M.Mem.sizeOf(Object)) != 0)
      destroy(M, M.Mem.part(Object, 0), M.Types.contentOf(Type));
    return M.Loans.release(Object);
  case Role::Record:
    // A record is not released as a whole. It may be a base, whose address is also that of the derived class's members.
    if (const CXXDestructorDecl *Destructor = Type->getAsCXXRecordDecl()->getDestructor();
        Destructor && Destructor->isUserProvided() && libraryOf(*Destructor) == Library::None)
      M.Calls.callImplicitly(*Destructor, {Object, Type}, {});
    break;
  case Role::Tuple:
    // Libraries destroy a tuple's members in different orders, so its handles are taken to go first.
    M.Loans.release(Object);
    break;
  default:
    return M.Loans.release(Object);
  }
  const SmallVector<Part, 4> Members = partsOf(M, Object, Type);
  for (const Part &Member : llvm::reverse(Members))
    destroy(M, Member.Address, Member.Type);
}

void destroyLocal(const Machine &M, const VarDecl &Variable) {
  const Value Object = M.Mem.objectOf(Variable);
  if (!Variable.getType()->isReferenceType())
    destroy(M, Object, Variable.getType());
  else if (const Place *Bound = Object.single();
           Bound && Bound->Root->is(Place::Kind::Temporary) && !Bound->Root->Type.isNull())
    destroy(M, Value::at(Bound->Root), Bound->Root->Type);
}

void destroyElements(const Machine &M, const Value &Array, QualType Element, Use How) {
  // A destructor can matter only for an element that has a handle or a cell within it.
  if (const Place *Whole = Array.single(); Whole && Element.isDestructedType()) {
    llvm::SmallSetVector<const Place *, 4> Mentioned;
    const auto Mention = [&](const Place *P) {
      while (P && P->Parent != Whole)
        P = P->Parent;
      if (P && P->is(Place::Kind::Element))
        Mentioned.insert(P);
    };
    for (const Holding &H : M.Loans.holdings())
      Mention(H.Handle);
    for (const Cell &C : M.Mem.cells().cellsNear(Whole))
      Mention(C.Where);
    for (const Place *One : Mentioned)
      destroy(M, Value::at(One), Element);
  }
  expire(M, Array, How);
}

void expire(const Machine &M, const Value &Object, Use How) {
  assert((How == Use::Destroy || How == Use::Reallocate) && "only these uses end the life of memory");
  M.Loans.release(Object);
  M.Loans.touch(Object, How, Coverage::Deep);
  if (const Place *Only = Object.single())
    M.Mem.cells().erase(Only);
}

} // namespace ferry::borrow
