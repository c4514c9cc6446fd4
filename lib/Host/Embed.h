// Puts a file's images and manifest into its host code.
#pragma once

#include "ferry/abi/host_code.hpp"
#include "llvm/IR/PassManager.h"

#include <memory>
#include <optional>
#include <string>

namespace ferry {

/// Where a container keeps its pointer and its end. That is a count if `ElementSize` is 0, and otherwise a pointer.
struct ExtentRecipe {
  uint64_t Data = 0, End = 0, ElementSize = 0;
};

/// All that the plugin has made of one source file.
struct Embedding {
  std::string Source;
  std::string Images;
  std::string Manifest;
  const char *Section = ".llvm.offloading"; ///< The section that holds the images.
  unsigned Sites = 0;                       ///< How many calls of `offload`, `offload_args` and `preload` the file has.
  /// For each function of `abi::Module::extents`, how to make it, unless the source has it.
  std::vector<std::optional<ExtentRecipe>> Extents;
  struct Variable {
    bool IsFlag;        ///< The table has the variable, where the flag that guards it belongs.
    std::string Symbol; ///< If it is not empty, the table has a gap, where this symbol of another file belongs.
    /// Set if the symbol is a function or a virtual table, which the program may lack: the bytes to add to its address.
    /// With no symbol, the table has the `type_info` of the class whose virtual table is meant.
    std::optional<uint64_t> InCode;
  };
  std::vector<Variable> Variables;
  std::string AliasSuffix; ///< If it is not empty, each static variable, function or virtual table gets an alias that
                           ///< ends in it.
  std::vector<abi::DefinitionHash> Definitions;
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
