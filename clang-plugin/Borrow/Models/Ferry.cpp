// The models of Ferry's own functions: `preload` opens a loan, and a launch lets its arguments escape to a kernel.

#include "Borrow/Models/Escapes.h"
#include "Borrow/Models/Library.h"
#include "Borrow/Models/Objects.h"
#include "Launches/LayoutBuilder.h"

using namespace clang;

namespace ferry::borrow {

/// How many references are followed from a staged object, which may refer to itself.
static constexpr unsigned MaxStagedHops = 6;

/// Returns the array that a container of the user's own keeps behind the pointer at `Member`.
static Value arrayBehind(const Machine &M, const Value &Member) {
  return M.Mem.loadPointer(Member).map([&](const Place *P) {
    // A pointer to the start of an allocation is taken to hold all of it. One into a vector may hold only a part.
    const bool IsWhole =
        P->is(Place::Kind::Element) && constantOf(P->Begin) == 0 && !P->Parent->is(Place::Kind::Elements);
    return IsWhole ? P->Parent : M.Names.sliceFrom(P, M.Mem.unknown(Label::Count));
  });
}

/// Adds the arrays that `preload` stages for an object that is not plain data. They must be those of `planStaging`.
static void findStagedArrays(const Machine &M, const Value &Object, QualType Type, unsigned Hops,
                             SmallVectorImpl<Value> &Arrays) {
  if (Hops > MaxStagedHops || Type->isIncompleteType() || !Type->isConstantSizeType())
    return;
  const Role Own = M.Types.of(Type);
  if (Type->isReferenceType())
    return findStagedArrays(M, M.Mem.load(Object, Type), Type.getNonReferenceType(), Hops + 1, Arrays);
  if (Own == Role::Pointer && classNameOf(Type) == "reference_wrapper")
    return findStagedArrays(M, M.Mem.load(Object, Type), M.Types.contentOf(Type), Hops + 1, Arrays);

  const TypeLayout &Layout = M.Code.Layouts.layoutOf(Type);
  const bool IsContainer = Layout.is(TypeLayout::Kind::Container);
  if (Own == Role::Record || Own == Role::Tuple || (Own == Role::Array && !IsContainer && !Layout.IsPlain)) {
    for (const Part &Member : partsOf(M, Object, Type))
      if (IsContainer && (Member.Type->isPointerType() || M.Types.of(Member.Type) == Role::SmartPointer))
        Arrays.push_back(arrayBehind(M, Member.Address));
      else
        findStagedArrays(M, Member.Address, Member.Type, Hops, Arrays);
  } else if (IsContainer) {
    Arrays.push_back(M.Mem.elementsOf({Object, Type}));
  } else if (Own == Role::Array && Layout.Size > MaxInlineArray) {
    Arrays.push_back(Object);
  }
}

/// Adds what `preload` stages of plain data. A base has the same place as the object around it, so a class is held
/// member by member, which leaves the members of a derived class to the host.
static void findPlainMembers(const Machine &M, const Value &Object, QualType Type, SmallVectorImpl<Value> &Members) {
  if (M.Types.of(Type) != Role::Record)
    return Members.push_back(Object);
  for (const Part &Member : partsOf(M, Object, Type))
    if (Member.IsBase)
      findPlainMembers(M, Object, Member.Type, Members);
    else
      Members.push_back(Member.Address);
}

static Value callPreload(const Machine &M, const Call &C) {
  const auto *Site = dyn_cast<CallExpr>(C.Site);
  const Place *Handle = C.Slot.single();
  if (!Site || !Handle || Site->getNumArgs() == 0)
    return C.Slot;
  const Operand &Object = C.Arguments.back();
  const bool Mutable = C.Name == "preload_mut" && (!Object.Type.isConstQualified() || M.Types.isValue(Object.Type));
  const Loan &Origin = M.Loans.open(M.Mem.unknown(), *Site, Mutable);
  // The handle refers to its object, for `get()`. It keeps a copy of a view.
  M.Mem.store(C.Slot, M.Types.of(Object.Type) == Role::View ? M.Mem.elementsOf(Object) : Object.Given);

  SmallVector<Value, 2> Arrays;
  if (M.Types.isPlain(Object.Type))
    findPlainMembers(M, Object.Given, Object.Type, Arrays);
  else
    findStagedArrays(M, Object.Given, Object.Type, 0, Arrays);
  for (const Value &Array : Arrays)
    M.Loans.hold(Origin, Handle, Array);
  return C.Slot;
}

static bool isInElement(const Place *P) {
  return P->is(Place::Kind::Field) ? isInElement(P->Parent) : P->is(Place::Kind::Element);
}

Value callFerry(const Machine &M, const Call &C) {
  if (isPreload(*C.Callee))
    return callPreload(M, C);
  if (C.Name == "unchecked")
    return C.Arguments.front().Given;

  // The host runs the callable of `offload_args`. Its parameters are the device's memory, so they are left unknown.
  const auto *Callable = llvm::find_if(C.Arguments, [](const Operand &Argument) { return isCallable(Argument.Type); });
  if (C.Name == "offload_args" && Callable != C.Arguments.end())
    M.Calls.mayInvoke(*Callable, {});

  std::vector<QualType> Parameters = M.Code.kernelParameters(C.Site);
  for (const Operand &Argument : llvm::reverse(C.Arguments)) {
    const bool IsCopied = !Parameters.empty() && !Parameters.back()->isReferenceType() &&
                          M.Types.isPlain(Parameters.back()) && M.Types.isPlain(Argument.Type) &&
                          Parameters.back()->isRecordType() == Argument.Type->isRecordType();
    // The host reads an element that is passed by value. A variable that is staged whole stands for its handle.
    if (!IsCopied)
      escape(M, Argument, Trust::Kernel);
    else if (llvm::any_of(Argument.Given.Pointees, isInElement))
      M.Loans.touch(Argument.Given, Use::Read);
    if (!Parameters.empty())
      Parameters.pop_back();
  }
  return M.unknownResult(C);
}

} // namespace ferry::borrow
