// The variables with static storage that kernels use. A device pass has its own instance of each, which stands for the
// host's.
#pragma once

#include "Launches/LayoutBuilder.h"

namespace clang {
class CodeGenerator;
}

namespace llvm {
class GlobalVariable;
}

namespace ferry {

struct DeviceVariable {
  std::string Symbol;
  std::string Key;   ///< See `keyOf`.
  FieldLayout Entry; ///< See `LayoutBuilder::entryFor`, as for the next.
  std::optional<FieldLayout> Flag;
  /// It is a function's static constant, whose initialiser gives the same number whenever it runs. The host may never
  /// have run it, so kernels do.
  bool IsComputed = false;
  bool IsOfOtherFile = false; ///< Only a `source=` file names it, so the host knows it by its symbol alone.
};

/// All the variables with static storage in a translation unit, in its functions and templates' instances too.
std::vector<const clang::VarDecl *> staticVariablesOf(clang::ASTContext &Context);

/// Describes those of a device module's globals that are variables of the source.
std::vector<DeviceVariable> describeVariables(llvm::ArrayRef<const llvm::GlobalVariable *> Globals,
                                              clang::CodeGenerator &Generator, clang::ASTContext &Context,
                                              LayoutBuilder &Layouts);

/// Has Clang emit an array of the addresses of variables and functions, under that symbol. A class stands for its
/// `type_info`, and null leaves a gap.
const clang::VarDecl *emitAddresses(llvm::ArrayRef<const clang::NamedDecl *> Named, llvm::StringRef Symbol,
                                    clang::ASTContext &Context, clang::ASTConsumer &Generator);

} // namespace ferry
