#include "Borrow/Models/Ranges.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace ferry::borrow {

/// Returns the slices from `Starts` to `Ends`, or nothing unless each start has an end in the same array.
static std::optional<Value> between(const Machine &M, const Value &Starts, const Value &Ends) {
  const auto EndOf = [&](const Place *Start) {
    const auto *Found = llvm::find_if(Ends.Pointees, [&](const Place *End) {
      return End->is(Place::Kind::Element) && Start->is(Place::Kind::Element) && End->Parent == Start->Parent;
    });
    return Found == Ends.Pointees.end() ? nullptr : *Found;
  };
  if (Starts.Pointees.empty() || !llvm::all_of(Starts.Pointees, EndOf))
    return std::nullopt;
  return Starts.map([&](const Place *Start) {
    const Term *Count = M.Numbers.subtract(EndOf(Start)->Begin, Start->Begin);
    return Count == M.Mem.sizeOf(Value::at(Start->Parent)) ? Start->Parent : M.Names.sliceFrom(Start, Count);
  });
}

SmallVector<Value, 4> rangesIn(const Machine &M, ArrayRef<Operand> Arguments) {
  SmallVector<Value, 4> Ranges(Arguments.size());
  for (size_t Position = 0; Position < Arguments.size(); ++Position) {
    const Operand &Argument = Arguments[Position];
    const Role Own = M.Types.of(Argument.Type);
    if (isCallable(Argument.Type))
      continue;
    Value &Range = Ranges[Position];
    Range = Own == Role::Opaque || M.Types.isPlain(Argument.Type) ? Argument.Given : M.Mem.elementsOf(Argument);
    if (Own != Role::Pointer || Position + 1 == Arguments.size() ||
        !ASTContext::hasSameUnqualifiedType(Argument.Type, Arguments[Position + 1].Type))
      continue;
    if (std::optional<Value> Slices = between(M, Range, M.Mem.elementsOf(Arguments[Position + 1]))) {
      Range = std::move(*Slices);
      ++Position;
    }
  }
  return Ranges;
}

void touchRangesIn(const Machine &M, ArrayRef<Operand> Arguments, Use How, Coverage Covered) {
  for (const Value &Range : rangesIn(M, Arguments))
    M.Loans.touch(Range, How, Covered);
}

Value startOf(const Machine &M, const Operand &Range) {
  if (M.Types.of(Range.Type) == Role::Record)
    for (const CXXMethodDecl *Method : Range.Type->getAsCXXRecordDecl()->methods())
      if (isOneOf(nameOf(Method), {"data", "begin"}) && Method->param_empty() && Method->hasBody() &&
          M.Types.of(Method->getReturnType()) == Role::Pointer)
        return M.Calls.callImplicitly(*Method, Range, {});
  return {};
}

static Value makePointer(const Machine &M, const Operand &From) {
  return M.Types.of(From.Type) == Role::Array ? M.Mem.elementAt(From.Given, 0) : M.Mem.elementsOf(From);
}

/// A view is made of a range, of two iterators, or of a pointer and the sizes of its dimensions.
static Value makeView(const Machine &M, ArrayRef<Operand> Arguments) {
  const Operand &First = Arguments.front();
  const Role Given = M.Types.of(First.Type);
  if (Given == Role::Record)
    return startOf(M, First).map([&](const Place *P) { return M.Names.sliceFrom(P, M.Mem.unknown(Label::Count)); });
  const bool IsCounted = Arguments.size() >= 2 && Arguments[1].Type->isIntegerType();
  if (Given != Role::Pointer && (Given != Role::Array || !IsCounted))
    return rangesIn(M, First).front();
  if (Arguments.size() >= 2 && M.Types.of(Arguments[1].Type) == Role::Pointer)
    return rangesIn(M, Arguments).front();

  const Term *Count = IsCounted ? M.readNumber(Arguments[1]) : M.Mem.unknown(Label::Count);
  for (const Operand &Size : Arguments.drop_front(std::min<size_t>(2, Arguments.size())))
    Count =
        Size.Type->isIntegerType() ? M.Numbers.apply(BO_Mul, Count, M.readNumber(Size)) : M.Mem.unknown(Label::Count);
  return makePointer(M, First).map([&](const Place *P) {
    const bool IsWhole =
        P->is(Place::Kind::Element) && constantOf(P->Begin) == 0 && M.Mem.sizeOf(Value::at(P->Parent)) == Count;
    return IsWhole ? P->Parent : M.Names.sliceFrom(P, Count);
  });
}

Value makeValue(const Machine &M, QualType Type, ArrayRef<Operand> Arguments) {
  if (Arguments.empty())
    return M.Mem.constant(0);
  const Operand &First = Arguments.front();
  const bool WrapsReference =
      isOneOf(classNameOf(Type), {"reference_wrapper", "atomic_ref"}) && classNameOf(First.Type) != classNameOf(Type);
  if (Type->isReferenceType() || WrapsReference)
    return classNameOf(First.Type) == "reference_wrapper" ? M.Mem.elementsOf(First) : First.Given;
  const Role Wanted = M.Types.of(Type);
  if (Wanted == Role::Number)
    return M.Types.of(First.Type) == Role::Number ? M.read(First) : Value();
  return Wanted == Role::Pointer ? makePointer(M, First) : makeView(M, Arguments);
}

} // namespace ferry::borrow
