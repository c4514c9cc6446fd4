#include "Launches/Variables.h"

#include "Kernel/Signature.h"
#include "Launches/Identity.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Sema/Sema.h>
#include <llvm/IR/Module.h>

using namespace clang;

namespace ferry {
namespace {

struct StaticFinder : ConstDynamicRecursiveASTVisitor {
  StaticFinder() {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool VisitVarDecl(const VarDecl *D) override {
    if (D->getStorageDuration() == SD_Static && D->getIdentifier() && !D->isTemplated())
      Found.insert(D->getCanonicalDecl());
    return true;
  }

  llvm::SetVector<const VarDecl *> Found;
};

/// Walks an initialiser and the functions that it calls. It stops at whatever could differ from one run to the next.
struct ConstancyJudge : ConstDynamicRecursiveASTVisitor {
  explicit ConstancyJudge(const VarDecl &Variable) : Variable(Variable) { ShouldVisitImplicitCode = true; }

  bool VisitDeclRefExpr(const DeclRefExpr *E) override {
    const auto *Used = dyn_cast<VarDecl>(E->getDecl());
    if (!Used)
      return follow(E->getDecl());
    if (E->isNonOdrUse() || (Used->hasLocalStorage() && !Variable.getDeclContext()->Equals(Used->getDeclContext()) &&
                             !E->refersToEnclosingVariableOrCapture()))
      return true;
    return Used->hasGlobalStorage() && Used->getType().isConstant(Used->getASTContext()) &&
           !Used->getType()->isPointerType();
  }
  bool VisitMemberExpr(const MemberExpr *E) override {
    return !isa<VarDecl>(E->getMemberDecl()) && follow(E->getMemberDecl());
  }
  bool VisitCXXConstructExpr(const CXXConstructExpr *E) override { return follow(E->getConstructor()); }
  bool VisitCXXThisExpr(const CXXThisExpr * /*E*/) override { return Depth > 0; }

  bool follow(const Decl *D) {
    const auto *Function = dyn_cast<FunctionDecl>(D);
    if (!Function || Function->getBuiltinID() != 0 || Function->isTrivial() || !Seen.insert(Function).second)
      return true;
    const llvm::SaveAndRestore Deeper(Depth, Depth + 1);
    return Function->hasBody() && TraverseDecl(Function->getDefinition());
  }

  const VarDecl &Variable;
  llvm::SmallPtrSet<const Decl *, 8> Seen;
  unsigned Depth = 0;
};

bool canBeComputed(const VarDecl &Variable) {
  const QualType Type = Variable.getType();
  return Type.isConstQualified() && Type->isArithmeticType() && Variable.hasInit() &&
         ConstancyJudge(Variable).TraverseStmt(Variable.getInit());
}

} // namespace

std::vector<const VarDecl *> staticVariablesOf(ASTContext &Context) {
  StaticFinder Finder;
  Finder.TraverseAST(Context);
  return {Finder.Found.begin(), Finder.Found.end()};
}

std::vector<DeviceVariable> describeVariables(ArrayRef<const llvm::GlobalVariable *> Globals, CodeGenerator &Generator,
                                              ASTContext &Context, LayoutBuilder &Layouts) {
  std::vector<DeviceVariable> Described;
  if (Globals.empty())
    return Described;
  for (const VarDecl *Variable : staticVariablesOf(Context))
    for (const llvm::GlobalVariable *Global : Globals) {
      const StringRef Symbol = Global->getName();
      if (!Symbol.contains(Variable->getName()) || Symbol != Generator.GetMangledName(Variable))
        continue;
      DeviceVariable &New = Described.emplace_back(Symbol.str(), keyOf(*Variable), Layouts.entryFor(*Variable, false));
      if (Variable->isStaticLocal() && Global->getParent()->getNamedGlobal(flagSymbolFor(Symbol))) {
        New.Flag = Layouts.entryFor(*Variable, true);
        New.IsComputed = canBeComputed(*Variable);
      }
    }
  return Described;
}

const VarDecl *emitAddresses(ArrayRef<const NamedDecl *> Named, StringRef Symbol, ASTContext &Context,
                             ASTConsumer &Generator) {
  const QualType Type = Context.getConstantArrayType(Context.VoidPtrTy, llvm::APInt(64, Named.size()), nullptr,
                                                     ArraySizeModifier::Normal, 0);
  VarDecl *Table = VarDecl::Create(Context, Context.getTranslationUnitDecl(), {}, {}, &Context.Idents.get(Symbol), Type,
                                   nullptr, SC_Static);
  Table->addAttr(UsedAttr::CreateImplicit(Context));
  Table->addAttr(NoDebugAttr::CreateImplicit(Context));
  Table->addAttr(AsmLabelAttr::CreateImplicit(Context, Symbol));
  // No expression could give the address of a reference, or name another function's variable. So the table gets its
  // value as if an initialiser had been evaluated.
  Table->setInit(new (Context) OpaqueValueExpr({}, Type, VK_PRValue));
  EvaluatedStmt &Initial = *Table->ensureEvaluatedStmt();
  Initial.WasEvaluated = Initial.HasConstantInitialization = true;
  Initial.Evaluated = APValue(APValue::UninitArray(), Named.size(), Named.size());
  for (const auto &[Position, Declared] : llvm::enumerate(Named)) {
    APValue::LValueBase Base = Table;
    if (const auto *Class = dyn_cast_or_null<CXXRecordDecl>(Declared))
      Base = APValue::LValueBase::getTypeInfo(TypeInfoLValue(Context.getCanonicalTagType(Class).getTypePtr()),
                                              Context.CharTy);
    else if (Declared)
      Base = cast<ValueDecl>(Declared->getMostRecentDecl());
    Initial.Evaluated.getArrayInitializedElt(Position) = APValue(Base, CharUnits::Zero(), APValue::NoLValuePath());
  }
  Context.addDestruction(&Initial.Evaluated);
  Generator.HandleTopLevelDecl(DeclGroupRef(Table));
  return Table;
}

} // namespace ferry
