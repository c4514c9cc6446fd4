// Tells build tools what an object depends on beyond the host's own reading of the source.
#pragma once

#include "llvm/ADT/ArrayRef.h"

#include <string>
#include <vector>

namespace clang {
class CompilerInstance;
class Preprocessor;
} // namespace clang

namespace ferry {

struct FileRead {
  std::string Name;
  bool IsSystem = false;
};

/// In the order in which they were entered.
std::vector<FileRead> filesRead(const clang::CompilerInstance &Instance);

/// Adds the files, and the plugin itself, to the output of `-MD` and its kin.
void addDependencies(clang::Preprocessor &Host, llvm::ArrayRef<FileRead> Files);

/// Says that this process compiles, rather than only preprocessing, and so will have real device passes.
void expectDevicePasses();

} // namespace ferry
