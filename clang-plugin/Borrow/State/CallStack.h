// Where the analysis is: the function being checked, the calls that it has followed from there, and the point in each.
#pragma once

#include "Borrow/Findings.h"
#include "Borrow/Source/Graph.h"
#include "Borrow/State/Terms.h"

namespace ferry::borrow {

struct Frame {
  const clang::FunctionDecl &Function;
  const Graph &Flow;
  /// Identifies the chain of calls, so that an expression has other unknowns in each call of its function.
  const Term *Scope;
  /// Whether the code may run only in some calls: the function has passed an `if` or the like, or `call_once` runs it.
  bool IsConditional = false;
  /// Whether the current element of the graph is in a `try` block.
  bool IsInTry = false;
  /// The latest statement or expression of the graph to run.
  const clang::Stmt *Element = nullptr;
  /// What is being evaluated. It differs from `Element` where that is not in the graph, as a default argument is not.
  const clang::Stmt *Current = nullptr;
  /// Where a finding would be reported.
  clang::SourceLocation Where;
};

class CallStack {
public:
  /// Keeps a frame on top of the stack for as long as it lives.
  class Entry {
  public:
    Entry(CallStack &Stack, Frame &Callee) : Stack(Stack) { Stack.Frames.push_back(&Callee); }
    Entry(const Entry &) = delete;
    ~Entry() { Stack.Frames.pop_back(); }

  private:
    CallStack &Stack;
  };

  /// Returns all the frames, outermost first.
  [[nodiscard]] llvm::ArrayRef<const Frame *> frames() const { return Frames; }
  /// Returns the frames of the calls that were followed, which are all but the outermost.
  [[nodiscard]] llvm::ArrayRef<const Frame *> callees() const { return frames().drop_front(); }
  /// Returns the frame of the function being checked.
  [[nodiscard]] const Frame &outermost() const { return *Frames.front(); }
  [[nodiscard]] const Frame &top() const { return *Frames.back(); }

  [[nodiscard]] CallTrail trail() const {
    CallTrail Sites;
    for (size_t Depth = callees().size(); Depth > 0; --Depth)
      Sites.push_back({Frames[Depth - 1]->Where, &Frames[Depth]->Function});
    return Sites;
  }

  /// Whether the code that runs is a destructor on the way of an exception. The exception may be no more than a guess,
  /// so such code counts only for what it releases.
  bool IsUnwinding = false;

private:
  llvm::SmallVector<const Frame *> Frames;
};

} // namespace ferry::borrow
