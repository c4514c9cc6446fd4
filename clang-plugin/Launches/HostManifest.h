// Builds a translation unit's manifest, which tells the runtime of its call sites, its kernels and its preloads.
#pragma once

#include "Kernel/Kernel.h"
#include "Launches/LayoutBuilder.h"
#include "Reporter.h"

#include "Host/Embed.h"
#include "Launches/AddressTable.h"
#include "llvm/ADT/MapVector.h"

namespace ferry {

/// What the host knows about one distinct launch. Each device pass must have a partner for it.
struct HostKernel {
  std::string Key;
  size_t Twin = 0, Twins = 1; ///< Its place among the launches that share the key.
  clang::SourceLocation FirstLaunch, Definition;
  KernelSignature Signature;          ///< Without its `DeviceRoot`.
  std::vector<OptionalCall> Optional; ///< The calls that launch it, if they may all run on the host instead.
};

class HostManifest {
public:
  /// The sites have passed `checkLaunch`.
  HostManifest(clang::Sema &Semantics, llvm::ArrayRef<Site> Sites, LayoutBuilder &Layouts, Reporter &Report);

  [[nodiscard]] llvm::ArrayRef<HostKernel> kernels() const { return Kernels; }
  AddressTable &addresses() { return Addresses; }
  /// `Proved` are the kernels that the plans were made from.
  void addTarget(abi::Target Plans, llvm::ArrayRef<Kernel> Proved);
  [[nodiscard]] llvm::ArrayRef<abi::CallSite> sites() const { return Manifest.sites; }

  /// Has Clang emit the functions that the manifest refers to, with the labels that `EmbedPass` looks for.
  const abi::Manifest &finish();
  void addBorrowed(llvm::ArrayRef<abi::BorrowedFunction> Functions) {
    llvm::append_range(Manifest.borrowed, Functions);
  }
  /// Fills in the embedding's extents and variables.
  void describeTables(Embedding &Data) const;

private:
  uint32_t addKernel(const Site &S);
  uint32_t addStaging(const Site &S);
  void addSite(const Site &S, uint32_t Plan, std::vector<std::string> Arguments);
  /// Returns `Otherwise` if the argument is too long to serve as a name.
  [[nodiscard]] std::string spell(const clang::Expr &Argument, llvm::StringRef Otherwise) const;
  [[nodiscard]] std::vector<std::string> spellArguments(const Site &S, size_t Count) const;
  [[nodiscard]] std::vector<std::string> spellArgumentsOfLaunch(const Site &S) const;
  ExtentRecipe recipeFor(const TypeLayout &Header, const abi::Leaf &Leaf);
  /// Gives each leaf the number of the function by which the runtime finds its container's elements.
  void numberExtents(abi::Plan &Plan, llvm::ArrayRef<const TypeLayout *> Containers);

  clang::Sema &Semantics;
  llvm::ArrayRef<Site> Sites;
  LayoutBuilder &Layouts;
  Reporter &Report;
  AddressTable Addresses;
  abi::Manifest Manifest;
  std::vector<HostKernel> Kernels;
  llvm::DenseMap<const clang::Decl *, uint32_t> KernelNumbers;
  llvm::MapVector<const TypeLayout *, uint32_t> Extents;
  std::vector<std::optional<ExtentRecipe>> Recipes; ///< For each of the extents.
};

} // namespace ferry
