// Runs a function over abstract states, into the functions that it calls, and finds where it breaks a loan.
#pragma once

#include "Borrow/Findings.h"
#include "Borrow/Handlers.h"
#include "Borrow/Program.h"
#include "Borrow/State.h"

#include "clang/AST/ExprCXX.h"

#include <map>

namespace ferry::borrow {

/// An evaluated expression.
struct Operand {
  /// The value itself, or the address of the object that holds it.
  Value Given;
  clang::QualType Type;
  bool IsAddress = true;
  /// It may be moved from.
  bool Expires = false;
  const clang::Expr *Source = nullptr;
};

struct Call {
  const clang::Expr *Site;
  /// Null if it is not known.
  const clang::FunctionDecl *Callee;
  /// A method's object comes first.
  llvm::SmallVector<Operand, 4> Arguments;
  bool HasObject = false;
  /// Where a class is returned or constructed.
  Value Slot;
  /// The callee's, or a function object's such as `std::ranges::sort`.
  llvm::StringRef Name;

  [[nodiscard]] clang::OverloadedOperatorKind operation() const { return Callee->getOverloadedOperator(); }
  [[nodiscard]] llvm::ArrayRef<Operand> rest() const { return llvm::ArrayRef(Arguments).drop_front(); }
};

class Interpreter {
public:
  /// With `Events`, it also lists each use of memory there.
  Interpreter(Program &Code, std::vector<Breach> &Breaches, std::vector<Event> *Events)
      : Code(Code), Types(Code.Types), Breaches(Breaches), Events(Events) {}

  /// With nothing staged, and parameters that are apart from each other. Events live as long as the interpreter.
  void analyze(const clang::FunctionDecl &Definition);

private:
  struct Frame {
    const clang::FunctionDecl *Function;
    const Graph *Flow;
    /// Names the chain of calls.
    const Term *Scope;
    clang::SourceLocation CalledAt;
    Value This;
    Value Slot;
    Frame *Caller = nullptr;
    unsigned Depth = 0;
    /// It has passed an `if` or the like, or runs only once.
    bool IsConditional = false;
    /// How many there were when it began a static's initializer.
    size_t EarlierBreaches = 0;
    const clang::Stmt *Current = nullptr;
    /// The innermost whose block the current element is in.
    const clang::CXXTryStmt *Try = nullptr;
    clang::SourceLocation Where;
    llvm::DenseMap<const clang::Expr *, Value> Results{0};
    /// Those with no destructor, until their statement ends.
    llvm::SmallVector<const Place *> Temporaries;
  };

  enum class Transfer : uint8_t { Copy, Move };
  enum class Into : uint8_t { New, Existing };
  enum class Trust : uint8_t { Kernel, KeepsHandles, MayRelease };

  // Flow.cpp
  class Walk;
  /// False if no path returns.
  bool run(Frame &Callee);
  void execute(const clang::CFGElement &Element);
  void execute(const clang::Stmt &Statement);
  void execute(const clang::CXXCtorInitializer &Initializer);
  void declare(const clang::VarDecl &Variable);
  void destroyLocal(const clang::VarDecl &Variable);
  void initialize(const Value &Object, clang::QualType Type, const clang::Expr &Initial);

  // Exceptions.cpp
  Value evaluate(const clang::CXXThrowExpr &E);
  void raise(Evidence Weight, clang::QualType Type);
  /// `Callee` is null if it is not known.
  void mayRaise(const clang::FunctionDecl *Callee, bool WasFollowed);
  void mayRaiseInLibrary(const Call &C);
  /// Runs the destructors between a statement and a `try` around it, or the end of the function if that is null.
  void unwind(Thrown &Exception, const clang::Stmt &From, const clang::CXXTryStmt *To);
  void endScopes(const clang::Stmt &From, const clang::Stmt *Limit);
  void endTemporaries(const clang::Stmt *Within);
  [[nodiscard]] bool isLeftBehind(const Holding &H, clang::SourceRange Scope) const;
  /// Whether one that the current function does not catch matters to its caller.
  [[nodiscard]] bool leavesFunction(const Thrown &Exception) const;

  // Singletons.cpp
  /// False if it has run.
  bool startsInitializer(const clang::VarDecl &Static);
  void declareStatic(const clang::VarDecl &Static);
  /// The function-local static that the place is part of, or the static variable that points to its allocation.
  [[nodiscard]] const clang::VarDecl *singletonOf(const Place *P) const;
  /// Whether the current code may be a singleton's set-up on first use, which is over by the time its data is staged.
  [[nodiscard]] bool mayBeLazySetUp(const Holding &H) const;
  /// Whether code that is not followed can reach the handle without being given it.
  [[nodiscard]] bool isOpenToAll(const Place *Handle) const;

  // Expressions.cpp
  Value valueOf(const clang::Expr *E);
  const Term *numberOf(const clang::Expr *E);
  Operand operand(const clang::Expr *E);
  Value evaluate(const clang::Expr &E);
  Value evaluate(const clang::DeclRefExpr &E);
  Value evaluate(const clang::MemberExpr &E);
  Value evaluate(const clang::CastExpr &E);
  Value evaluate(const clang::UnaryOperator &E);
  Value evaluate(const clang::BinaryOperator &E);
  Value evaluate(const clang::AbstractConditionalOperator &E);
  Value evaluate(const clang::MaterializeTemporaryExpr &E);
  Value evaluate(const clang::LambdaExpr &E);
  Value evaluate(const clang::CXXNewExpr &E);
  Value evaluateThis();
  Value evaluateList(const clang::Expr &E, llvm::ArrayRef<clang::Expr *> Initials);
  Value arithmetic(clang::BinaryOperatorKind Opcode, const Value &Left, const Value &Right, clang::QualType Type);
  Value dereference(const Value &Pointer, const clang::Expr *Source);
  Value slotFor(const clang::Expr &E);

  // Access.cpp
  const Term *unknown(int64_t Part = 0);
  const Term *known(const Value &V) { return V.Number ? V.Number : unknown(); }
  const Place *variable(const clang::ValueDecl &Declaration);
  Value objectOf(const clang::VarDecl &Variable);
  /// Nothing is known of a root that is made anew.
  Value renew(const Place *Root);
  Value allocate(clang::QualType Type, int64_t Part = 0);
  Value unknownValue(clang::QualType Type, int64_t Part = 0);
  Value field(const Value &Object, const clang::FieldDecl &Field);
  Value part(const Value &Object, int64_t Position);
  Value element(const Value &Array, const Term *Index);
  Value storage(const Value &Container);
  Value sizeCell(const Value &Array);
  /// A cell that changes whenever an object's members may have, which matters for those that have no cell yet.
  const Place *editionCell(const Place *Object);
  const Term *unstoredNumber(const Place *Where, clang::QualType Type);
  const Term *sizeOf(const Value &Array, clang::QualType Type);
  Value load(const Value &Address, clang::QualType Type);
  Value loadOne(const Place *Where, clang::QualType Type);
  void store(const Value &Address, const Value &Stored);
  /// Loads it, as a read by the host.
  Value read(const Operand &From);
  /// The array that it is or views; the element that it points to.
  Value elementsOf(const Operand &Range);

  // Loans.cpp
  Value preload(const Call &C);
  void lend(const Value &Object, clang::QualType Type, const Holding &Share, unsigned Depth);
  void lendMembers(const Value &Object, clang::QualType Type, const Holding &Share, unsigned Depth);
  void hold(const Value &Array, Holding Share);
  void touch(const Value &Address, Use How, Reach Extent = Reach::Shallow);
  void release(const Value &Owner);
  void forgive(const Value &Owner);
  /// Code that is not followed gets the operand.
  void escape(const Operand &Given, Trust Level);
  void escape(const Place *Object, bool IsConst, Trust Level, unsigned Depth);
  [[nodiscard]] llvm::SmallVector<CallSite, 2> trail() const;

  // Objects.cpp
  using Parts = llvm::SmallVector<std::pair<Value, clang::QualType>, 4>;
  Parts partsOf(const Value &Object, clang::QualType Type);
  void relocate(const Value &From, const Value &To);
  void transfer(const Value &From, const Value &To, clang::QualType Type, Transfer How, Into Target);
  void transferParts(const Value &From, const Value &To, clang::QualType Type, Transfer How, Into Target);
  void transferContainer(const Value &From, const Value &To, clang::QualType Type, Transfer How, Into Target);
  void exchange(const Value &A, const Value &B, clang::QualType Type);
  void destroy(const Value &Object, clang::QualType Type);
  void destroyElements(const Value &Array, clang::QualType Element, Use How);
  void dropOwner(const Value &Pointer, clang::QualType Type);
  /// The end of the memory itself.
  void expire(const Value &Object);

  // Constructors.cpp
  Value evaluate(const clang::CXXConstructExpr &E);
  /// As a library would, which leaves no trace of the constructor that it chose.
  void construct(const Value &Object, clang::QualType Type, llvm::ArrayRef<Operand> Arguments);
  void constructRecord(const Value &Object, clang::QualType Type, llvm::ArrayRef<Operand> Arguments);
  void constructContainer(const Value &Object, clang::QualType Type, llvm::ArrayRef<Operand> Arguments);
  void constructOwner(const Value &Object, clang::QualType Type, llvm::ArrayRef<Operand> Arguments);
  /// The first element of a range of the user's own. Nothing, for any other operand.
  Value startOf(const Operand &Range);
  Value makeValue(clang::QualType Type, llvm::ArrayRef<Operand> Arguments);
  /// The members of a pair or a tuple.
  llvm::SmallVector<Operand, 4> unpack(const Operand &Tuple);
  void assign(const Operand &To, const Operand &From);
  void own(const Value &Owner, Value Owned);

  // Calls.cpp
  Value evaluate(const clang::CallExpr &E);
  /// Makes the call of an object such as `std::ranges::sort` look like that of a function.
  void nameFunctionObject(Call &C, const clang::Expr &Callable);
  Value dispatch(const Call &C);
  /// Calls a closure, a function or a `std::function`, as a library would.
  Value invoke(const Operand &Callable, llvm::ArrayRef<Operand> Arguments, const Value &Slot = {});
  /// The same, any number of times.
  void mayInvoke(const Operand &Callable, llvm::ArrayRef<Operand> Arguments);
  Value callMethod(const clang::FunctionDecl &Method, const Operand &Object, llvm::ArrayRef<Operand> Arguments,
                   const Value &Slot = {});
  bool isWorthEntering(const Call &C, const clang::FunctionDecl &Definition);
  bool isAffordable(const Call &C, const clang::FunctionDecl &Definition);
  Value enter(const Call &C, const clang::FunctionDecl &Definition);
  void bind(const clang::ParmVarDecl &Parameter, const Operand &Argument);
  Value skip(const Call &C, Trust Level);
  Value unknownResult(const Call &C);

  // Containers.cpp. Each gives nothing for a function that it does not know.
  std::optional<Value> callOnRange(const Call &C);
  std::optional<Value> callOnContainer(const Call &C);
  std::optional<Value> callOnPointer(const Call &C);
  std::optional<Value> callOnWrapper(const Call &C);
  Value insert(const Call &C);
  const Term *keyOf(const Operand &Key);

  // Library.cpp
  Value callLibrary(const Call &C);
  Value callFerry(const Call &C);
  std::optional<Value> callUtility(const Call &C);
  /// `=`, `swap` and `exchange`.
  std::optional<Value> callAssignment(const Call &C);
  std::optional<Value> callMaker(const Call &C);

  // Algorithms.cpp
  Value callAlgorithm(const Call &C);
  /// The arrays and objects that a library's function gets, with a pair of iterators as one. Each is in its argument's
  /// position, and the others are empty.
  llvm::SmallVector<Value, 4> rangesIn(llvm::ArrayRef<Operand> Arguments);
  void touchArguments(const Call &C, llvm::ArrayRef<Value> Ranges, llvm::ArrayRef<size_t> Arrays);
  void callBack(const Call &C, llvm::ArrayRef<Value> Ranges);

  Program &Code;
  Roles &Types;
  std::vector<Breach> &Breaches;
  std::vector<Event> *Events;

  Terms Numbers;
  Places Names{Numbers};
  std::map<const Term *, Loan> Loans;
  State Now;
  /// Cleared by a call that does not return.
  bool Reachable = true;
  /// By the current element, if any function on the stack is in a `try`.
  llvm::SmallVector<Thrown, 1> Raised;
  /// Destructors run for an exception. A release on any of their paths counts, as it may depend on just that.
  bool IsUnwinding = false;
  Frame *Top = nullptr;
  Frame *Bottom = nullptr;
  /// Since the outermost function made its current call: the elements run, and the times that each call was followed.
  unsigned Steps = 0;
  llvm::DenseMap<std::pair<const void *, unsigned>, unsigned> Visits;
};

} // namespace ferry::borrow
