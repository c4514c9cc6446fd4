#include "DeviceParse/Emitter.h"

#include "DeviceParse/RefusedSyntax.h"
#include "DeviceParse/SpanBounds.h"
#include "Flatten/Dispatch.h"
#include "Kernel/Markers.h"
#include "Launches/HostManifest.h"
#include "Launches/Identity.h"
#include "Sources/Definitions.h"
#include "Sources/KernelSources.h"

#include "clang/AST/GlobalDecl.h"
#include "clang/CodeGen/ModuleBuilder.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Linker/Linker.h"

using namespace clang;

namespace ferry {

void setInKernel(ASTContext &Context, bool IsOn) {
  for (const EnumConstantDecl *Switch :
       {lookUp<EnumConstantDecl>(ferryNamespace(Context, {"detail"}), "in_kernel"),
        lookUp<EnumConstantDecl>(Context.getTranslationUnitDecl(), "__ferry_in_kernel")})
    if (Switch) {
      llvm::APSInt Value = Switch->getInitVal();
      const_cast<EnumConstantDecl *>(Switch)->setInitVal(Context, Value = IsOn ? 1 : 0);
    }
}

bool isTiedToTarget(const llvm::Function &F) {
  return F.isTargetIntrinsic() || F.getIntrinsicID() == llvm::Intrinsic::vastart;
}

/// Follows references from `Roots`, since a module also holds host functions that do not matter, such as one that
/// contains a static table.
static llvm::SetVector<const llvm::Value *> usedBy(ArrayRef<const llvm::Function *> Roots,
                                                   const TargetEmitter &Targets) {
  llvm::SetVector<const llvm::Value *> Used(Roots.begin(), Roots.end());
  Used.insert_range(Targets.emitted());
  const auto AddOperands = [&](const llvm::User &User) {
    Used.insert_range(llvm::make_filter_range(User.operand_values(), llvm::IsaPred<llvm::Constant>));
  };
  for (size_t Next = 0; Next < Used.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
    AddOperands(*cast<llvm::User>(Used[Next]));
    if (const auto *F = dyn_cast<llvm::Function>(Used[Next]))
      llvm::for_each(llvm::instructions(*F), AddOperands);
  }
  return Used;
}

/// The globals whose values a module does not fix, apart from the compiler's own and the standard streams.
static SmallVector<const llvm::GlobalVariable *> variablesAmong(UsedValues Used) {
  SmallVector<const llvm::GlobalVariable *> Found;
  for (const llvm::Value *V : Used)
    if (const auto *Global = dyn_cast<llvm::GlobalVariable>(V);
        Global && (!Global->isConstant() || Global->isDeclaration()) && !Global->getName().starts_with("_ZT") &&
        !llvm::is_contained({"stdout", "stderr"}, Global->getName()))
      Found.push_back(Global);
  return Found;
}

static void findLibrary(const NamespaceDecl *Namespace, std::vector<const FunctionDecl *> &Library) {
  if (!Namespace)
    return;
  for (const NamespaceDecl *Part : Namespace->redecls())
    for (const Decl *Member : Part->decls()) {
      if (const auto *Inner = dyn_cast<NamespaceDecl>(Member); Inner && Inner->isFirstDecl())
        findLibrary(Inner, Library);
      if (const auto *Function = dyn_cast<FunctionDecl>(Member))
        Library.push_back(Function);
    }
}

static SmallVector<GlobalDecl, 2> formsOf(const FunctionDecl *F) {
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(F))
    return {{Constructor, Ctor_Complete}, {Constructor, Ctor_Base}};
  if (const auto *Destructor = dyn_cast<CXXDestructorDecl>(F))
    return {{Destructor, Dtor_Complete}, {Destructor, Dtor_Base}};
  return {F};
}

/// The file's static variables get the names of their aliases.
static void addVariables(DeviceUnit &Unit, std::vector<DeviceVariable> Variables, llvm::Module &M,
                         const std::string &Suffix) {
  for (DeviceVariable &Variable : Variables) {
    if (llvm::GlobalVariable *Global = M.getNamedGlobal(Variable.Symbol); Global->hasLocalLinkage()) {
      for (llvm::GlobalVariable *Own : {Global, M.getNamedGlobal(flagSymbolFor(Variable.Symbol))})
        if (Own) {
          Own->setName(Own->getName() + Suffix);
          Own->setLinkage(llvm::GlobalValue::WeakODRLinkage); // The file may be parsed again.
        }
      Variable.Symbol += Suffix;
    }
    Variable.IsOfOtherFile = true;
    if (llvm::none_of(Unit.Variables, [&](const DeviceVariable &Known) { return Known.Symbol == Variable.Symbol; }))
      Unit.Variables.push_back(std::move(Variable));
  }
}

Emitter::Emitter(Sema &Semantics, CodeGenerator &Generator, const UserCode &User, DeviceUnit &Unit)
    : Context(Semantics.getASTContext()), Generator(Generator), User(User), Unit(Unit),
      Layouts(Semantics, Unit.Layouts) {}

void Emitter::emitLaunches(ArrayRef<HostKernel> Wanted, const std::set<std::string> &Called, const Hooks &Steps) {
  std::vector<const FunctionDecl *> Library;
  findLibrary(ferryNamespace(Context, {"device_library"}), Library);
  std::vector<const FunctionDecl *> Roots = Library;
  const std::vector<Site> Sites = findSites(Context);
  auto Launches = identifyLaunches(Sites);
  const auto Keys = llvm::map_range(Wanted, std::mem_fn(&HostKernel::Key));
  const std::set<StringRef> WantedKeys(Keys.begin(), Keys.end()); // The other calls run on the host.
  std::erase_if(Launches, [&](const auto &Entry) { return !WantedKeys.contains(Entry.first); });
  for (const auto &[Key, Group] : Launches)
    for (const Launch &L : Group) {
      Unit.Entries[Key].push_back({.Root = &Layouts.rootOf(L)});
      Roots.push_back(L.method("thread"));
    }
  for (const FunctionDecl *Root : Roots)
    Generator.GetAddrOfGlobal(Root, /*isForDefinition=*/false);
  const Uses Kernels = usesOfKernels(Sites, Called, User);
  const TargetEmitter Targets(Kernels, Generator, Context);
  if (Steps.Prepare)
    Steps.Prepare(Library, Kernels);
  if (!generate())
    return;
  const llvm::SetVector<const llvm::Value *> Used = usedBy(
      llvm::map_to_vector(Roots, [&](const FunctionDecl *Root) -> const llvm::Function * { return emitted(Root); }),
      Targets);
  if (!Steps.Accept(Used.getArrayRef(), Kernels))
    return;

  Unit.Variables = describeVariables(variablesAmong(Used.getArrayRef()), Generator, Context, Layouts);
  finish(Used.getArrayRef());
  Targets.describe(Unit.Targets, Layouts, "");
  for (const auto &[Key, Group] : Launches)
    for (const auto &[L, Entry] : llvm::zip(Group, Unit.Entries[Key])) {
      Entry.Thread = emitted(L.method("thread"))->getName();
      Entry.Body = emitted(L.method("body"))->getName();
      emitted(L.method("body"))->addFnAttr(BodyAttribute);
    }
  for (const FunctionDecl *Declared : Library) {
    llvm::Function *F = emitted(Declared);
    F->setName(LibraryPrefix + Declared->getName());
    if (cast<NamespaceDecl>(Declared->getDeclContext())->getName() == "trusted")
      F->addFnAttr(TrustedAttribute);
  }
  Unit.Module = Generator.ReleaseModule();
}

void Emitter::emitMissing(const std::string &Source) {
  DeviceUnit::Source &Record = Unit.Sources[Source];
  std::vector<GlobalDecl> Wanted;
  bool IsLinkedAsC = false;
  std::vector<std::pair<llvm::Function *, StringRef>> Renamed;
  std::vector<const FunctionDecl *> Exported = exportedFunctionsOf(Context);
  std::erase_if(Exported, std::mem_fn(&FunctionDecl::isWeak));
  for (const FunctionDecl *F : Exported)
    for (const GlobalDecl Form : formsOf(F)) {
      const std::string Symbol = Generator.GetMangledName(Form).str();
      const std::string InC = Source.ends_with(".c") ? F->getNameAsString() : Symbol;
      Record.Defines.insert({Symbol, InC});
      IsLinkedAsC |= InC != Symbol && Unit.Missing.contains(InC);
      if (Unit.Missing.erase(Symbol) + Unit.Missing.erase(InC) == 0)
        continue;
      Record.Borrowed.insert(nameHashOf(*F));
      Wanted.push_back(Form);
      Generator.GetAddrOfGlobal(Form, /*isForDefinition=*/false);
    }
  const Uses Kernels =
      usesOnDevice(llvm::map_to_vector(Wanted, std::mem_fn(&GlobalDecl::getDecl)), Unit.Targets.Called, User);
  const TargetEmitter Targets(Kernels, Generator, Context);
  if (!generate())
    return;

  llvm::Module &M = *Generator.GetModule();
  const auto Roots = llvm::map_to_vector(
      Wanted, [&](GlobalDecl Form) -> const llvm::Function * { return M.getFunction(Generator.GetMangledName(Form)); });
  const llvm::SetVector<const llvm::Value *> Used = usedBy(Roots, Targets);
  std::vector<DeviceVariable> Variables =
      describeVariables(variablesAmong(Used.getArrayRef()), Generator, Context, Layouts);
  for (const llvm::Value *V : IsLinkedAsC ? Used.getArrayRef() : ArrayRef<const llvm::Value *>())
    if (const auto *Declared = dyn_cast_or_null<FunctionDecl>(Generator.GetDeclForMangledName(V->getName()));
        Declared && V->getName().starts_with("_Z") && Declared->isExternallyVisible() && User.contains(*Declared))
      Renamed.emplace_back(M.getFunction(V->getName()), Declared->getName());
  finish(Used.getArrayRef());
  Targets.describe(Unit.Targets, Layouts, aliasSuffixFor(Source));
  for (const auto &[F, Name] : Renamed) { // The file is parsed as C++, but linked as C.
    if (Unit.Missing.erase(F->getName().str()) != 0)
      Unit.Missing.insert(Name.str());
    F->setName(Name);
  }
  addVariables(Unit, std::move(Variables), M, aliasSuffixFor(Source));
  for (llvm::GlobalObject &Defined : M.global_objects())
    if (!Defined.isDeclaration() && Defined.hasExternalLinkage())
      Defined.setLinkage(llvm::GlobalValue::WeakODRLinkage);
  llvm::Linker::linkModules(*Unit.Module, Generator.ReleaseModule());
}

/// Returns false after an error, on which the generator drops its module.
bool Emitter::generate() {
  Generator.HandleTranslationUnit(Context);
  llvm::Module *M = Generator.GetModule();
  if (!M)
    return false;
  // The linker may replace a weak definition. So a variable's value comes from the host, and a function from `source=`.
  for (llvm::GlobalObject &Weak : M->global_objects()) {
    if (!Weak.hasWeakAnyLinkage())
      continue;
    if (auto *F = dyn_cast<llvm::Function>(&Weak))
      F->deleteBody();
    else if (auto *Variable = dyn_cast<llvm::GlobalVariable>(&Weak))
      Variable->setInitializer(nullptr);
    Weak.setLinkage(llvm::GlobalValue::ExternalLinkage);
    Weak.setComdat(nullptr);
  }
  return true;
}

/// Carries into the IR and the unit what only this AST knows.
void Emitter::finish(UsedValues Used) {
  llvm::Module &M = *Generator.GetModule();
  noteTypesOfCalls(M);
  markRefusedSyntax(Generator, User);
  markSpanBounds(Generator, Context);
  markIteratorPairs(Generator);
  for (llvm::Function &F : M) // The intrinsics are weak for the host's sake.
    if (F.hasExternalWeakLinkage() && F.getName().starts_with("ferry"))
      F.setLinkage(llvm::GlobalValue::ExternalLinkage);
  for (const llvm::Value *V : Used) {
    const auto *F = dyn_cast<llvm::Function>(V);
    const llvm::Function *Earlier = F && Unit.Module ? Unit.Module->getFunction(F->getName()) : nullptr;
    const Decl *Declared =
        F && F->empty() && (!Earlier || Earlier->empty()) ? Generator.GetDeclForMangledName(F->getName()) : nullptr;
    if (Declared && (User.contains(*Declared) ||
                     (F->getName().starts_with("_Z") &&
                      !llvm::is_contained({"", "std", "__gnu_cxx", "ferry"}, outermostNamespace(*Declared)))))
      Unit.Missing.insert(F->getName().str());
  }
}

llvm::Function *Emitter::emitted(const FunctionDecl *Declared) {
  llvm::Function *F = Generator.GetModule()->getFunction(Generator.GetMangledName(Declared));
  assert(F && "Clang was not asked to emit this function");
  return F;
}

} // namespace ferry
