// The models of the members of views, arrays and containers, and of the free functions with the same names.

#include "Borrow/Models/Constructors.h"
#include "Borrow/Models/Escapes.h"
#include "Borrow/Models/Library.h"
#include "Borrow/Models/Objects.h"
#include "Borrow/Models/Ranges.h"

#include "clang/AST/ExprCXX.h"

using namespace clang;

namespace ferry::borrow {

/// Returns the subscript for an index or a map's key. Equal string literals, and the same const variable, get the same.
static const Term *subscriptFor(const Machine &M, const Operand &Key) {
  const Expr *Written = Key.Source ? Key.Source->IgnoreUnlessSpelledInSource() : nullptr;
  if (const auto *Text = dyn_cast_or_null<StringLiteral>(Written))
    return M.Numbers.constant(static_cast<uint32_t>(llvm::hash_value(Text->getBytes())));
  if (M.Types.of(Key.Type) == Role::Number)
    return M.readNumber(Key);
  const Place *Object = Key.Given.single();
  const bool IsConstant = Object && Key.Type.isConstQualified() && Object->is(Place::Kind::Variable);
  return IsConstant ? M.Numbers.symbol(Object) : M.Mem.unknown();
}

/// Models a span's `first`, `last` and `subspan`. Bounds that are template arguments are left unknown.
static Value callSubspan(const Machine &M, const Call &C, const Value &Array) {
  const ArrayRef<Operand> Bounds = C.rest();
  const auto After = [&](const Term *Skipped) {
    return M.Numbers.subtract(M.Mem.sizeOf(Array, C.Arguments.front().Type), Skipped);
  };
  const Term *Offset = M.Numbers.constant(0);
  const Term *Count = Bounds.empty() ? M.Mem.unknown(Label::Count) : M.readNumber(Bounds.back());
  if (C.Name == "last")
    Offset = After(Count);
  if (C.Name == "subspan") {
    Offset = Bounds.empty() ? M.Mem.unknown(Label::Subscript) : M.readNumber(Bounds.front());
    if (Bounds.empty() || isa_and_nonnull<CXXDefaultArgExpr>(Bounds.back().Source))
      Count = After(Offset);
  }
  return Array.map([&](const Place *P) { return M.Names.slice(P, Offset, Count); });
}

std::optional<Value> callOnRange(const Machine &M, const Call &C) {
  const Operand &Range = C.Arguments.front();
  assert(isRange(M.Types.of(Range.Type)) && "the first argument must be a range");
  const Value Array = M.Mem.elementsOf(Range);
  const auto Size = [&] { return M.Mem.sizeOf(Array, Range.Type); };
  if (isOneOf(C.Name, {"size", "ssize", "length"}))
    return Value::of(Size());
  if (C.Name == "empty")
    return Value::of(M.Numbers.logicalNot(Size()));
  if (isOneOf(C.Name, {"capacity", "max_size", "size_bytes", "get_allocator", "extent", "extents", "mapping", "stride",
                       "rows", "cols", "innerSize", "outerSize", "innerStride", "outerStride"}))
    return M.unknownResult(C);
  if (isOneOf(C.Name, {"data", "cdata", "data_handle", "c_str", "begin", "cbegin", "front"}))
    return M.Mem.elementAt(Array, 0);
  if (isOneOf(C.Name, {"end", "cend", "back"}))
    return M.Mem.element(Array, M.Numbers.add(Size(), C.Name == "back" ? -1 : 0));
  if (isOneOf(C.Name, {"rbegin", "crbegin", "rend", "crend"}))
    return M.Mem.element(Array, M.Mem.unknown());
  if (C.HasObject && (C.operation() == OO_Subscript || C.operation() == OO_Call || C.Name == "at") &&
      C.Site->isGLValue())
    return M.Mem.element(Array, C.rest().size() == 1 ? subscriptFor(M, C.rest().front()) : M.Mem.unknown());
  if (isOneOf(C.Name, {"first", "last", "subspan"}))
    return callSubspan(M, C, Array);
  return std::nullopt;
}

/// Models `push_back`, `insert`, `emplace` and their kin, but for the reallocation.
static Value callInsert(const Machine &M, const Call &C) {
  const Operand &Container = C.Arguments.front();
  const Value Array = M.Mem.storage(Container.Given);
  const Term *Size = M.Mem.sizeOf(Array);
  const bool Appends = C.Name.ends_with("_back");
  const bool HasPosition = !Appends && !C.Name.ends_with("_front") && !C.rest().empty();
  const bool HasKey = isMap(Container.Type) && C.rest().size() >= 2;
  const Term *Index = Appends ? Size : M.Mem.unknown(Label::Subscript);
  const Value Added = M.Mem.element(Array, HasKey ? subscriptFor(M, C.rest().front()) : Index);
  const ArrayRef<Operand> Initials = C.rest().drop_front(HasPosition);
  if (C.Name == "insert" && Initials.size() != 1) {
    touchRangesIn(M, Initials, Use::Read, Coverage::Deep);
    for (const Operand &Given : C.rest())
      if (Given.Expires && !M.Types.isValue(Given.Type))
        loseTrackOf(M, Given.Given);
  } else {
    // In a loop, each new element has the same name as the last, whose staged data must not be taken for its own.
    M.Loans.forgiveIf([&](const Holding &H) { return Added.single() && H.Data->startsWith(Added.single()); });
    construct(M, Added, M.Types.contentOf(Container.Type), Initials);
  }
  M.Mem.setSize(Array, Appends ? M.Numbers.add(Size, 1) : M.Mem.unknown(Label::Size));
  return C.Slot.Pointees.empty() ? Added : C.Slot;
}

/// Returns the size that `clear`, `assign`, `resize` or `erase` leaves.
static const Term *sizeAfter(const Machine &M, const Call &C) {
  if (C.Name == "clear")
    return M.Numbers.constant(0);
  const bool IsGiven = C.Name != "erase" && !C.rest().empty() && C.rest().front().Type->isIntegerType() &&
                       libraryOf(*C.Callee) == Library::Standard;
  return IsGiven ? M.readNumber(C.rest().front()) : M.Mem.unknown(Label::Size);
}

std::optional<Value> callOnContainer(const Machine &M, const Call &C) {
  const Operand &Container = C.Arguments.front();
  assert(M.Types.of(Container.Type) == Role::Container && "the first argument must be a container");
  const Value Array = M.Mem.storage(Container.Given);
  const auto Reallocate = [&] {
    if (reallocates(Container.Type))
      M.Loans.touch(Array, Use::Reallocate);
  };
  if (isOneOf(C.Name, {"push_back", "emplace_back", "push_front", "emplace_front", "insert", "emplace", "try_emplace",
                       "insert_or_assign"})) {
    Reallocate();
    return callInsert(M, C);
  }
  if (isOneOf(C.Name, {"reserve", "shrink_to_fit"})) {
    Reallocate();
    return Value();
  }
  if (C.Name == "pop_back") {
    const Term *Last = M.Numbers.add(M.Mem.sizeOf(Array), -1);
    destroy(M, M.Mem.element(Array, Last), M.Types.contentOf(Container.Type));
    M.Loans.touch(M.Mem.element(Array, Last), Use::Reallocate);
    M.Mem.setSize(Array, Last);
    return Value();
  }
  if (isOneOf(C.Name, {"clear", "assign"})) {
    touchRangesIn(M, C.rest(), Use::Read, Coverage::Deep);
    destroyElements(M, Array, M.Types.contentOf(Container.Type), Use::Reallocate);
    M.Mem.setSize(Array, sizeAfter(M, C));
    return Value();
  }
  if (!isOneOf(C.Name, {"resize", "conservativeResize", "erase", "erase_if", "pop_front"}))
    return std::nullopt;

  // Any element may have gone, and unless this is a `resize`, those that are left may have other subscripts.
  Reallocate();
  touchRangesIn(M, C.rest(), C.Name == "erase" ? Use::Pass : Use::Read, Coverage::Deep);
  escapeAt(M, Array, Trust::MayRelease);
  if (const Place *Whole = Array.single(); Whole && C.Name != "resize")
    M.Loans.forgiveIf([&](const Holding &H) { return H.Data != Whole && H.Data->startsWith(Whole); });
  M.Mem.setSize(Array, sizeAfter(M, C));
  return C.Name == "erase" ? M.Mem.element(Array, M.Mem.unknown(Label::Subscript)) : Value();
}

} // namespace ferry::borrow
