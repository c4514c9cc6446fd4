#include "Borrow/Source/Roles.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"

#include "llvm/ADT/StringSwitch.h"

using namespace clang;

namespace ferry::borrow {

Library libraryOf(const Decl &D) {
  const auto *Outermost = dyn_cast<NamespaceDecl>(&D);
  for (const DeclContext *Scope = D.getDeclContext(); Scope; Scope = Scope->getParent())
    if (const auto *Namespace = dyn_cast<NamespaceDecl>(Scope))
      Outermost = Namespace;
  const StringRef Name = nameOf(Outermost);
  if (isOneOf(Name, {"std", "__gnu_cxx", "__gnu_debug"}))
    return Library::Standard;
  return llvm::StringSwitch<Library>(Name)
      .Case("Eigen", Library::Eigen)
      .Case("ferry", Library::Ferry)
      .Default(Library::None);
}

bool isMap(QualType Container) { return classNameOf(Container).ends_with("map"); }

bool reallocates(QualType Container) {
  return !isMap(Container) && !classNameOf(Container).ends_with("list") && classNameOf(Container) != "deque";
}

bool isCallable(QualType Type) {
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  if (!Class || !Class->hasDefinition())
    return Type->isFunctionPointerType() || Type->isFunctionType();
  if (libraryOf(*Class) != Library::None)
    return nameOf(Class) == "function";
  return !Class->lookup(Class->getASTContext().DeclarationNames.getCXXOperatorName(OO_Call)).empty();
}

static ArrayRef<TemplateArgument> templateArguments(QualType Type) {
  const auto *Class = dyn_cast_or_null<ClassTemplateSpecializationDecl>(Type->getAsCXXRecordDecl());
  return Class ? Class->getTemplateArgs().asArray() : ArrayRef<TemplateArgument>();
}

SmallVector<QualType, 2> typeArguments(QualType Type) {
  SmallVector<QualType, 2> Types;
  for (const TemplateArgument &Argument : templateArguments(Type))
    for (const TemplateArgument &One :
         Argument.getKind() == TemplateArgument::Pack ? Argument.pack_elements() : ArrayRef(Argument))
      if (One.getKind() == TemplateArgument::Type)
        Types.push_back(One.getAsType());
  return Types;
}

QualType Roles::contentOf(QualType Type) const {
  if (const ArrayType *Array = Context.getAsArrayType(Type))
    return Array->getElementType();
  const SmallVector<QualType, 2> Types = typeArguments(Type);
  const size_t Position = isMap(Type) ? 1 : 0;
  return Position < Types.size() ? Types[Position] : QualType(Context.CharTy);
}

std::optional<int64_t> fixedSizeOf(QualType Type) {
  if (const auto *Array = dyn_cast_or_null<ConstantArrayType>(Type->getAsArrayTypeUnsafe()))
    return Array->getSExtSize();
  const ArrayRef<TemplateArgument> Arguments = templateArguments(Type);
  if (classNameOf(Type) == "array" && Arguments.size() == 2 && Arguments[1].getKind() == TemplateArgument::Integral)
    return Arguments[1].getAsIntegral().getExtValue();
  return std::nullopt;
}

static bool derivesFrom(const CXXRecordDecl &Class, StringRef Name) {
  return nameOf(&Class) == Name || llvm::any_of(Class.bases(), [&](const CXXBaseSpecifier &Base) {
           const CXXRecordDecl *Parent = Base.getType()->getAsCXXRecordDecl();
           return Parent && derivesFrom(*Parent, Name);
         });
}

static Role standardRole(const CXXRecordDecl &Class) {
  const StringRef Name = nameOf(&Class);
  if (isOneOf(Name, {"vector", "basic_string", "deque", "list", "forward_list", "valarray", "map", "multimap",
                     "unordered_map", "unordered_multimap"}))
    return Role::Container;
  if (isOneOf(Name, {"span", "basic_string_view", "mdspan", "initializer_list"}) ||
      derivesFrom(Class, "view_interface"))
    return Role::View;
  if (isOneOf(Name, {"reference_wrapper", "atomic_ref", "__wrap_iter"}) || Name.contains_insensitive("iterator"))
    return Role::Pointer;
  if (isOneOf(Name, {"unique_ptr", "shared_ptr"}))
    return Role::SmartPointer;
  return llvm::StringSwitch<Role>(Name)
      .Case("array", Role::Array)
      .Case("optional", Role::Optional)
      .Case("function", Role::Function)
      .Case("tuple", Role::Tuple)
      .Case("pair", Role::Record)
      .Default(Role::Opaque);
}

bool isHandle(const CXXRecordDecl *Class) {
  return isOneOf(nameOf(Class), {"Staged", "Preloaded"}) && libraryOf(*Class) == Library::Ferry;
}

static Role roleOf(const CXXRecordDecl &Class) {
  switch (libraryOf(Class)) {
  case Library::None:
    return Class.isUnion() ? Role::Opaque : Role::Record;
  case Library::Standard:
    return standardRole(Class);
  case Library::Ferry:
    return isHandle(&Class) ? Role::Handle : Role::Opaque;
  case Library::Eigen:
    if (derivesFrom(Class, "PlainObjectBase"))
      return Class.hasTrivialDestructor() ? Role::Array : Role::Container;
    return derivesFrom(Class, "DenseBase") || isOneOf(nameOf(&Class), {"NoAlias", "VectorwiseOp"}) ? Role::View
                                                                                                   : Role::Opaque;
  }
  llvm_unreachable("every library is listed");
}

Role Roles::of(QualType Type) {
  if (Type->isPointerType() || Type->isReferenceType() || Type->isNullPtrType())
    return Role::Pointer;
  if (Type->isArrayType())
    return Role::Array;
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  if (!Class)
    return Role::Number;
  if (!Class->hasDefinition())
    return Role::Opaque;
  const auto [Entry, IsNew] = Known.try_emplace(Class);
  if (IsNew)
    Entry->second = roleOf(*Class->getDefinition());
  return Entry->second;
}

bool Roles::isPlain(QualType Type) {
  const Role Own = of(Type);
  if (Type->isArrayType())
    return isPlain(Type->getAsArrayTypeUnsafe()->getElementType());
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  if (borrow::isValue(Own) || !Class->hasDefinition())
    return Own == Role::Number;
  if (const auto Found = Plain.find(Class); Found != Plain.end())
    return Found->second;
  const bool Result = llvm::all_of(Class->bases(), [&](const CXXBaseSpecifier &B) { return isPlain(B.getType()); }) &&
                      llvm::all_of(Class->fields(), [&](const FieldDecl *F) { return isPlain(F->getType()); });
  return Plain[Class] = Result;
}

} // namespace ferry::borrow
