// The part of `LayoutBuilder` that recognises a container, and finds the members that lead to its elements.

#include "Launches/LayoutBuilder.h"

#include "clang/Sema/Sema.h"

using namespace clang;

namespace ferry {

using Kind = TypeLayout::Kind;

CXXRecordDecl *LayoutBuilder::traitsOf(const CXXRecordDecl &Class) {
  auto *Template = lookUp<ClassTemplateDecl>(ferryNamespace(Context, {"detail"}), "Container");
  const SourceLocation Where = Class.getLocation();
  TemplateArgumentListInfo Arguments(Where, Where);
  Arguments.addArgument(
      Semantics.getTrivialTemplateArgumentLoc(QualType(Context.getCanonicalTagType(&Class)), {}, Where));
  const QualType Traits =
      Semantics.CheckTemplateIdType(ElaboratedTypeKeyword::None, TemplateName(Template), Where, Arguments,
                                    /*Scope=*/nullptr, /*ForNestedNameSpecifier=*/false);
  return !Traits.isNull() && Semantics.isCompleteType(Where, Traits) ? Traits->getAsCXXRecordDecl() : nullptr;
}

/// The roles that the members of a container's header have yet to be given, in the order of the members.
struct LayoutBuilder::Header {
  QualType Element;
  SmallVector<Kind, 2> Pointers;
  bool HasCount = false;
  bool FoundData = false;
};

const TypeLayout &LayoutBuilder::asHeader(const TypeLayout &Member, Header &Roles) {
  const QualType Type = Types.lookup(&Member);
  const bool IsPointer = !Type.isNull() && Type->isPointerType() &&
                         ASTContext::hasSameUnqualifiedType(Type->getPointeeType(), Roles.Element);
  const bool IsCount = Roles.HasCount && !Type.isNull() && Type->isIntegerType();
  if (!IsPointer && !IsCount && !Member.is(Kind::Record))
    return Member; // NOLINT(bugprone-return-const-ref-from-parameter): every layout lives in the store.

  TypeLayout &Copy = Store.emplace_back();
  Copy.Name = Member.Name;
  Copy.Size = Member.Size;
  Copy.IsPlain = Member.IsPlain;
  if (IsPointer) {
    Copy.TheKind = Roles.Pointers.empty() ? Kind::ElementPointer : Roles.Pointers.pop_back_val();
    Types[&Copy] = Type;
    Roles.FoundData = true;
  } else if (IsCount) {
    Copy.TheKind = Kind::ElementCount;
  } else {
    Copy.TheKind = Kind::Record;
    Copy.Fields = Member.Fields;
    for (FieldLayout &Field : Copy.Fields)
      Field.Type = &asHeader(*Field.Type, Roles);
  }
  return Copy;
}

void LayoutBuilder::describeContainer(const CXXRecordDecl &Class, TypeLayout &Layout) {
  const CXXRecordDecl *Traits = traitsOf(Class);
  const auto *Element = lookUp<TypedefNameDecl>(Traits, "Element");
  if (!Element)
    return;
  Header Roles{.Element = Element->getUnderlyingType(),
               .Pointers = {},
               .HasCount =
                   isStd(Class, {"span", "basic_string_view"}) ||
                   (Class.getName() == "Buffer" && Class.getDeclContext()->Equals(ferryNamespace(Context, {})))};
  if (isStd(Class, {"vector"}))
    Roles.Pointers.push_back(Kind::EndPointer);
  Roles.Pointers.push_back(Kind::DataPointer);
  const TypeLayout &Marked = asHeader(Layout, Roles);
  if (!Roles.FoundData)
    return; // The class only wraps another container, which has a layout of its own.

  Layout.Element = &layoutOf(Roles.Element);
  Layout.TheKind = Kind::Container;
  Layout.Fields = Marked.Fields;
  Layout.ElementIsConst = Roles.Element.isConstant(Context);
  Layout.ConstReachesElements =
      lookUp<TypedefNameDecl>(Traits, "ElementOfConst")->getUnderlyingType().isConstant(Context);
}

FunctionDecl *LayoutBuilder::extentFunction(const TypeLayout &Container) {
  auto *Extent = lookUp<FunctionDecl>(traitsOf(*Types.lookup(&Container)->getAsCXXRecordDecl()), "extent");
  Extent->addAttr(UsedAttr::CreateImplicit(Context));
  Semantics.MarkFunctionReferenced(Extent->getLocation(), Extent);
  return Extent;
}

} // namespace ferry
