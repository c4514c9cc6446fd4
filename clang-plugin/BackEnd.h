// Runs a device's back end so that the compiler survives its failures, and finds the kernel that causes one.
#pragma once

#include "Target/Image.h"

#include "clang/Basic/Diagnostic.h"

namespace ferry {

class BackEnd {
public:
  BackEnd(clang::DiagnosticsEngine &Engine, const Architecture &Arch, ImageOptions Settings)
      : Engine(Engine), Arch(Arch), Settings(std::move(Settings)) {}

  /// A fatal error or a crash also comes back as an error. The module's context must then never be destroyed.
  llvm::Expected<CompiledImages> compile(const llvm::Module &Lowered);

  /// After a failure: the first kernel that the module cannot be compiled with, given each kernel's entry points.
  /// Nothing if it fails without any.
  std::optional<size_t> blame(const llvm::Module &Lowered, llvm::ArrayRef<std::vector<std::string>> Entries);

private:
  clang::DiagnosticsEngine &Engine;
  const Architecture &Arch;
  ImageOptions Settings;
};

} // namespace ferry
