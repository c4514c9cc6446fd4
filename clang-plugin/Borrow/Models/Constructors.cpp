#include "Borrow/Models/Constructors.h"

#include "Borrow/Models/Escapes.h"
#include "Borrow/Models/Objects.h"
#include "Borrow/Models/Ranges.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"

using namespace clang;

namespace ferry::borrow {

/// Ferry's two kinds of handle count as the same, since they differ only in whether their destructors throw.
static bool isSameType(QualType A, QualType B) {
  return ASTContext::hasSameUnqualifiedType(A, B) ||
         (isHandle(A->getAsCXXRecordDecl()) && isHandle(B->getAsCXXRecordDecl()));
}

SmallVector<Operand, 4> withoutTags(ArrayRef<Operand> Arguments) {
  SmallVector<Operand, 4> Kept;
  for (const Operand &Argument : Arguments)
    if (!isa_and_nonnull<CXXDefaultArgExpr>(Argument.Source) &&
        !isOneOf(classNameOf(Argument.Type), {"nullopt_t", "allocator", "default_delete"}))
      Kept.push_back(Argument);
  return Kept;
}

SmallVector<Operand, 4> unpack(const Machine &M, const Operand &Tuple) {
  SmallVector<Operand, 4> Members;
  for (const auto &[Address, Type, IsBase] : partsOf(M, Tuple.Given, Tuple.Type))
    Members.push_back({.Given = Type->isReferenceType() ? M.Mem.load(Address, Type) : Address,
                       .Type = Type.getNonReferenceType(),
                       .Expires = Tuple.Expires && !Type->isLValueReferenceType()});
  return Members;
}

/// Returns the one constructor that the arguments fit, or null. This stands in for overload resolution.
static const CXXConstructorDecl *constructorFor(const CXXRecordDecl &Class, ArrayRef<Operand> Arguments) {
  SmallVector<const CXXConstructorDecl *, 2> Fitting;
  for (const CXXConstructorDecl *Candidate : Class.ctors())
    if (!Candidate->isCopyOrMoveConstructor() && Candidate->isReferenced() &&
        Candidate->getMinRequiredArguments() <= Arguments.size() && Arguments.size() <= Candidate->getNumParams())
      Fitting.push_back(Candidate);
  if (Fitting.size() > 1)
    llvm::erase_if(Fitting, [&](const CXXConstructorDecl *Candidate) {
      return llvm::any_of(llvm::zip(Candidate->parameters(), Arguments), [](const auto &Pair) {
        return !isSameType(std::get<0>(Pair)->getType().getNonReferenceType(), std::get<1>(Pair).Type);
      });
    });
  return Fitting.size() == 1 ? Fitting.front() : nullptr;
}

void constructRecord(const Machine &M, const Value &Object, QualType Type, ArrayRef<Operand> Arguments) {
  assert(Type->getAsCXXRecordDecl() && "a record or a tuple is a class");
  const CXXRecordDecl &Class = *Type->getAsCXXRecordDecl();
  if (libraryOf(Class) != Library::None || Class.isAggregate()) {
    const SmallVector<Part, 4> Members = partsOf(M, Object, Type);
    SmallVector<Operand, 4> Initials(Arguments);
    if (Arguments.size() == 1 && classNameOf(Arguments.front().Type) == nameOf(&Class))
      Initials = unpack(M, Arguments.front()); // This converts a pair or a tuple of other types.
    for (const auto &[Member, Initial] : llvm::zip(Members, Initials))
      construct(M, Member.Address, Member.Type, Initial);
    if (!Initials.empty() || libraryOf(Class) != Library::None)
      return;
  }
  if (const CXXConstructorDecl *Constructor = constructorFor(Class, Arguments))
    M.Calls.callImplicitly(*Constructor, {Object, Type}, Arguments);
  else
    for (const Operand &Argument : Arguments)
      escape(M, Argument, Trust::MayRelease);
}

static void constructContainer(const Machine &M, const Value &Object, QualType Type, ArrayRef<Operand> Arguments) {
  const Value Array = M.Mem.storage(Object);
  const Term *Size = Arguments.empty() ? M.Numbers.constant(0) : M.Mem.unknown(Label::FirstSize);
  touchRangesIn(M, Arguments, Use::Read, Coverage::Deep);
  const bool FillsVector = classNameOf(Type) == "vector" && !Arguments.empty();
  if (FillsVector && Arguments.front().Type->isIntegerType()) {
    Size = M.readNumber(Arguments.front());
  } else if (FillsVector && classNameOf(Arguments.front().Type) == "initializer_list") {
    const Value List = M.Mem.elementsOf(Arguments.front());
    Size = M.Mem.sizeOf(List);
    if (const QualType Element = M.Types.contentOf(Type); !M.Types.isPlain(Element))
      for (int64_t Index = 0; Index < constantOf(Size).value_or(0); ++Index)
        transfer(M, M.Mem.elementAt(List, Index), M.Mem.elementAt(Array, Index), Element, Transfer::Copy, Into::New);
  }
  M.Mem.setSize(Array, Size);
}

/// Constructs a smart pointer or a `std::function`.
static void constructOwner(const Machine &M, const Value &Object, QualType Type, ArrayRef<Operand> Arguments) {
  if (Arguments.empty() || Arguments.front().Type->isNullPtrType())
    return M.Mem.store(Object, M.Mem.constant(0));
  const Operand &First = Arguments.front();
  if (M.Types.of(Type) == Role::Function) {
    if (First.Type->isFunctionType())
      return M.Mem.store(Object, First.Given);
    const Value Callable = M.Mem.allocate(First.Type.getUnqualifiedType(), Label::Callable);
    construct(M, Callable, First.Type.getUnqualifiedType(), First);
    return own(M, Object, Callable);
  }
  if (M.Types.of(First.Type) == Role::SmartPointer)
    return transfer(M, First.Given, Object, Type, transferFrom(First), Into::New);
  if (Arguments.size() > 1) // A deleter of the user's own need not destroy anything.
    return M.Mem.store(Object, {});
  own(M, Object, M.Mem.elementsOf(First));
}

/// Constructs an object whose content the checker does not follow. It reads its arguments, and takes those that expire.
static void constructOpaque(const Machine &M, QualType Type, ArrayRef<Operand> Arguments) {
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  if (Arguments.empty() || !Class)
    return;
  if (isOneOf(nameOf(Class), {"thread", "jthread"}))
    return M.Calls.mayInvoke(Arguments.front(), Arguments.drop_front());
  // A `ferry::Buffer` copies an array from wherever it is newest. Only from a range adaptor does the host fill it.
  const bool Reads = libraryOf(*Class) != Library::Ferry || llvm::any_of(Arguments, [](const Operand &Argument) {
                       return classNameOf(Argument.Type).ends_with("_view");
                     });
  touchRangesIn(M, Arguments, Reads ? Use::Read : Use::Pass, Coverage::Shallow);
  for (const Operand &Argument : Arguments)
    if (Argument.Expires && !M.Types.isValue(Argument.Type))
      loseTrackOf(M, Argument.Given);
}

void construct(const Machine &M, const Value &Object, QualType Type, ArrayRef<Operand> Arguments) {
  const SmallVector<Operand, 4> Kept = withoutTags(Arguments);
  const Role Own = M.Types.of(Type);
  if (isValue(Own))
    return M.Mem.store(Object, makeValue(M, Type, Kept));
  if (Kept.size() == 1 && isSameType(Kept.front().Type, Type))
    return transfer(M, Kept.front().Given, Object, Type, transferFrom(Kept.front()), Into::New);
  switch (Own) {
  case Role::Container:
    return constructContainer(M, Object, Type, Kept);
  case Role::SmartPointer:
  case Role::Function:
    return constructOwner(M, Object, Type, Kept);
  case Role::Optional:
    if (!Kept.empty())
      construct(M, M.Mem.part(Object, 0), M.Types.contentOf(Type),
                ArrayRef(Kept).drop_front(classNameOf(Kept.front().Type) == "in_place_t"));
    return M.Mem.setSize(Object, M.Numbers.constant(!Kept.empty()));
  case Role::Record:
  case Role::Tuple:
    return constructRecord(M, Object, Type, Kept);
  default:
    return constructOpaque(M, Type, Kept);
  }
}

void assign(const Machine &M, const Operand &To, const Operand &From) {
  if (isSameType(To.Type, From.Type) && From.IsAddress)
    return transfer(M, From.Given, To.Given, To.Type, transferFrom(From), Into::Existing);
  if (M.Types.of(To.Type) == Role::Tuple) {
    const SmallVector<Operand, 4> Sources = unpack(M, From);
    const SmallVector<Operand, 4> Destinations = unpack(M, To);
    for (const auto &[Source, Destination] : llvm::zip(Sources, Destinations))
      assign(M, Destination, Source);
    return;
  }
  const Value Converted = M.Mem.allocate(To.Type, Label::Converted);
  construct(M, Converted, To.Type, From);
  transfer(M, Converted, To.Given, To.Type, Transfer::Move, Into::Existing);
  M.Mem.renew(Converted.single());
}

} // namespace ferry::borrow
