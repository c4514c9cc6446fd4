// Puts a file's images and manifest into its host code.
#pragma once

#include "llvm/IR/PassManager.h"

#include <memory>
#include <string>

namespace ferry {

/// All that the plugin has made of one source file.
struct Embedding {
  std::string Source;
  std::string Images;
  std::string Manifest;
  const char *Section = ".llvm.offloading"; ///< The section that holds the images.
  unsigned Sites = 0;                       ///< How many calls of `offload`, `offload_args` and `preload` the file has.
  unsigned Extents = 0;                     ///< How many functions `abi::Module::extents` lists.
  /// The positions in the table of variables at which a variable stands in for the flag that guards it.
  std::vector<uint32_t> Flags;
  bool HasPointers = false; ///< Some plan follows a raw pointer.
};

/// The symbol under which the plugin has Clang emit `abi::Module::variables`.
inline constexpr llvm::StringLiteral VariablesSymbol = "ferry.variables";

/// These return the annotations by which the pass finds each `ferry::detail::site` and
/// `ferry::detail::Container::extent`.
std::string siteLabel(unsigned Number);
std::string extentLabel(unsigned Number);

/// Defines the `abi::Module`, and has each site function return its `abi::Site`. Does nothing if there are no sites.
class EmbedPass : public llvm::PassInfoMixin<EmbedPass> {
public:
  explicit EmbedPass(std::shared_ptr<const Embedding> Data) : Data(std::move(Data)) {}

  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &Analyses);
  static bool isRequired() { return true; }

private:
  std::shared_ptr<const Embedding> Data;
};

} // namespace ferry
