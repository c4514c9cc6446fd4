#include "Launches/AddressTable.h"

#include "Launches/Identity.h"

#include "clang/Sema/Sema.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace clang;

namespace ferry {

uint32_t AddressTable::enter(const Entry &Address, FieldLayout HostField, FieldLayout DeviceField) {
  const uint32_t Position = Entries.try_emplace(Address, Entries.size()).first->second;
  HostField.Offset = DeviceField.Offset = Position * sizeof(void *);
  OnHost.push_back(std::move(HostField));
  OnDevice.push_back(std::move(DeviceField));
  return Position;
}

/// To a kernel, the address of code is a number.
uint32_t AddressTable::enterCode(const Entry &Address) {
  const FieldLayout Number{.Name = "a function's address",
                           .Type = &Layouts.layoutOf(Semantics.getASTContext().getUIntPtrType())};
  return enter(Address, Number, Number);
}

std::vector<KernelVariable> AddressTable::pairVariables(ArrayRef<DeviceVariable> Used) {
  const auto Enter = [&](const VarDecl *Variable, bool IsFlag, const FieldLayout &Field, const std::string &Symbol) {
    return Variable ? enter({Variable, IsFlag, "", std::nullopt}, Layouts.entryFor(*Variable, IsFlag), Field)
                    : enter({nullptr, false, Symbol, std::nullopt}, Field, Field);
  };
  if (!Used.empty() && Statics.empty())
    Statics = staticVariablesOf(Semantics.getASTContext());
  std::vector<KernelVariable> Paired;
  for (const DeviceVariable &Variable : Used) {
    KernelVariable Record{.Symbol = Variable.Symbol, .Name = Variable.Entry.Name};
    const auto Partner = llvm::find_if(Statics, [&](const VarDecl *Candidate) {
      return Candidate->getName() == Record.Name && keyOf(*Candidate) == Variable.Key;
    });
    // A static variable of a `source=` file is not this file's, even if one header declares both.
    const VarDecl *Own =
        Partner != Statics.end() && (!Variable.IsOfOtherFile || (*Partner)->isExternallyVisible()) ? *Partner : nullptr;
    if (!Variable.IsComputed && !Own && !Variable.IsOfOtherFile)
      continue;
    if (!Variable.IsComputed)
      Record.Position = Enter(Own, false, Variable.Entry, Variable.Symbol);
    if (!Variable.IsComputed && Variable.Flag)
      Record.Flag = Enter(Own, true, *Variable.Flag, flagSymbolFor(Variable.Symbol));
    Paired.push_back(std::move(Record));
  }
  return Paired;
}

std::vector<KernelClass> AddressTable::pairClasses(const DeviceTargets &Targets) {
  std::vector<KernelClass> Classes = Targets.Classes;
  for (KernelClass &Class : Classes) {
    const auto *Own = cast_or_null<CXXRecordDecl>(TargetsByKey.lookup(Targets.ClassKeys.lookup(Class.Table)));
    Class.HostType = Own ? &Layouts.wholeOf(*Own) : Class.Type;
    const std::string Symbol = Own ? virtualTableSymbol(*Own) : Class.Table;
    Class.Position = isStableSymbol(Symbol) ? enterCode({nullptr, false, Symbol, Class.AddressPoint})
                                            : enterCode({Own, false, "", Class.AddressPoint});
  }
  return Classes;
}

std::vector<KernelCallee> AddressTable::pairCallees(ArrayRef<DeviceCallee> Callees) {
  std::vector<KernelCallee> Paired;
  for (const auto &[Symbol, Key] : Callees)
    if (const NamedDecl *Own = TargetsByKey.lookup(Key))
      Paired.push_back({.Symbol = Symbol, .Position = enterCode({Own, false, "", std::nullopt})});
    else if (Key.empty())
      Paired.push_back({.Symbol = Symbol, .Position = enterCode({nullptr, false, Symbol, 0})});
  return Paired;
}

void AddressTable::add(ArrayRef<DeviceVariable> Used, const DeviceTargets &Targets, LayoutStore &Store,
                       MutableArrayRef<Kernel> Kernels) {
  if (!Targets.Called.empty() && TargetsByKey.empty())
    for (const auto &[Key, Target] : findCallTargets(Semantics.getASTContext())) {
      const NamedDecl *Declared = Target.Class ? static_cast<const NamedDecl *>(Target.Class) : Target.Function;
      TargetsByKey[keyOf(*Declared)] = Declared;
    }
  const std::vector<KernelVariable> Variables = pairVariables(Used);
  const std::vector<KernelClass> Classes = pairClasses(Targets);
  const std::vector<KernelCallee> Callees = pairCallees(Targets.Callees);
  if (Variables.empty() && OnHost.empty())
    return;
  const TypeLayout &HostTable = LayoutBuilder::tableOf(std::exchange(OnHost, {}), Store);
  const TypeLayout &DeviceTable = LayoutBuilder::tableOf(std::exchange(OnDevice, {}), Store);
  for (Kernel &K : Kernels) {
    K.Signature.Variables = Variables;
    K.Signature.Classes = Classes;
    K.Signature.Callees = Callees;
    K.Signature.HostVariables = &HostTable;
    K.Signature.DeviceVariables = &DeviceTable;
  }
}

void AddressTable::emit() {
  if (!Entries.empty())
    emitAddresses(
        llvm::map_to_vector(Entries, [](const auto &Some) { return std::get<const NamedDecl *>(Some.first); }),
        VariablesSymbol, Semantics.getASTContext(), Semantics.getASTConsumer());
}

std::vector<Embedding::Variable> AddressTable::entries() const {
  std::vector<Embedding::Variable> Described;
  for (const auto &[Declared, IsFlag, Symbol, InCode] : llvm::make_first_range(Entries))
    Described.push_back({.IsFlag = IsFlag, .Symbol = Symbol, .InCode = InCode});
  return Described;
}

} // namespace ferry
