#include "DeviceParse/NeededFunctions.h"

using namespace clang;

namespace ferry {

NeededFunctions::NeededFunctions(const Uses &OfHostKernels) {
  for (const Decl *D : llvm::make_first_range(OfHostKernels.Used))
    if (const auto *Function = dyn_cast<FunctionDecl>(D)) {
      Names.insert(Function->getNameAsString());
      if (const StringRef Library = outermostNamespace(*Function); !Library.empty() && Library != "std")
        Libraries.insert(Library);
    }
}

bool NeededFunctions::mayNeed(const Decl &D) const {
  const FunctionDecl *Function = D.getAsFunction();
  // Constructors, destructors and conversions are called without being named, so the names say nothing of them.
  if (!Function || isa<CXXConstructorDecl, CXXDestructorDecl, CXXConversionDecl>(Function))
    return true;
  return Libraries.contains(outermostNamespace(D)) || Names.contains(Function->getNameAsString());
}

} // namespace ferry
