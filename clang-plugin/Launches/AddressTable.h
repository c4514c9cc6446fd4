// Builds `abi::Module::variables`: the host's addresses of the variables that kernels use, and of the functions and
// virtual tables that their pointers may lead to.
#pragma once

#include "DeviceParse/IndirectCalls.h"
#include "Host/Embed.h"
#include "Kernel/Kernel.h"
#include "Launches/Variables.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace ferry {

class AddressTable {
public:
  AddressTable(clang::Sema &Semantics, LayoutBuilder &Layouts) : Semantics(Semantics), Layouts(Layouts) {}

  /// Finds the host's partner of all that a device pass uses, and tells the kernels of what has one.
  void add(llvm::ArrayRef<DeviceVariable> Used, const DeviceTargets &Targets, LayoutStore &Store,
           llvm::MutableArrayRef<Kernel> Kernels);
  /// Has Clang emit the table, with gaps where only a symbol is known.
  void emit();
  [[nodiscard]] std::vector<Embedding::Variable> entries() const;

private:
  /// A declaration and whether its flag is meant, or else a symbol, as in an `Embedding::Variable`.
  using Entry = std::tuple<const clang::NamedDecl *, bool, std::string, std::optional<uint64_t>>;

  uint32_t enter(const Entry &Address, FieldLayout HostField, FieldLayout DeviceField);
  uint32_t enterCode(const Entry &Address);
  std::vector<KernelVariable> pairVariables(llvm::ArrayRef<DeviceVariable> Used);
  std::vector<KernelClass> pairClasses(const DeviceTargets &Targets);
  std::vector<KernelCallee> pairCallees(llvm::ArrayRef<DeviceCallee> Callees);

  clang::Sema &Semantics;
  LayoutBuilder &Layouts;
  llvm::MapVector<Entry, uint32_t, std::map<Entry, unsigned>> Entries;
  std::vector<const clang::VarDecl *> Statics;
  llvm::StringMap<const clang::NamedDecl *> TargetsByKey;
  std::vector<FieldLayout> OnHost, OnDevice; ///< The fields that the latest device pass needs.
};

} // namespace ferry
