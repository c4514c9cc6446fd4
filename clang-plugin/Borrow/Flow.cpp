// The walk over a function's control-flow graph, and its statements.

#include "Borrow/Interpreter.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry::borrow {

/// A loop is run afresh this often, after which its states accumulate: nested loops would cost a power of their depth.
static constexpr unsigned MaxFreshEntries = 4;
/// A loop settles in two or three, unless it walks a linked structure.
static constexpr unsigned MaxIterations = 8;

class Interpreter::Walk {
public:
  Walk(Interpreter &Machine, Frame &Own) : Machine(Machine), Own(Own), Flow(*Own.Flow) {}

  bool run() {
    SmallVector<Thrown, 1> Earlier = std::exchange(Machine.Raised, {});
    const bool Returns = reachesExit();
    Machine.Raised = std::move(Earlier);
    Machine.Raised.append(std::make_move_iterator(Escaped.begin()), std::make_move_iterator(Escaped.end()));
    return Returns;
  }

private:
  bool reachesExit() {
    Arrivals[0].emplace_back(0, std::move(Machine.Now));
    while (!Arrivals.empty()) {
      auto Next = Arrivals.extract(Arrivals.begin());
      const CFGBlock &Block = *Flow.Order[Next.key()];
      if (!arrive(Block, Next.mapped()))
        continue;
      Machine.Reachable = true;
      if (&Block == &Flow.Blocks->getExit())
        return true;
      for (const CFGElement &Element : Block)
        if (Machine.Reachable)
          execute(Element);
      if (Machine.Reachable && !Block.hasNoReturnElement())
        leave(Block);
    }
    return false;
  }

  /// The newest state along each edge, by the rank of its source.
  using Edges = SmallVector<std::pair<unsigned, State>, 2>;

  struct Loop {
    std::optional<State> Head;
    unsigned Entries = 0, Iterations = 0;
  };

  [[nodiscard]] unsigned rank(const CFGBlock &Block) const { return Flow.Rank[Block.getBlockID()]; }

  Junction junctionAt(const CFGBlock &Block) {
    const auto Otherwise = Machine.IsUnwinding ? Junction::Kind::Guesses : Junction::Kind::Branches;
    return {.TheKind = Flow.HeadsLoop[Block.getBlockID()] ? Junction::Kind::Loop : Otherwise,
            .Name = Machine.Numbers.unknown(&Block, Own.Scope),
            .Numbers = Machine.Numbers,
            .Names = Machine.Names};
  }

  /// False if the block has nothing new to run on.
  bool arrive(const CFGBlock &Block, Edges &Incoming) {
    const Junction At = junctionAt(Block);
    if (auto Handler = Catches.extract(&Block))
      Incoming.emplace_back(0, Handler.mapped().take(At));
    if (At.TheKind != Junction::Kind::Loop) {
      Machine.Now = std::move(Incoming.front().second);
      for (auto &[Source, Along] : llvm::drop_begin(Incoming))
        Machine.Now.join(std::move(Along), At);
      return true;
    }
    Loop &Seen = Loops[&Block];
    bool Changed = llvm::any_of(Incoming, [&](const auto &Edge) { return Edge.first < rank(Block); });
    if (Changed && ++Seen.Entries <= MaxFreshEntries)
      Seen.Head.reset();
    Seen.Iterations = Changed ? 0 : Seen.Iterations + 1;
    for (auto &[Source, Along] : Incoming) {
      Changed |= !Seen.Head || Seen.Head->join(std::move(Along), At);
      if (!Seen.Head)
        Seen.Head = std::move(Along); // NOLINT(bugprone-use-after-move): it was not joined.
    }
    if (Seen.Head)
      Machine.Now = *Seen.Head;
    return Changed && Seen.Iterations <= MaxIterations;
  }

  /// Null unless the block ends in a choice between two ways.
  const Term *conditionOf(const CFGBlock &Block) {
    const Stmt *Terminator = Block.getTerminatorStmt();
    // A temporary that was never made has nothing to destroy, so its destructor may as well run.
    if (Block.getTerminator().isTemporaryDtorsBranch())
      return Machine.Numbers.constant(1);
    if (const auto *Choice = dyn_cast_or_null<AbstractConditionalOperator>(Terminator)) {
      Own.Results.erase(Choice->getTrueExpr()->IgnoreParens());
      Own.Results.erase(Choice->getFalseExpr()->IgnoreParens());
    }
    if (const auto *Static = dyn_cast_or_null<DeclStmt>(Terminator)) // The first way is past its initializer.
      return Machine.Numbers.constant(Machine.startsInitializer(*cast<VarDecl>(Static->getSingleDecl())) ? 0 : 1);
    if (!Terminator || Block.succ_size() != 2 || isa<SwitchStmt>(Terminator))
      return nullptr;
    const auto *Condition = dyn_cast_or_null<Expr>(Block.getTerminatorCondition());
    if (const Expr *Last = Block.getLastCondition())
      Condition = Last;
    return Condition && Flow.Elements.contains(Condition) ? Machine.valueOf(Condition).Number : nullptr;
  }

  void execute(const CFGElement &Element) {
    const std::optional<CFGStmt> Statement = Element.getAs<CFGStmt>();
    Own.Try = Statement ? Flow.tryAround(Statement->getStmt()) : nullptr;
    Machine.execute(Element);
    for (Thrown &Exception : std::exchange(Machine.Raised, {}))
      if (Statement)
        deliver(std::move(Exception), Statement->getStmt());
  }

  void deliver(Thrown Exception, const Stmt *From) {
    for (const CXXTryStmt *Try = Flow.tryAround(From); Try; Try = Flow.tryAround(From = Try)) {
      Machine.unwind(Exception, *From, Try);
      for (unsigned Number = 0; Number < Try->getNumHandlers(); ++Number) {
        const CXXCatchStmt &Handler = *Try->getHandler(Number);
        const CFGBlock &Block = *Flow.Handlers.at(&Handler);
        Catches[&Block].add(Exception, Handler, junctionAt(Block));
        Arrivals.try_emplace(rank(Block));
        if (Exception.endsAt(Handler))
          return;
      }
    }
    if (!Machine.leavesFunction(Exception))
      return;
    Machine.unwind(Exception, *From, nullptr);
    Escaped.push_back(std::move(Exception));
  }

  void leave(const CFGBlock &Block) {
    const Term *Condition = conditionOf(Block);
    Own.IsConditional |= isa_and_nonnull<IfStmt, SwitchStmt, AbstractConditionalOperator>(Block.getTerminatorStmt());
    for (const auto &[Position, Successor] : llvm::enumerate(Block.succs())) {
      const CFGBlock *Next = Successor;
      if (!Next)
        continue;
      State Along = Machine.Now;
      if (Condition && !Along.assume(Condition, Position == 0))
        continue;
      Edges &Incoming = Arrivals[rank(*Next)];
      if (!Condition || Position == 0 || Next != *Block.succ_begin())
        llvm::erase_if(Incoming, [&](const auto &Edge) { return Edge.first == rank(Block); });
      Incoming.emplace_back(rank(Block), std::move(Along));
    }
  }

  Interpreter &Machine;
  Frame &Own;
  const Graph &Flow;
  std::map<unsigned, Edges> Arrivals;
  llvm::DenseMap<const CFGBlock *, Loop> Loops;
  std::map<const CFGBlock *, Caught> Catches;
  std::vector<Thrown> Escaped;
};

bool Interpreter::run(Frame &Callee) {
  const llvm::SaveAndRestore Inside(Top, &Callee);
  return Walk(*this, Callee).run();
}

void Interpreter::analyze(const FunctionDecl &Definition) {
  Frame Outermost{.Function = &Definition, .Flow = &Code.graphOf(Definition), .Scope = Numbers.constant(0)};
  Outermost.This = Value::at(Names.root(Place::Kind::Heap, &Definition, {}));
  Outermost.Slot = Value::at(Names.root(Place::Kind::Heap, Definition.getBody(), {}));
  const llvm::SaveAndRestore Inside(Top, &Outermost);
  Bottom = Top;
  if (Definition.isMain())
    for (const VarDecl *Global : Code.stagingGlobals()) {
      Outermost.Current = Global->getInit();
      Outermost.Where = Global->getLocation();
      declare(*Global);
    }
  if (Outermost.Flow->Blocks && run(Outermost)) {
    Outermost.Current = Definition.getBody();
    Outermost.Where = Definition.getBody()->getEndLoc();
    // By-value parameters die in no fixed order, so those that are handles go first.
    for (const ParmVarDecl *Parameter : Definition.parameters())
      if (!isValue(Types.of(Parameter->getType())))
        release(objectOf(*Parameter));
    for (const ParmVarDecl *Parameter : Definition.parameters())
      if (!Parameter->getType()->isReferenceType())
        touch(objectOf(*Parameter), Use::Destroy, Reach::Deep);
  }
  Bottom = nullptr;
}

static SourceLocation endOfScope(const Stmt *Trigger, const VarDecl &Variable) {
  if (!Trigger)
    return Variable.getLocation();
  return isa<ReturnStmt>(Trigger) ? Trigger->getBeginLoc() : Trigger->getEndLoc();
}

void Interpreter::execute(const CFGElement &Element) {
  ++Steps;
  if (const auto Statement = Element.getAs<CFGStmt>()) {
    execute(*Statement->getStmt());
  } else if (const auto Initializer = Element.getAs<CFGInitializer>()) {
    execute(*Initializer->getInitializer());
  } else if (const auto Temporary = Element.getAs<CFGTemporaryDtor>()) {
    const CXXBindTemporaryExpr *Bound = Temporary->getBindTemporaryExpr();
    Top->Where = Bound->getExprLoc();
    if (!isValue(Types.of(Bound->getType())))
      destroy(Top->Results.lookup(Bound), Bound->getType());
  } else if (const auto Local = Element.getAs<CFGAutomaticObjDtor>()) {
    Top->Where = endOfScope(Local->getTriggerStmt(), *Local->getVarDecl());
    // A variable that is returned in place lives on in the caller.
    if (!Local->getVarDecl()->isNRVOVariable() && !isa<ParmVarDecl>(Local->getVarDecl()))
      destroyLocal(*Local->getVarDecl());
  } else if (const auto Ended = Element.getAs<CFGLifetimeEnds>(); Ended && !isa<ParmVarDecl>(Ended->getVarDecl())) {
    Top->Where = endOfScope(Ended->getTriggerStmt(), *Ended->getVarDecl());
    expire(Value::at(variable(*Ended->getVarDecl())));
  }
}

void Interpreter::execute(const Stmt &Statement) {
  Top->Current = &Statement;
  Top->Where = Statement.getBeginLoc();
  bool EndsStatement = true;
  if (const auto *E = dyn_cast<Expr>(&Statement)) {
    Top->Where = E->getExprLoc();
    Value Result = evaluate(*E);
    Top->Results[E] = std::move(Result);
    const Stmt *Parent = Top->Flow->Parents.getParent(E);
    EndsStatement = isa_and_nonnull<CompoundStmt>(
        isa_and_nonnull<FullExpr>(Parent) ? Top->Flow->Parents.getParent(Parent) : Parent);
  } else if (const auto *Declarations = dyn_cast<DeclStmt>(&Statement)) {
    for (const Decl *D : Declarations->decls())
      if (const auto *Variable = dyn_cast<VarDecl>(D))
        declare(*Variable);
  } else if (const auto *Return = dyn_cast<ReturnStmt>(&Statement); Return && Return->getRetValue()) {
    const QualType Type = Top->Function->getReturnType();
    const Value Result = Value::at(Names.root(Place::Kind::Temporary, Top->Function, Type));
    if (!Type->isVoidType())
      initialize(isValue(Types.of(Type)) ? Result : Top->Slot, Type, *Return->getRetValue());
  }
  while (EndsStatement && !Top->Temporaries.empty())
    Now.Cells.erase(Top->Temporaries.pop_back_val());
}

void Interpreter::execute(const CXXCtorInitializer &Initializer) {
  const Expr &Initial = *Initializer.getInit();
  Top->Current = &Initial;
  if (const FieldDecl *Member = Initializer.getAnyMember())
    initialize(field(Top->This, *Member), Member->getType(), Initial);
  else if (!isa<CXXConstructExpr>(Initial.IgnoreImplicit())) // That one has constructed the base in place.
    escape(Operand{valueOf(&Initial), Initial.getType()}, Trust::MayRelease);
}

void Interpreter::declare(const VarDecl &Variable) {
  if (Variable.isStaticLocal())
    return declareStatic(Variable);
  const Value Object = renew(variable(Variable));
  if (const Expr *Initial = Variable.getInit())
    initialize(Object, Variable.getType(), *Initial);
}

void Interpreter::destroyLocal(const VarDecl &Variable) {
  const Value Object = objectOf(Variable);
  if (!Variable.getType()->isReferenceType())
    destroy(Object, Variable.getType());
  else if (const Place *Bound = Object.single();
           Bound && Bound->Root->is(Place::Kind::Temporary) && !Bound->Root->Type.isNull())
    destroy(Value::at(Bound->Root), Bound->Root->Type);
}

void Interpreter::initialize(const Value &Object, QualType Type, const Expr &Initial) {
  if (isValue(Types.of(Type)))
    store(Object, valueOf(&Initial));
  else if (Initial.isPRValue())
    relocate(valueOf(&Initial), Object);
}

} // namespace ferry::borrow
