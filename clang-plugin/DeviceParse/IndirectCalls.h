// Has a device pass emit the targets that the kernels' indirect calls may have, and describes them for the host.
#pragma once

#include "DeviceParse/Uses.h"
#include "Kernel/Signature.h"
#include "Launches/LayoutBuilder.h"

namespace clang {
class CodeGenerator;
}

namespace llvm {
class GlobalObject;
class Module;
} // namespace llvm

namespace ferry {

/// A function that a pointer may lead to.
struct DeviceCallee {
  std::string Symbol;
  std::string Key; ///< See `keyOf`. It is empty if the host knows the function by its symbol alone.
};

/// What a device pass has emitted for indirect calls.
struct DeviceTargets {
  std::set<std::string> Called;           ///< See `Uses::Called`.
  std::vector<KernelClass> Classes;       ///< Without what only the host knows.
  llvm::StringMap<std::string> ClassKeys; ///< As for a `DeviceCallee`, by the symbol of each one's table.
  std::vector<DeviceCallee> Callees;
};

/// Serves one parse.
class TargetEmitter {
public:
  /// Asks Clang for the targets, so this comes before it finishes its module.
  TargetEmitter(const Uses &Kernels, clang::CodeGenerator &Generator, clang::ASTContext &Context);

  /// The virtual tables and the functions, once the module is finished.
  [[nodiscard]] std::vector<llvm::GlobalObject *> emitted() const;
  /// For a `source=` file, `Suffix` is that of its aliases. Its own targets then get the names of those.
  void describe(DeviceTargets &Into, LayoutBuilder &Layouts, llvm::StringRef Suffix) const;

private:
  const Uses &Kernels;
  clang::CodeGenerator &Generator;
  std::vector<const clang::CXXRecordDecl *> Classes;
  std::vector<const clang::NamedDecl *> Functions;
};

} // namespace ferry
