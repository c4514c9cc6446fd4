// The model of every library function that has none of its own. It reads the ranges that it is given, but for those
// that its name or its declaration says that it writes.

#include "Borrow/Models/Escapes.h"
#include "Borrow/Models/Library.h"
#include "Borrow/Models/Objects.h"
#include "Borrow/Models/Ranges.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"

using namespace clang;

namespace ferry::borrow {
namespace {

/// Says which of its ranges an algorithm writes. That goes by its name, since `std::accumulate` takes the same
/// iterators as `std::sort`.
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

/// Runs the callables among the arguments. `for_each` hands its callable each element, which that may write.
static void callBack(const Machine &M, const Call &C, ArrayRef<Value> Ranges) {
  const auto *Source = llvm::find_if(C.Arguments, [&](const Operand &Argument) {
    const Role Own = M.Types.of(Argument.Type);
    return Own != Role::Number && Own != Role::Opaque && !isCallable(Argument.Type);
  });
  SmallVector<Operand, 1> Elements;
  if (Source != C.Arguments.end() && isOneOf(C.Name, {"for_each", "for_each_n"})) {
    const Term *Every = M.Mem.everySubscript(C.Site);
    QualType Type = Source->Type->isPointerType() ? Source->Type->getPointeeType() : M.Types.contentOf(Source->Type);
    // A vector's iterator is a template over the pointer to its element.
    if (M.Types.of(Source->Type) == Role::Pointer && !Source->Type->isPointerType() && Type->isPointerType())
      Type = Type->getPointeeType();
    Elements.push_back({Ranges[Source - C.Arguments.begin()].map([&](const Place *P) {
                          return P->is(Place::Kind::Element) ? P : M.Names.element(P, Every);
                        }),
                        Type});
  }
  for (const Operand &Argument : C.Arguments)
    // An algorithm takes its callable by value. A class that it takes by reference is data, as a matrix is.
    if (isCallable(Argument.Type) &&
        (!Argument.Source || Argument.Source->isPRValue() || M.Types.of(Argument.Type) != Role::Record ||
         Argument.Type->getAsCXXRecordDecl()->isLambda()))
      M.Calls.mayInvoke(Argument, Elements);
}

/// Returns the positions of the arguments that are arrays or point into one. The end of a pair does not count.
static SmallVector<size_t, 4> arraysAmong(const Machine &M, ArrayRef<Operand> Arguments, ArrayRef<Value> Ranges) {
  SmallVector<size_t, 4> Positions;
  for (const auto &[Position, Argument] : llvm::enumerate(Arguments)) {
    const Role Own = M.Types.of(Argument.Type);
    const bool EndsPair = Position > 0 && Ranges[Position].Pointees.empty() && !Ranges[Position - 1].Pointees.empty() &&
                          ASTContext::hasSameUnqualifiedType(Argument.Type, Arguments[Position - 1].Type);
    if ((Own == Role::Pointer || isRange(Own)) && !isCallable(Argument.Type) && !EndsPair)
      Positions.push_back(Position);
  }
  return Positions;
}

/// Whether the call only prints, compares or keeps a pointer of this type, and so reads nothing there.
static bool usesAddressOnly(const Call &C, QualType Type) {
  if (!Type->isPointerType() || Type->getPointeeType()->isCharType())
    return false;
  if (C.HasObject && (C.operation() == OO_Call || classNameOf(C.Arguments.front().Type).ends_with("set")))
    return true;
  return C.operation() == OO_LessLess || C.Name.contains("print") || C.Name.contains("format") ||
         isOneOf(C.Name, {"min", "max", "__builtin_prefetch"});
}

static bool isOutput(Output Written, size_t Position, ArrayRef<size_t> Arrays) {
  return llvm::is_contained(Arrays, Position) &&
         (Written == Output::All || (Written == Output::First && Position == Arrays.front()) ||
          (Written == Output::Last && Position == Arrays.back() && Arrays.size() > 1));
}

static void touchArguments(const Machine &M, const Call &C, ArrayRef<Value> Ranges, ArrayRef<size_t> Arrays) {
  for (const auto &[Position, Argument] : llvm::enumerate(C.Arguments)) {
    const Role Own = M.Types.of(Argument.Type);
    if (usesAddressOnly(C, Argument.Type) || (Own == Role::Opaque && !M.Types.isPlain(Argument.Type)))
      continue;
    const bool IsArray = llvm::is_contained(Arrays, Position);
    const bool Writes = isOutput(outputOf(C), Position, Arrays) || isDeclaredMutable(C, Position);
    // In a vector of vectors, an operator such as `==` reads the rows, but an algorithm may look only at their sizes.
    M.Loans.touch(Ranges[Position], Writes ? Use::Write : Use::Read,
                  C.Name.empty() && IsArray ? Coverage::Deep : Coverage::Shallow);
    if (Writes && (!IsArray || Own == Role::Pointer))
      escapeAt(M, Ranges[Position], Trust::MayRelease);
    if (Argument.Expires && !isValue(Own) && !isRange(Own) && !isCallable(Argument.Type))
      loseTrackOf(M, Argument.Given);
  }
  if (isOneOf(C.Name, {"free", "realloc"}) || C.operation() == OO_Delete)
    expire(M, Ranges.front().map(arrayAround));
}

Value callAlgorithm(const Machine &M, const Call &C) {
  const SmallVector<Value, 4> Ranges = rangesIn(M, C.Arguments);
  const SmallVector<size_t, 4> Arrays = arraysAmong(M, C.Arguments, Ranges);
  const QualType Type = C.Site->getType();
  const Role Returned = M.Types.of(Type);

  // A function that returns a view, such as a range adaptor or an expression of Eigen's, touches nothing until the view
  // is used. But a `subrange` is what `std::ranges::remove` and others return after doing their work.
  const bool IsLazy = Returned == Role::View && C.Site->isPRValue() && classNameOf(Type) != "subrange";
  const bool IsElement =
      libraryOf(*C.Callee) == Library::Eigen && C.HasObject && C.Site->isGLValue() && Returned == Role::Number;
  if (IsLazy || IsElement) {
    Value Viewed;
    for (const size_t Position : Arrays)
      Viewed.include(Ranges[Position].map([&](const Place *P) {
        return M.Names.slice(arrayAround(P), M.Mem.unknown(Label::Subscript), M.Mem.unknown(Label::Count));
      }));
    return IsElement ? M.Mem.elementAt(Viewed, 0) : Viewed;
  }

  touchArguments(M, C, Ranges, Arrays);
  callBack(M, C, Ranges);
  // A function such as `+=` returns its first argument, and one such as `std::find` an iterator into its range.
  const Operand &First = C.Arguments.front();
  if (C.Site->isGLValue() && First.IsAddress && (C.HasObject || Returned != Role::Number) &&
      ASTContext::hasSameUnqualifiedType(Type, First.Type))
    return First.Given;
  if (Returned == Role::Pointer && C.Site->isPRValue() && !Arrays.empty() && C.Name != "realloc")
    return Ranges[outputOf(C) == Output::Last ? Arrays.back() : Arrays.front()].map(
        [&](const Place *P) { return M.Names.element(arrayAround(P), M.Mem.unknown(Label::Subscript)); });
  return M.unknownResult(C);
}

} // namespace ferry::borrow
