#include "Borrow/Program.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry::borrow {

static std::unique_ptr<CFG> buildBlocks(const FunctionDecl &Function) {
  CFG::BuildOptions Options;
  Options.AddInitializers = Options.AddImplicitDtors = Options.AddTemporaryDtors = Options.AddLifetime = true;
  Options.AddStaticInitBranches = true;
  Options.setAllAlwaysAdd();
  return CFG::buildCFG(&Function, Function.getBody(), &Function.getASTContext(), Options);
}

const CXXTryStmt *Graph::tryAround(const Stmt *Inner) const {
  for (const Stmt *Outer = Handlers.empty() ? nullptr : Parents.getParent(Inner); Outer;
       Inner = std::exchange(Outer, Parents.getParent(Outer)))
    if (const auto *Try = dyn_cast<CXXTryStmt>(Outer);
        Try && Try->getTryBlock() == Inner && Handlers.contains(Try->getHandler(0)))
      return Try;
  return nullptr;
}

/// The block's own, and then the handlers that its statements can throw to.
static SmallVector<const CFGBlock *, 2> successorsOf(const CFGBlock &Block, const Graph &Flow) {
  SmallVector<const CFGBlock *, 2> Found(Block.succs());
  llvm::SmallPtrSet<const CXXTryStmt *, 2> Seen;
  for (const CFGElement &Element : Block)
    if (const std::optional<CFGStmt> Statement = Element.getAs<CFGStmt>())
      for (const CXXTryStmt *Try = Flow.tryAround(Statement->getStmt()); Try && Seen.insert(Try).second;
           Try = Flow.tryAround(Try))
        for (unsigned Number = 0; Number < Try->getNumHandlers(); ++Number)
          Found.push_back(Flow.Handlers.lookup(Try->getHandler(Number)));
  return Found;
}

/// A loop's body is its first successor, so the search takes that one last.
static std::vector<const CFGBlock *> reversePostOrder(const Graph &Flow) {
  const CFG &Blocks = *Flow.Blocks;
  std::vector<const CFGBlock *> Finished = {&Blocks.getExit()};
  std::vector<bool> Seen(Blocks.getNumBlockIDs());
  Seen[Blocks.getExit().getBlockID()] = true;
  std::vector Stack = {std::pair(&Blocks.getEntry(), successorsOf(Blocks.getEntry(), Flow))};
  while (!Stack.empty()) {
    auto &[Block, Left] = Stack.back();
    if (Left.empty()) {
      Finished.push_back(Block);
      Stack.pop_back();
    } else if (const CFGBlock *Next = Left.pop_back_val(); Next && !Seen[Next->getBlockID()]) {
      Seen[Next->getBlockID()] = true;
      Stack.emplace_back(Next, successorsOf(*Next, Flow));
    }
  }
  std::ranges::reverse(Finished);
  return Finished;
}

Graph::Graph(const FunctionDecl &Function) : Blocks(buildBlocks(Function)), Parents(Function.getBody()) {
  if (!Blocks)
    return;
  // Those around a whole constructor run when its members are gone, and cannot stop the exception.
  for (const CFGBlock *Block : *Blocks)
    if (const auto *Handler = dyn_cast_or_null<CXXCatchStmt>(Block->getLabel());
        Handler && (!isa<CXXConstructorDecl>(Function) || Parents.getParent(Handler) != Function.getBody()))
      Handlers[Handler] = Block;
  Order = reversePostOrder(*this);
  Rank.resize(Blocks->getNumBlockIDs());
  HeadsLoop.resize(Blocks->getNumBlockIDs());
  for (const auto &[Position, Block] : llvm::enumerate(Order))
    Rank[Block->getBlockID()] = Position;
  for (const CFGBlock *Block : Order)
    for (const CFGBlock *Next : Block->succs())
      if (Next && Rank[Next->getBlockID()] <= Rank[Block->getBlockID()])
        HeadsLoop[Next->getBlockID()] = true;
  for (const CFGBlock *Block : *Blocks)
    for (const CFGElement &Element : *Block)
      if (const std::optional<CFGStmt> Statement = Element.getAs<CFGStmt>())
        Elements.insert(Statement->getStmt());

  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(&Function))
    for (const CXXCtorInitializer *Initializer : Constructor->inits())
      Parents.addStmt(Initializer->getInit());
  if (const auto *Method = dyn_cast<CXXMethodDecl>(&Function); Method && Method->getParent()->isLambda())
    Method->getParent()->getCaptureFields(Captures, CapturedThis);
}

bool contains(const Stmt *S, llvm::function_ref<bool(const Stmt *)> Wanted) {
  return S && (Wanted(S) || (!isa<LambdaExpr>(S) &&
                             llvm::any_of(S->children(), [&](const Stmt *Child) { return contains(Child, Wanted); })));
}

bool isPreload(const FunctionDecl &Function) {
  return isOneOf(nameOf(&Function), {"preload", "preload_mut"}) && libraryOf(Function) == Library::Ferry;
}

namespace {

/// Finds who mentions each function, outside the libraries.
class Mentions : public ConstDynamicRecursiveASTVisitor {
public:
  Mentions() {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool TraverseDecl(const Decl *D) override {
    if (isa_and_nonnull<NamespaceDecl>(D) && libraryOf(*D) != Library::None)
      return true;
    if (const auto *Global = dyn_cast_or_null<VarDecl>(D); Global && Global->isFileVarDecl() && !Global->isTemplated())
      Globals.push_back(Global);
    const auto *Function = dyn_cast_or_null<FunctionDecl>(D);
    if (!Function)
      return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
    if (Function->isTemplated() || !Function->doesThisDeclarationHaveABody())
      return true;
    mention(Function); // An instance of a generic lambda, which a library may call.
    const llvm::SaveAndRestore Inside(Current, Function);
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }

  bool VisitDeclRefExpr(const DeclRefExpr *E) override { return mention(E->getDecl()); }
  bool VisitMemberExpr(const MemberExpr *E) override { return mention(E->getMemberDecl()); }
  bool VisitLambdaExpr(const LambdaExpr *E) override { return mention(E->getCallOperator()); }
  bool VisitCXXConstructExpr(const CXXConstructExpr *E) override { return mention(E->getConstructor()); }

  llvm::DenseMap<const FunctionDecl *, SmallVector<const FunctionDecl *, 2>> By;
  SmallVector<const FunctionDecl *> Preloading;
  SmallVector<const VarDecl *> Globals;

private:
  bool mention(const Decl *D) {
    const auto *Function = dyn_cast<FunctionDecl>(D);
    if (!Function || !Current)
      return true;
    if (isPreload(*Function))
      Preloading.push_back(Current);
    else
      By[Function->getCanonicalDecl()].push_back(Current);
    if (nameOf(Function).starts_with("make_") || nameOf(Function).starts_with("emplace"))
      mentionConstructors(*Function);
    return true;
  }

  /// Those that `make_unique<T>` or a container of `T` may call.
  void mentionConstructors(const FunctionDecl &Maker) {
    const auto *Method = dyn_cast<CXXMethodDecl>(&Maker);
    for (const QualType Made : typeArguments(Method ? Method->getFunctionObjectParameterType() : Maker.getReturnType()))
      if (const CXXRecordDecl *Class = Made->getAsCXXRecordDecl(); Class && Class->hasDefinition())
        for (const CXXConstructorDecl *Constructor : Class->getDefinition()->ctors())
          mention(Constructor);
  }

  const FunctionDecl *Current = nullptr;
};

} // namespace

Program::Program(ASTContext &Context, ArrayRef<Site> Sites, LayoutBuilder &Layouts)
    : Context(Context), Layouts(Layouts) {
  for (const Site &S : Sites)
    if (S.TheKind == Site::Kind::Launch && S.Call)
      Launches.try_emplace(S.Call, Launch{S.Request});

  Mentions Found;
  for (const Decl *D : Context.getTranslationUnitDecl()->decls())
    if (!Context.getSourceManager().isInSystemHeader(D->getLocation()))
      Found.TraverseDecl(D);
  Stagers.insert_range(Found.Preloading);
  for (size_t Next = 0; Next < Stagers.size(); ++Next) // NOLINT(modernize-loop-convert): the set grows.
    Stagers.insert_range(Found.By.lookup(Stagers[Next]->getCanonicalDecl()));

  const auto Stages = [&](const FunctionDecl *F) {
    return F && (isPreload(*F) || Stagers.contains(F->getDefinition()));
  };
  llvm::copy_if(Found.Globals, std::back_inserter(Globals), [&](const VarDecl *Global) {
    return contains(Global->getInit(), [&](const Stmt *S) {
      const auto *Call = dyn_cast<CallExpr>(S);
      const auto *Construction = dyn_cast<CXXConstructExpr>(S);
      return (Call && Stages(Call->getDirectCallee())) || (Construction && Stages(Construction->getConstructor()));
    });
  });
  if (const auto *Main = lookUp<FunctionDecl>(Context.getTranslationUnitDecl(), "main");
      !Globals.empty() && Main && Main->isDefined())
    Stagers.insert(Main->getDefinition());
}

const Graph &Program::graphOf(const FunctionDecl &Definition) {
  std::unique_ptr<Graph> &Known = Graphs[&Definition];
  if (!Known)
    Known = std::make_unique<Graph>(Definition);
  return *Known;
}

static bool onlyReads(const Stmt *S, const ValueDecl *Variable) {
  if (const auto *Cast = dyn_cast_or_null<ImplicitCastExpr>(S);
      Cast && isa<DeclRefExpr>(Cast->getSubExpr()->IgnoreParens()) &&
      (Cast->getCastKind() == CK_LValueToRValue || Cast->getType().isConstQualified()))
    return true;
  if (const auto *Name = dyn_cast_or_null<DeclRefExpr>(S))
    return Name->getDecl() != Variable;
  return !S || llvm::all_of(S->children(), [&](const Stmt *Child) { return onlyReads(Child, Variable); });
}

bool Program::isOnlyRead(const FieldDecl &Capture) {
  const auto &Closure = *cast<CXXRecordDecl>(Capture.getParent());
  const auto [Entry, IsNew] = OnlyRead.try_emplace(&Capture);
  if (const LambdaCapture &Captured = *Closure.getCapture(Capture.getFieldIndex());
      IsNew && Captured.capturesVariable())
    Entry->second = Captured.getCapturedVar()->getType()->isIntegralOrEnumerationType() &&
                    onlyReads(Closure.getLambdaCallOperator()->getBody(), Captured.getCapturedVar());
  return Entry->second;
}

std::vector<QualType> Program::kernelParameters(const Expr *Call) const {
  const auto Found = Launches.find(Call);
  return Found == Launches.end() ? std::vector<QualType>() : Found->second.parameterTypes();
}

} // namespace ferry::borrow
