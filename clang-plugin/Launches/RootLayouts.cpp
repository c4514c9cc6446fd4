// The part of `LayoutBuilder` that describes where paths start: a launch's root, a whole object, or the table of
// globals.

#include "Launches/LayoutBuilder.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace ferry {

using Kind = TypeLayout::Kind;

TypeLayout &LayoutBuilder::rootWith(FieldLayout First) {
  TypeLayout &Root = Store.emplace_back();
  Root.TheKind = Kind::Record;
  Root.Name = "root";
  Root.IsPlain = false;
  Root.Size = Root.Alignment = First.Type->Size;
  Root.Fields.push_back(std::move(First));
  return Root;
}

const TypeLayout &LayoutBuilder::rootOfStaging(QualType Object) {
  const TypeLayout &Root = rootWith({.Type = &referenceTo(Object), .Argument = 0});
  describePointees();
  return Root;
}

const TypeLayout &LayoutBuilder::rootOf(const Launch &L) {
  const CXXRecordDecl *Callable = L.bodyType()->getAsCXXRecordDecl();
  TypeLayout &Root = rootWith({.Type = &referenceTo(L.bodyType()), .ByValue = Callable && Callable->isLambda()});
  for (const auto &[Position, Parameter] : llvm::enumerate(L.parameterTypes())) {
    const bool ByValue = !Parameter->isReferenceType();
    Root.Fields.push_back({.Offset = Root.Size,
                           .Type = &referenceTo(ByValue ? Parameter.withConst() : Parameter->getPointeeType()),
                           .Argument = Position,
                           .ByValue = ByValue});
    Root.Size += Root.Alignment;
  }
  if (const QualType Shape = lookUp<FieldDecl>(L.Record, "shape")->getType(); Shape->isReferenceType()) {
    Root.Fields.push_back({.Offset = Root.Size, .Type = &referenceTo(Shape->getPointeeType()), .ByValue = true});
    Root.Size += Root.Alignment;
  }
  describePointees();
  return Root;
}

const TypeLayout &LayoutBuilder::wholeOf(const CXXRecordDecl &Class) {
  const TypeLayout *Layout = &layoutOf(Context.getCanonicalTagType(&Class));
  if (Class.getNumVBases() != 0) {
    TypeLayout &Whole = Store.emplace_back();
    std::tie(Whole.TheKind, Whole.Name, Whole.Size, Whole.Alignment, Whole.IsPlain) =
        std::tuple(Kind::Record, Layout->Name, Layout->Size, Layout->Alignment, false);
    describeFields(Class, /*IsWhole=*/true, Whole);
    Layout = &Whole;
  }
  describePointees();
  return *Layout;
}

FieldLayout LayoutBuilder::entryFor(const VarDecl &Variable, bool IsFlag) {
  const QualType Type = IsFlag ? Context.CharTy.withConst() : Variable.getMostRecentDecl()->getType();
  FieldLayout Entry{.Name = Variable.getName().str(), .Type = &referenceTo(Type)};
  if (Type->isReferenceType()) { // The table has the address of the reference itself.
    TypeLayout &Outer = Store.emplace_back();
    Outer.TheKind = Kind::Reference;
    Outer.Size = Outer.Alignment = Entry.Type->Size;
    Outer.IsPlain = false;
    Outer.Element = &layoutOf(Type);
    Entry.Type = &Outer;
  }
  describePointees();
  return Entry;
}

const TypeLayout &LayoutBuilder::tableOf(std::vector<FieldLayout> Entries, LayoutStore &Store) {
  TypeLayout &Table = Store.emplace_back();
  Table.TheKind = Kind::Record;
  Table.Name = "variables";
  Table.IsPlain = false;
  for (const FieldLayout &Entry : Entries)
    Table.Size = std::max(Table.Size, Entry.Offset + Entry.Type->Size);
  Table.Fields = std::move(Entries);
  return Table;
}

} // namespace ferry
