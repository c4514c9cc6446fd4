#include "Borrow/Walk/Walk.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry::borrow {

/// An inner loop forgets its state each time that it is entered, but only this often. Otherwise the cost of nested
/// loops would grow exponentially with their depth.
static constexpr unsigned MaxFreshEntries = 4;
/// A loop settles in two or three iterations, unless it walks along a linked structure.
static constexpr unsigned MaxIterations = 8;

namespace {

class Walker {
public:
  Walker(Frame &Own, Executor &Statements, State &Now, CallStack &Stack, Places &Names, Exceptions &Raised,
         Budget &Work)
      : Own(Own), Flow(Own.Flow), Statements(Statements), Now(Now), Stack(Stack), Names(Names), Raised(Raised),
        Work(Work) {}

  void run() {
    Exceptions::List OfCaller = std::exchange(Raised.Pending, {});
    if (!runToExit())
      Now = {.HasEnded = true};
    Raised.Pending = std::move(OfCaller);
    Raised.Pending.append(std::make_move_iterator(Escaped.begin()), std::make_move_iterator(Escaped.end()));
  }

private:
  /// Returns whether any path gets there.
  bool runToExit() {
    Arrivals[0].emplace_back(0, std::move(Now));
    while (!Arrivals.empty()) {
      auto Next = Arrivals.extract(Arrivals.begin());
      const CFGBlock &Block = *Flow.Order[Next.key()];
      if (!arrive(Block, Next.mapped()))
        continue;
      Now.HasEnded = false;
      if (&Block == &Flow.Blocks->getExit())
        return true;
      for (const CFGElement &Element : Block)
        if (!Now.HasEnded)
          execute(Element);
      if (!Now.HasEnded && !Block.hasNoReturnElement())
        leave(Block);
    }
    return false;
  }

  /// The newest state on each edge into a block, with the rank of the block that the edge comes from.
  using Edges = SmallVector<std::pair<unsigned, State>, 2>;

  struct Loop {
    /// The join of all the states that have come to the loop's head.
    std::optional<State> Head;
    unsigned Entries = 0, Iterations = 0;
  };

  [[nodiscard]] unsigned rank(const CFGBlock &Block) const { return Flow.Rank[Block.getBlockID()]; }

  Junction junctionAt(const CFGBlock &Block) {
    // A destructor may release a handle just if an exception is on its way, so there a release on any path counts.
    const auto Otherwise = Stack.IsUnwinding ? Junction::Kind::Guesses : Junction::Kind::Branches;
    return {.TheKind = Flow.HeadsLoop[Block.getBlockID()] ? Junction::Kind::Loop : Otherwise,
            .Name = Names.Numbers.unknown(&Block, Own.Scope),
            .Names = Names};
  }

  /// Makes the block's first state the current one. Returns false if the block has nothing new to run on.
  bool arrive(const CFGBlock &Block, Edges &Incoming) {
    const Junction At = junctionAt(Block);
    if (auto Handler = Catches.extract(&Block))
      Incoming.emplace_back(0, Handler.mapped().take(At));
    assert(!Incoming.empty() && "a block waits to run only if some state has come to it");
    if (At.TheKind == Junction::Kind::Loop)
      return arriveAtLoop(Block, Incoming, At);
    Now = std::move(Incoming.front().second);
    for (auto &[Source, Along] : llvm::drop_begin(Incoming))
      Now.join(std::move(Along), At);
    return true;
  }

  bool arriveAtLoop(const CFGBlock &Block, Edges &Incoming, const Junction &At) {
    Loop &Seen = Loops[&Block];
    const bool Enters = llvm::any_of(Incoming, [&](const auto &Edge) { return Edge.first < rank(Block); });
    if (Enters && ++Seen.Entries <= MaxFreshEntries)
      Seen.Head.reset();
    Seen.Iterations = Enters ? 0 : Seen.Iterations + 1;
    bool Changed = Enters || !Seen.Head;
    for (auto &[Source, Along] : Incoming)
      if (Seen.Head)
        Changed |= Seen.Head->join(std::move(Along), At);
      else
        Seen.Head = std::move(Along);
    if (Seen.Head)
      Now = *Seen.Head;
    return Changed && Seen.Iterations <= MaxIterations;
  }

  void execute(const CFGElement &Element) {
    const std::optional<CFGStmt> Statement = Element.getAs<CFGStmt>();
    Own.IsInTry = Statement && Flow.tryAround(Statement->getStmt());
    Work.spend();
    Statements.execute(Element);
    // The other elements are mostly destructors, which are taken not to throw.
    for (Thrown &Exception : std::exchange(Raised.Pending, {}))
      if (Statement)
        deliver(std::move(Exception), Statement->getStmt());
  }

  /// Carries an exception to each handler that may catch it, and out of the function if none is certain to.
  void deliver(Thrown Exception, const Stmt *From) {
    for (const CXXTryStmt *Try = Flow.tryAround(From); Try; Try = Flow.tryAround(From = Try)) {
      runDestructors(Exception.At, *From, Try);
      for (unsigned Number = 0; Number < Try->getNumHandlers(); ++Number) {
        const CXXCatchStmt &Handler = *Try->getHandler(Number);
        const CFGBlock &Block = *Flow.Handlers.at(&Handler);
        Catches[&Block].add(Exception, Handler, junctionAt(Block));
        Arrivals.try_emplace(rank(Block));
        if (catches(Handler, Exception.Type))
          return;
      }
    }
    // The caller raises one remote exception for the whole call, so those need not leave.
    if (Stack.callees().empty() || Exception.Weight == Evidence::Remote || !mayThrow(Own.Function))
      return;
    runDestructors(Exception.At, *From, nullptr);
    Escaped.push_back(std::move(Exception));
  }

  /// Unwinds an exception's state, and leaves the current one as it is.
  void runDestructors(State &OfException, const Stmt &From, const CXXTryStmt *To) {
    if (OfException.Holdings.empty())
      return;
    const llvm::SaveAndRestore Unwinds(Stack.IsUnwinding, true);
    const llvm::SaveAndRestore<Exceptions::List> Dropped(Raised.Pending, {});
    std::swap(Now, OfException);
    Statements.unwindTo(From, To);
    std::swap(Now, OfException);
  }

  /// Sends the current state along each edge that it can take.
  void leave(const CFGBlock &Block) {
    const Term *Condition = Statements.conditionOf(Block);
    Own.IsConditional |= isa_and_nonnull<IfStmt, SwitchStmt, AbstractConditionalOperator>(Block.getTerminatorStmt());
    for (const auto &[Position, Successor] : llvm::enumerate(Block.succs())) {
      const CFGBlock *Next = Successor;
      if (!Next)
        continue;
      State Along = Now;
      if (Condition && !Along.assume(Condition, Position == 0))
        continue;
      // This state replaces that of an earlier iteration, but not that of the other side of the same branch.
      Edges &Incoming = Arrivals[rank(*Next)];
      if (!Condition || Position == 0 || Next != *Block.succ_begin())
        llvm::erase_if(Incoming, [&](const auto &Edge) { return Edge.first == rank(Block); });
      Incoming.emplace_back(rank(Block), std::move(Along));
    }
  }

  Frame &Own;
  const Graph &Flow;
  Executor &Statements;
  State &Now;
  CallStack &Stack;
  Places &Names;
  Exceptions &Raised;
  Budget &Work;

  /// The blocks that wait to run, by rank.
  std::map<unsigned, Edges> Arrivals;
  llvm::DenseMap<const CFGBlock *, Loop> Loops;
  std::map<const CFGBlock *, Caught> Catches;
  /// The exceptions that leave the function.
  Exceptions::List Escaped;
};

} // namespace

void walk(Frame &Own, Executor &Statements, State &Now, CallStack &Stack, Places &Names, Exceptions &Raised,
          Budget &Work) {
  assert(Own.Flow.Blocks && "a function with no graph is not followed");
  Walker(Own, Statements, Now, Stack, Names, Raised, Work).run();
}

} // namespace ferry::borrow
