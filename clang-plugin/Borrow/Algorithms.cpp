// The functions of a library that have no model of their own: each reads its ranges, and may write one.

#include "Borrow/Interpreter.h"

#include "clang/AST/DeclTemplate.h"

using namespace clang;

namespace ferry::borrow {
namespace {

/// Which of an algorithm's ranges it writes. The iterators' types cannot tell.
enum class Output : uint8_t { None, First, Last, All };

} // namespace

static Output outputOf(const Call &C) {
  StringRef Name = libraryOf(*C.Callee) == Library::Standard ? C.Name : "";
  Name.consume_front("uninitialized_");
  if (isOneOf(Name, {"swap_ranges", "iter_swap"}))
    return Output::All;
  if (Name.contains("copy") || Name.starts_with("set_") || Name.ends_with("_scan") ||
      isOneOf(Name, {"move", "move_backward", "transform", "merge", "partial_sum", "adjacent_difference", "sample"}))
    return Output::Last;
  if (isOneOf(Name, {"fill",        "fill_n",       "generate",         "generate_n",      "iota",      "sort",
                     "stable_sort", "partial_sort", "nth_element",      "reverse",         "rotate",    "shuffle",
                     "shift_left",  "shift_right",  "replace",          "replace_if",      "remove",    "remove_if",
                     "unique",      "partition",    "stable_partition", "inplace_merge",   "make_heap", "push_heap",
                     "pop_heap",    "sort_heap",    "next_permutation", "prev_permutation"}))
    return Output::First;
  return Output::None;
}

/// Whether the declaration itself says `T&` or `T*`, and not some `Iterator` or `Range&&` that became one.
static bool isDeclaredMutable(const Call &C, size_t Position) {
  if (C.HasObject && Position-- == 0)
    return !cast<CXXMethodDecl>(C.Callee)->isConst();
  const FunctionDecl *Declared =
      C.Callee->getPrimaryTemplate() ? C.Callee->getPrimaryTemplate()->getTemplatedDecl() : C.Callee;
  if (Position >= Declared->getNumParams())
    return C.Name.ends_with("scanf");
  const QualType Type = Declared->getParamDecl(Position)->getType();
  return (Type->isLValueReferenceType() || Type->isPointerType()) && !Type->getPointeeType().isConstQualified();
}

SmallVector<Value, 4> Interpreter::rangesIn(ArrayRef<Operand> Arguments) {
  SmallVector<Value, 4> Ranges(Arguments.size());
  for (size_t Position = 0; Position < Arguments.size(); ++Position) {
    const Operand &Argument = Arguments[Position];
    const Role Own = Types.of(Argument.Type);
    if (isCallable(Argument.Type))
      continue;
    Value &Range = Ranges[Position];
    Range = Own == Role::Number || Own == Role::Opaque || Types.isPlain(Argument.Type) ? Argument.Given
                                                                                       : elementsOf(Argument);
    if (Own != Role::Pointer || Position + 1 == Arguments.size() ||
        !ASTContext::hasSameUnqualifiedType(Argument.Type, Arguments[Position + 1].Type))
      continue;
    const Value Ends = elementsOf(Arguments[Position + 1]);
    const auto EndOf = [&](const Place *Start) {
      const auto *Found = llvm::find_if(Ends.Targets, [&](const Place *End) {
        return End->is(Place::Kind::Element) && Start->is(Place::Kind::Element) && End->Parent == Start->Parent;
      });
      return Found == Ends.Targets.end() ? nullptr : *Found;
    };
    if (Range.Targets.empty() || !llvm::all_of(Range.Targets, EndOf))
      continue;
    Range = Range.map([&](const Place *Start) {
      const Term *Count = Numbers.subtract(EndOf(Start)->Begin, Start->Begin);
      return Count == sizeOf(Value::at(Start->Parent), Code.Context.CharTy) ? Start->Parent : Names.run(Start, Count);
    });
    ++Position;
  }
  return Ranges;
}

/// An algorithm hands its callable an element of its first range.
void Interpreter::callBack(const Call &C, ArrayRef<Value> Ranges) {
  const auto *Source = llvm::find_if(C.Arguments, [&](const Operand &Argument) {
    const Role Own = Types.of(Argument.Type);
    return Own != Role::Number && Own != Role::Opaque && !isCallable(Argument.Type);
  });
  SmallVector<Operand, 1> Elements;
  if (Source != C.Arguments.end() && isOneOf(C.Name, {"for_each", "for_each_n"})) {
    const Term *Every = Numbers.every(C.Site, Top->Scope);
    QualType Type =
        Source->Type->isPointerType() ? Source->Type->getPointeeType() : contentOf(Source->Type, Code.Context);
    if (Types.of(Source->Type) == Role::Pointer && !Source->Type->isPointerType() && Type->isPointerType())
      Type = Type->getPointeeType();
    Elements.push_back({Ranges[Source - C.Arguments.begin()].map(
                            [&](const Place *P) { return P->is(Place::Kind::Element) ? P : Names.element(P, Every); }),
                        Type});
  }
  for (const Operand &Argument : C.Arguments)
    // An algorithm takes its callable by value. A matrix with an `operator()` is data.
    if (isCallable(Argument.Type) &&
        (!Argument.Source || Argument.Source->isPRValue() || Types.of(Argument.Type) != Role::Record ||
         Argument.Type->getAsCXXRecordDecl()->isLambda()))
      mayInvoke(Argument, Elements);
}

/// The arguments that are arrays, or that point into one. The end of a pair does not count.
static SmallVector<size_t, 4> arraysAmong(ArrayRef<Operand> Arguments, ArrayRef<Value> Ranges, Roles &Types) {
  SmallVector<size_t, 4> Positions;
  for (const auto &[Position, Argument] : llvm::enumerate(Arguments)) {
    const Role Own = Types.of(Argument.Type);
    const bool EndsPair = Position > 0 && Ranges[Position].Targets.empty() && !Ranges[Position - 1].Targets.empty() &&
                          ASTContext::hasSameUnqualifiedType(Argument.Type, Arguments[Position - 1].Type);
    if (Own >= Role::Pointer && Own <= Role::Container && !isCallable(Argument.Type) && !EndsPair)
      Positions.push_back(Position);
  }
  return Positions;
}

/// Printing, comparing or keeping an address reads nothing there.
static bool usesAddressOnly(const Call &C, QualType Type) {
  if (!Type->isPointerType() || Type->getPointeeType()->isCharType())
    return false;
  if (C.HasObject &&
      (C.operation() == OO_Call || nameOf(C.Arguments.front().Type->getAsCXXRecordDecl()).ends_with("set")))
    return true;
  return C.operation() == OO_LessLess || C.Name.contains("print") || C.Name.contains("format") ||
         isOneOf(C.Name, {"min", "max", "__builtin_prefetch"});
}

static bool isOutput(Output Written, size_t Position, ArrayRef<size_t> Arrays) {
  return llvm::is_contained(Arrays, Position) &&
         (Written == Output::All || (Written == Output::First && Position == Arrays.front()) ||
          (Written == Output::Last && Position == Arrays.back() && Arrays.size() > 1));
}

void Interpreter::touchArguments(const Call &C, ArrayRef<Value> Ranges, ArrayRef<size_t> Arrays) {
  for (const auto &[Position, Argument] : llvm::enumerate(C.Arguments)) {
    const Role Own = Types.of(Argument.Type);
    if (usesAddressOnly(C, Argument.Type) || (Own == Role::Opaque && !Types.isPlain(Argument.Type)))
      continue;
    const bool IsArray = llvm::is_contained(Arrays, Position);
    const bool Writes = isOutput(outputOf(C), Position, Arrays) || isDeclaredMutable(C, Position);
    // Of an array of arrays, an operator compares all, but an algorithm may look at no more than the sizes.
    touch(Ranges[Position], Writes ? Use::Write : Use::Read, C.Name.empty() && IsArray ? Reach::Deep : Reach::Shallow);
    if (Writes && (!IsArray || Own == Role::Pointer))
      escape({Ranges[Position], Code.Context.CharTy}, Trust::MayRelease);
    if (Argument.Expires && Own > Role::Container && !isCallable(Argument.Type))
      relocate(Argument.Given, {});
  }
  if (isOneOf(C.Name, {"free", "realloc"}) || C.operation() == OO_Delete)
    expire(Ranges.front().map(arrayAround));
}

Value Interpreter::callAlgorithm(const Call &C) {
  const SmallVector<Value, 4> Ranges = rangesIn(C.Arguments);
  const SmallVector<size_t, 4> Arrays = arraysAmong(C.Arguments, Ranges, Types);
  const QualType Type = C.Site->getType();
  const Role Returned = Types.of(Type);

  // A view, such as an expression of Eigen's, touches nothing until it is used. An algorithm may return a subrange.
  const bool IsLazy = Returned == Role::View && C.Site->isPRValue() && nameOf(Type->getAsCXXRecordDecl()) != "subrange";
  const bool IsElement =
      libraryOf(*C.Callee) == Library::Eigen && C.HasObject && C.Site->isGLValue() && Returned == Role::Number;
  if (IsLazy || IsElement) {
    Value Viewed;
    for (const size_t Position : Arrays)
      Viewed.include(
          Ranges[Position].map([&](const Place *P) { return Names.slice(arrayAround(P), unknown(1), unknown(2)); }));
    return IsElement ? element(Viewed, Numbers.constant(0)) : Viewed;
  }

  touchArguments(C, Ranges, Arrays);
  callBack(C, Ranges);
  const Operand &First = C.Arguments.front();
  if (C.Site->isGLValue() && First.IsAddress && (C.HasObject || Returned != Role::Number) &&
      ASTContext::hasSameUnqualifiedType(Type, First.Type))
    return First.Given;
  if (Returned == Role::Pointer && C.Site->isPRValue() && !Arrays.empty() && C.Name != "realloc")
    return Ranges[outputOf(C) == Output::Last ? Arrays.back() : Arrays.front()].map(
        [&](const Place *P) { return Names.element(arrayAround(P), unknown(1)); });
  return unknownResult(C);
}

} // namespace ferry::borrow
