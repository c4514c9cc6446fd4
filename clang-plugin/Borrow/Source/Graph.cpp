#include "Borrow/Source/Graph.h"

#include "clang/AST/ExprCXX.h"

#include "llvm/ADT/SmallPtrSet.h"

using namespace clang;

namespace ferry::borrow {

static std::unique_ptr<CFG> buildBlocks(const FunctionDecl &Function) {
  assert(Function.doesThisDeclarationHaveABody() && "a graph is built from a definition");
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

/// Returns the block's own successors, and then the handlers that its statements can throw to.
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

/// The search takes a block's first successor last. That is a loop's body, which so comes before the loop's exit.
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
  // A handler around a whole constructor is left out: it runs when the members are gone, and always throws again.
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

} // namespace ferry::borrow
