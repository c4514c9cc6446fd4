// Puts a file's images and manifest into its host code.
#pragma once

#include "llvm/IR/PassManager.h"

#include <memory>
#include <string>

namespace ferry {

struct Embedding {
  std::string Source;
  std::string Images;
  std::string Manifest;
  const char *Section = ".llvm.offloading"; ///< Of the images.
  unsigned Sites = 0;
  unsigned Extents = 0;
};

/// The annotations that the plugin gives each `ferry::detail::site` and `ferry::detail::Container::extent`.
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
