// A *device pass* has Clang emit the IR of a file's kernels for one target, inside the host's compiler process. It
// parses the source again, unless the host's AST will do (see HostTree.h).
#pragma once

#include "Dependencies.h"
#include "DeviceParse/Constants.h"
#include "DeviceParse/IndirectCalls.h"
#include "Launches/LayoutBuilder.h"
#include "Options.h"

#include "Launches/Variables.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <map>
#include <set>

namespace clang {
class CompilerInstance;
}

namespace ferry {

struct HostKernel;

/// What a device pass has emitted for one kernel.
struct DeviceEntry {
  std::string Thread, Body; ///< The names of functions in the module.
  const TypeLayout *Root = nullptr;
};

/// What is left of a device pass once its AST is gone.
struct DeviceUnit {
  llvm::LLVMContext Context;
  std::unique_ptr<llvm::Module> Module;
  LayoutStore Layouts;
  SourceFiles Files;
  std::map<std::string, std::vector<DeviceEntry>> Entries; ///< By the keys of `identifyLaunches`.
  std::vector<DeviceVariable> Variables;
  DeviceTargets Targets;
  /// Copies of the module for other targets, which then need no pass of their own.
  std::map<const Target *, std::unique_ptr<llvm::Module>> Copies;
  std::set<const Target *> AskedAbout; ///< The targets whose macros the source uses.
  /// The user's functions that kernels call, and that no parse has defined so far.
  std::set<std::string> Missing;
  struct Source {
    std::set<std::string> Defines; ///< Symbols.
    std::set<uint64_t> Borrowed;   ///< The `nameHashOf` each of those that kernels call.
  };
  std::map<std::string, Source> Sources;     ///< The files of `source=` that have been parsed.
  std::optional<std::string> ShadowedHeader; ///< See `findShadowedHeader`.

  /// Whether this pass has found the same launch as the host's.
  [[nodiscard]] bool hasPartnerFor(const HostKernel &K) const;
  /// Notes which files are Ferry's or the system's, so that diagnostics can point to the user's own line.
  void classify(llvm::ArrayRef<FileRead> Read, const UserCode &User);
};

/// Reports any errors, and then returns null. Otherwise each of `Wanted` has its entry in the result, and the kernels'
/// constants agree with the host's.
std::unique_ptr<DeviceUnit> runDevicePass(clang::CompilerInstance &Host, const Target &For, const Options &Chosen,
                                          llvm::ArrayRef<HostKernel> Wanted, HostConstants &Constants,
                                          Reporter &Report);

} // namespace ferry
