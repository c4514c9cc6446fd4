// The three hooks behind -fplugin: the attribute, the consumer of the AST, and the pass over the host's IR.

#include "Dependencies.h"
#include "DeviceParse/HostWatch.h"
#include "Driver.h"
#include "HostPipeline.h"
#include "Launches/NamedOperations.h"
#include "Launches/Sites.h"
#include "LazyRemarks.h"
#include "StandardPolicies.h"

#include "SideParse.h"
#include "Sources/Definitions.h"
#include "Sources/KernelSources.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Sema/ParsedAttr.h"
#include "clang/Sema/Sema.h"

using namespace clang;

namespace ferry {
namespace {

constexpr llvm::StringLiteral KernelAnnotation = "ferry.kernel";

/// `[[ferry::kernel]]`, which has a function's parameters checked even where nothing launches it.
struct KernelAttribute : ParsedAttrInfo {
  KernelAttribute() {
    // The second lets the header detect the plugin: `__has_cpp_attribute` finds no plugin's name that has a scope.
    static constexpr std::array<Spelling, 2> Names = {
        {{ParsedAttr::AS_CXX11, "ferry::kernel"}, {ParsedAttr::AS_CXX11, "ferry_kernel"}}};
    Spellings = Names;
  }

  bool diagAppertainsToDecl(Sema &Semantics, const ParsedAttr &Attribute, const Decl *D) const override {
    if (!isa<FunctionDecl>(D))
      Semantics.Diag(Attribute.getLoc(), diag::err_attribute_wrong_decl_type) << Attribute << false << ExpectedFunction;
    return isa<FunctionDecl>(D);
  }

  AttrHandling handleDeclAttribute(Sema &Semantics, Decl *D, const ParsedAttr &Attribute) const override {
    // Like `annotate`, this attribute holds any text. Unlike it, it leaves no trace in the object file.
    D->addAttr(SwiftAttrAttr::Create(Semantics.Context, KernelAnnotation, Attribute.getRange()));
    return AttributeApplied;
  }
};

class HostConsumer : public ASTConsumer {
public:
  HostConsumer(CompilerInstance &Host, Options Chosen) : Host(Host), Chosen(std::move(Chosen)) {
    addHostPasses(Host, this->Chosen, Data);
  }

  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (const Decl *D : Group)
      collectKernels(*D);
    return true;
  }

  void HandleTranslationUnit(ASTContext &Context) override {
    instantiateNamedOperations(Host.getSema());
    if (!Context.getDiagnostics().hasUncompilableErrorOccurred() && ferryIsIncluded(Context))
      *Data = compileLaunches(Host, Chosen, Kernels);
    if (!Context.getDiagnostics().hasUncompilableErrorOccurred())
      describeForKernels(Context);
    if (Data->Sites > 0 && Chosen.Remarks && hasLazyTransfers(Host, Chosen))
      explainLazyTransfers(Host);
  }

private:
  static bool ferryIsIncluded(ASTContext &Context) { return ferryNamespace(Context, {"detail"}) != nullptr; }

  /// The kernels of other files may be compiled from this one's source.
  void describeForKernels(const ASTContext &Context) {
    if (Context.getLangOpts().CPlusPlus)
      hashDefinitions(exportedFunctionsOf(Context),
                      [&](const FunctionDecl &, abi::DefinitionHash Hash) { Data->Definitions.push_back(Hash); });
    for (const std::string &Source : Chosen.Sources)
      if (llvm::sys::fs::equivalent(Source, Host.getFrontendOpts().Inputs.front().getFile()))
        Data->AliasSuffix = aliasSuffixFor(Source);
  }

  void collectKernels(const Decl &D) {
    if (isa<NamespaceDecl>(D))
      for (const Decl *Member : cast<DeclContext>(D).decls())
        collectKernels(*Member);
    const auto *Function = dyn_cast<FunctionDecl>(&D);
    if (Function && Function->isThisDeclarationADefinition() && !Function->isTemplated() &&
        llvm::any_of(D.specific_attrs<SwiftAttrAttr>(),
                     [](const SwiftAttrAttr *A) { return A->getAttribute() == KernelAnnotation; }))
      Kernels.push_back(Function);
  }

  CompilerInstance &Host;
  Options Chosen;
  std::vector<const FunctionDecl *> Kernels;
  std::shared_ptr<Embedding> Data = std::make_shared<Embedding>();
};

/// A precompiled header's launches belong to its users, which only need to know whether it reads alike for devices.
struct HeaderConsumer : ASTConsumer {
  explicit HeaderConsumer(Preprocessor &Macros) : Macros(Macros) {}
  void HandleTranslationUnit(ASTContext & /*Context*/) override { readsAlikeForDevices(Macros); }

  Preprocessor &Macros;
};

class FerryAction : public PluginASTAction {
public:
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const CompilerInstance &Host, const std::vector<std::string> &Arguments) override {
    Reporter Report(Host.getDiagnostics());
    Chosen = Options::parse(Arguments, Report);
    return !Report.failed();
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Host, StringRef /*File*/) override {
    expectDevicePasses();
    if (Chosen.OffloadsStandard && Host.getLangOpts().CPlusPlus)
      interposeExecutionHeader(Host);
    // Clang adds every plugin to the device passes too.
    const LangOptions &Language = Host.getLangOpts();
    if (Language.SYCLIsDevice || Language.OpenMPIsTargetDevice || Host.getTarget().getTriple().isGPU())
      return std::make_unique<ASTConsumer>();
    watchHost(Host.getPreprocessor());
    if (isSideParse(Host))
      return std::make_unique<ASTConsumer>();
    if (Language.CompilingPCH)
      return std::make_unique<HeaderConsumer>(Host.getPreprocessor());
    return std::make_unique<HostConsumer>(Host, Chosen);
  }

private:
  Options Chosen;
};

const ParsedAttrInfoRegistry::Add<KernelAttribute> AttributeEntry("ferry-kernel", "marks a Ferry kernel");
const FrontendPluginRegistry::Add<FerryAction> ActionEntry("ferry", "runs ordinary C++ on GPUs");

} // namespace
} // namespace ferry
