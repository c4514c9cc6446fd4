#include "DeviceParse/HostTree.h"

#include "DeviceParse/DeviceInvocation.h"
#include "DeviceParse/Emitter.h"
#include "DeviceParse/HostWatch.h"

#include "clang/AST/Attr.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/TimeProfiler.h"

using namespace clang;

namespace ferry {

/// Whether a parse for a device might give this function another body.
static bool mayDiffer(const FunctionDecl &Function, const UserCode &User) {
  if (Function.isMultiVersion() || Function.hasAttr<TargetAttr>() || Function.isInAnotherModuleUnit() ||
      Function.getImportedOwningModule())
    return true;
  const StringRef Library = outermostNamespace(Function);
  if (Library != "std" && Library != "__gnu_cxx")
    return !Library.empty() && Library != "ferry" && !User.contains(Function); // It may have paths for vector units.
  const ASTContext &Context = Function.getASTContext();
  const SourceManager &Sources = Context.getSourceManager();
  return Lexer::getSourceText(Sources.getExpansionRange(Function.getSourceRange()), Sources, Context.getLangOpts())
      .contains("_GLIBCXX_ASSERTIONS");
}

static bool isForHostAlone(const llvm::Instruction &I) {
  const auto *Call = dyn_cast<llvm::CallBase>(&I);
  const llvm::Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Call && (Call->isInlineAsm() || (Callee && isTiedToTarget(*Callee)));
}

/// Returns the definition that Clang must be shown to emit `D`, or null if there is none that devices may use.
static const Decl *definitionOf(const Decl *D, const UserCode &User) {
  if (const auto *Variable = dyn_cast_or_null<VarDecl>(D)) {
    if (Variable->isStaticLocal()) // It is all zeros until its function is emitted.
      return definitionOf(dyn_cast_or_null<FunctionDecl>(Variable->getDeclContext()), User);
    return Variable->hasGlobalStorage() ? Variable->getDefinition() : nullptr;
  }
  const FunctionDecl *Function = isa_and_nonnull<FunctionDecl>(D) ? cast<FunctionDecl>(D)->getDefinition() : nullptr;
  // The C library's inline versions are for optimised host code.
  return Function && Function->hasAttr<GNUInlineAttr>() && !User.contains(*Function) ? nullptr : Function;
}

/// The host may have folded a variable's initialiser, which skips the assertions in it.
static void forgetFoldedValue(const Decl *D) {
  EvaluatedStmt *Known = isa<VarDecl>(D) ? cast<VarDecl>(D)->getEvaluatedStmt() : nullptr;
  if (Known && !Known->HasConstantInitialization && !Known->Evaluated.needsCleanup())
    Known->WasEvaluated = false;
}

/// Gives a module the target's data layout, and puts the program's variables where a parse for the target would.
static void adoptLayout(llvm::Module &M, const Target &For) {
  M.setDataLayout(M.getTargetTriple().computeDataLayout());
  // Clang takes the host's one address space for NVIDIA's shared memory, and so writes a null pointer as this cast.
  auto *Null = llvm::ConstantPointerNull::get(llvm::PointerType::get(M.getContext(), 0));
  llvm::ConstantExpr::getAddrSpaceCast(Null, Null->getType())->replaceAllUsesWith(Null);
  const unsigned Space = For.traits().GlobalAddressSpace;
  for (llvm::GlobalVariable &Old : llvm::make_early_inc_range(M.globals())) {
    if (Old.getAddressSpace() == Space || Old.getName().starts_with("llvm.") || Old.getName().starts_with("_ZT"))
      continue;
    auto *New = new llvm::GlobalVariable(M, Old.getValueType(), Old.isConstant(), Old.getLinkage(),
                                         Old.hasInitializer() ? Old.getInitializer() : nullptr, "", &Old,
                                         Old.getThreadLocalMode(), Space);
    New->copyAttributesFrom(&Old);
    New->takeName(&Old);
    Old.replaceAllUsesWith(llvm::ConstantExpr::getAddrSpaceCast(New, Old.getType()));
    Old.eraseFromParent();
  }
}

namespace {

/// Clang emits at once each definition that it is shown and that other files could use. So it is shown only those that
/// kernels use. If its module then lacks one that the walk of the AST has missed, it starts again with that one too.
class HostTreePass {
public:
  HostTreePass(CompilerInstance &Host, const CompilerInvocation &Device, ArrayRef<HostKernel> Wanted)
      : Host(Host), Device(Device), Wanted(Wanted), Context(Host.getASTContext()), User(Context, Context) {}

  std::unique_ptr<DeviceUnit> run() {
    for (;;) {
      const size_t Known = Missed.size();
      auto Unit = std::make_unique<DeviceUnit>();
      Unit->Context.setDiscardValueNames(true);
      attempt(*Unit);
      if (Unit->Module) {
        Unit->classify(filesRead(Host), User);
        return Unit;
      }
      if (Differs || Missed.size() == Known)
        return nullptr;
    }
  }

private:
  void attempt(DeviceUnit &Unit) {
    DiagnosticOptions Quiet;
    DiagnosticsEngine Errors(Host.getDiagnostics().getDiagnosticIDs(), Quiet, new IgnoringDiagConsumer);
    Errors.setSourceManager(&Host.getSourceManager());
    const std::unique_ptr<CodeGenerator> Generator =
        CreateLLVMCodeGen(Errors, "ferry", Host.getVirtualFileSystemPtr(), Host.getHeaderSearchOpts(),
                          Host.getPreprocessorOpts(), Device.getCodeGenOpts(), Unit.Context);
    {
      // A generator chooses its calling convention here, by the triple. All else about the target stays the host's.
      const llvm::SaveAndRestore Borrowed(const_cast<llvm::Triple &>(Host.getTarget().getTriple()),
                                          llvm::Triple(Device.getTargetOpts().Triple));
      Generator->Initialize(Context);
    }
    const auto Show = [&](ArrayRef<const FunctionDecl *> Library, const Uses &Kernels) {
      SmallVector<const Decl *> Others(Library);
      llvm::append_range(Others, Missed);
      llvm::SetVector<const Decl *> All;
      All.insert_range(llvm::make_first_range(Kernels.Used));
      All.insert_range(llvm::make_first_range(usesOnDevice(Others, {}, User).Used));
      All.insert_range(Missed);
      llvm::for_each(All, forgetFoldedValue);
      Shown.clear();
      for (const Decl *D : All)
        if (const Decl *Definition = definitionOf(D, User); Definition && Shown.insert(Definition).second)
          Generator->HandleTopLevelDecl(DeclGroupRef(const_cast<Decl *>(Definition)));
    };
    const auto Accept = [&](UsedValues Used, const Uses & /*Kernels*/) { return isComplete(Used, *Generator); };
    Emitter(Host.getSema(), *Generator, User, Unit).emitLaunches(Wanted, {}, {.Prepare = Show, .Accept = Accept});
  }

  bool isComplete(UsedValues Used, CodeGenerator &Generator) {
    const size_t Known = Missed.size();
    for (const llvm::Value *V : Used) {
      const auto *Global = dyn_cast<llvm::GlobalValue>(V);
      const Decl *Declared = Global ? Generator.GetDeclForMangledName(Global->getName()) : nullptr;
      const Decl *Definition = definitionOf(Declared, User);
      if (Definition && !Shown.contains(Definition) && (Global->isDeclaration() || isa<VarDecl>(Declared)))
        Missed.insert(Definition);
      if (const auto *Function = dyn_cast_or_null<FunctionDecl>(Definition))
        Differs |= mayDiffer(*Function, User);
      else if (const auto *Variable = dyn_cast_or_null<VarDecl>(Declared))
        Differs |= Variable->isStaticLocal(); // It has no function to show, as in a block.
      if (const auto *F = dyn_cast<llvm::Function>(V))
        Differs |= llvm::any_of(llvm::instructions(*F), isForHostAlone);
    }
    return !Differs && Missed.size() == Known;
  }

  CompilerInstance &Host;
  const CompilerInvocation &Device;
  ArrayRef<HostKernel> Wanted;
  ASTContext &Context;
  UserCode User;
  llvm::SetVector<const Decl *> Missed;
  llvm::DenseSet<const Decl *> Shown;
  bool Differs = false;
};

} // namespace

std::unique_ptr<DeviceUnit> emitFromHostTree(CompilerInstance &Host, const Target &For, const Options &Chosen,
                                             ArrayRef<HostKernel> Wanted) {
  if (!(For.traits().isHost() || For.traits().ParseServesCpu) || !readsAlikeForDevices(Host.getPreprocessor()))
    return nullptr;
  const llvm::TimeTraceScope Timer("Ferry: emit", For.traits().Description);
  const std::shared_ptr<CompilerInvocation> Device =
      deviceInvocation(Host.getInvocation(), Host.getPreprocessor(), For, Chosen);
  LangOptions &Language = Device->getLangOpts();
  Language.SYCLIsDevice = false;
  if (!For.traits().isHost()) // GPUs compute with this type itself.
    Language.setFloat16ExcessPrecision(LangOptions::FPP_None);

  const llvm::SaveAndRestore Borrowed(Host.getLangOpts(), Language);
  setInKernel(Host.getASTContext(), true);
  const llvm::scope_exit Restore([&] { setInKernel(Host.getASTContext(), false); });
  std::unique_ptr<DeviceUnit> Unit = HostTreePass(Host, *Device, Wanted).run();
  if (Unit)
    adoptLayout(*Unit->Module, For);
  return Unit;
}

} // namespace ferry
