#include "Launches/WholeClass.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/CXXInheritance.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/RecordLayout.h"

#include "llvm/ADT/SetVector.h"

using namespace clang;

namespace ferry {

static void addNamedClasses(ArrayRef<TemplateArgument> Arguments, llvm::SetVector<const CXXRecordDecl *> &Named) {
  for (const TemplateArgument &Argument : Arguments) {
    if (Argument.getKind() == TemplateArgument::Pack)
      addNamedClasses(Argument.pack_elements(), Named);
    else if (Argument.getKind() == TemplateArgument::Type)
      Named.insert(Argument.getAsType()->getAsCXXRecordDecl());
    else if (Argument.getKind() == TemplateArgument::Template) // As in `Vector<T> : Base<Vector, T>`.
      if (const auto *Template = dyn_cast_or_null<ClassTemplateDecl>(Argument.getAsTemplate().getAsTemplateDecl()))
        Named.insert_range(Template->specializations());
  }
}

/// The offset of a base in a class, in bytes. Nothing unless `static_cast` can go from the base to the class.
static std::optional<uint64_t> placeOfBase(const CXXRecordDecl &Base, const CXXRecordDecl &Class) {
  CXXBasePaths Paths;
  if (!Class.hasDefinition() || !Class.isDerivedFrom(&Base, Paths) || Paths.getDetectedVirtual() ||
      std::next(Paths.begin()) != Paths.end())
    return std::nullopt;
  uint64_t Place = 0;
  for (const CXXBasePathElement &Step : Paths.front())
    Place += Class.getASTContext()
                 .getASTRecordLayout(Step.Class)
                 .getBaseClassOffset(Step.Base->getType()->getAsCXXRecordDecl())
                 .getQuantity();
  return Place;
}

std::pair<const CXXRecordDecl *, uint64_t> wholeAround(const CXXRecordDecl &Base) {
  llvm::SetVector<const CXXRecordDecl *> Named;
  Named.insert(&Base);
  SmallVector<std::pair<const CXXRecordDecl *, uint64_t>, 1> Derived;
  for (size_t Next = 0; Next < Named.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
    if (const std::optional<uint64_t> Place = Named[Next] ? placeOfBase(Base, *Named[Next]) : std::nullopt)
      Derived.emplace_back(Named[Next], *Place);
    else if (const auto *Instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(Named[Next]))
      addNamedClasses(Instance->getTemplateArgs().asArray(), Named);
  }
  if (Derived.size() != 1)
    return {&Base, 0};
  const auto [Whole, Further] = wholeAround(*Derived.front().first);
  return {Whole, Derived.front().second + Further};
}

} // namespace ferry
