#include "DeviceParse/UserCode.h"

#include "Launches/Sites.h"

#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"

#include "llvm/Support/Path.h"

using namespace clang;
using llvm::sys::path::parent_path;
using llvm::sys::path::remove_leading_dotslash;

namespace ferry {

UserCode::UserCode(const ASTContext &Context, ASTContext &Host) : Context(Context) {
  const auto *SiteTemplate = lookUp<FunctionTemplateDecl>(ferryNamespace(Host, {"detail"}), "site");
  assert(SiteTemplate && "a file that has launches has included Ferry's headers");
  const StringRef File = remove_leading_dotslash(Host.getSourceManager().getFilename(SiteTemplate->getLocation()));
  FerryHeaders = parent_path(parent_path(File)).str() + "/";
}

bool UserCode::isFerryHeader(StringRef File) const { return remove_leading_dotslash(File).starts_with(FerryHeaders); }

bool UserCode::contains(SourceLocation Where) const {
  const SourceManager &Sources = Context.getSourceManager();
  Where = Sources.getExpansionLoc(Where);
  return Where.isValid() && !Sources.isInSystemHeader(Where) && !isFerryHeader(Sources.getFilename(Where));
}

bool UserCode::contains(const Decl &D) const {
  // These two libraries are often not system headers, since projects copy them or find them by -I.
  return contains(D.getLocation()) && !llvm::is_contained({"Eigen", "glm"}, outermostNamespace(D));
}

StringRef outermostNamespace(const Decl &D) {
  StringRef Name;
  for (const DeclContext *Scope = D.getDeclContext(); Scope; Scope = Scope->getParent())
    if (const auto *Namespace = dyn_cast<NamespaceDecl>(Scope))
      Name = Namespace->getName();
  return Name;
}

} // namespace ferry
