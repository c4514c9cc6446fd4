#include "DeviceParse/IndirectCalls.h"

#include "Launches/Identity.h"
#include "Launches/Variables.h"

#include "clang/AST/VTableBuilder.h"
#include "clang/CodeGen/ModuleBuilder.h"

#include "llvm/IR/Module.h"

using namespace clang;

namespace ferry {

/// A generator numbers unnamed classes and lambdas in the order in which it meets them, so only it can spell the
/// symbol. It has no way to ask for that, but a parameter's type is spelt the same.
static std::string tableSymbolIn(CodeGenerator &Generator, const CXXRecordDecl &Class) {
  ASTContext &Context = Class.getASTContext();
  const QualType Signature = Context.getFunctionType(Context.VoidTy, QualType(Context.getCanonicalTagType(&Class)), {});
  FunctionDecl *Taker = FunctionDecl::Create(Context, Context.getTranslationUnitDecl(), {}, {},
                                             &Context.Idents.get("f"), Signature, nullptr, SC_None);
  Taker->setParams(ParmVarDecl::Create(Context, Taker, {}, {}, nullptr, Context.getCanonicalTagType(&Class), nullptr,
                                       SC_None, nullptr));
  return "_ZTV" + Generator.GetMangledName(Taker).split("1f").second.str();
}

TargetEmitter::TargetEmitter(const Uses &Kernels, CodeGenerator &Generator, ASTContext &Context)
    : Kernels(Kernels), Generator(Generator) {
  for (const Decl *Target : Kernels.Targets)
    if (const auto *Class = dyn_cast<CXXRecordDecl>(Target))
      Generator.HandleVTable(const_cast<CXXRecordDecl *>(Classes.emplace_back(Class)));
    else
      Functions.push_back(cast<FunctionDecl>(Target));
  if (!Functions.empty()) // Clang notes the type of a function only if the module has its address.
    Generator.GetAddrOfGlobal(emitAddresses(Functions, "ferry.callees", Context, Generator), /*isForDefinition=*/false);
}

std::vector<llvm::GlobalObject *> TargetEmitter::emitted() const {
  llvm::Module &M = *Generator.GetModule();
  std::vector<llvm::GlobalObject *> Found;
  Found.reserve(Classes.size() + Functions.size());
  for (const CXXRecordDecl *Class : Classes)
    Found.push_back(M.getNamedGlobal(tableSymbolIn(Generator, *Class)));
  for (const NamedDecl *Function : Functions)
    Found.push_back(M.getFunction(Generator.GetMangledName(cast<FunctionDecl>(Function))));
  return Found;
}

void TargetEmitter::describe(DeviceTargets &Into, LayoutBuilder &Layouts, StringRef Suffix) const {
  Into.Called.insert(Kernels.Called.begin(), Kernels.Called.end());
  const std::vector<llvm::GlobalObject *> Globals = emitted();
  for (llvm::GlobalObject *Global : Suffix.empty() ? ArrayRef<llvm::GlobalObject *>() : ArrayRef(Globals)) {
    if (Global->hasLocalLinkage())
      Global->setName(Global->getName() + Suffix);
    if (!Global->isDeclarationForLinker())
      Global->setLinkage(llvm::GlobalValue::WeakODRLinkage); // Or the linker would leave it out.
  }

  for (const auto &[Class, Table] : llvm::zip(Classes, Globals)) {
    if (Into.ClassKeys.contains(Table->getName()) || (!Suffix.empty() && !isStableSymbol(Table->getName())))
      continue;
    Into.ClassKeys[Table->getName()] = Suffix.empty() || !Table->getName().ends_with(Suffix) ? keyOf(*Class) : "";
    const VTableLayout &Layout =
        cast<ItaniumVTableContext>(Class->getASTContext().getVTableContext())->getVTableLayout(Class);
    std::map<uint64_t, uint64_t> AddressPoints;
    for (const auto &[Base, Point] : Layout.getAddressPoints())
      AddressPoints[Base.getBaseOffset().getQuantity()] =
          (Layout.getVTableOffset(Point.VTableIndex) + Point.AddressPointIndex) * sizeof(void *);
    for (const auto &[Place, Point] : AddressPoints)
      Into.Classes.push_back(
          {.Type = &Layouts.wholeOf(*Class), .Place = Place, .Table = Table->getName().str(), .AddressPoint = Point});
  }
  for (const auto &[Function, Global] : llvm::zip(Functions, llvm::drop_begin(Globals, Classes.size())))
    if ((Suffix.empty() || isStableSymbol(Global->getName())) &&
        !llvm::is_contained(llvm::map_range(Into.Callees, std::mem_fn(&DeviceCallee::Symbol)), Global->getName()))
      Into.Callees.push_back({.Symbol = Global->getName().str(), .Key = Suffix.empty() ? keyOf(*Function) : ""});
}

} // namespace ferry
