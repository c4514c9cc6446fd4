// The functions that belong to one kernel. Stages rewrite them in place.
#pragma once

#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/InstIterator.h"

#include <vector>

namespace ferry {

struct KernelCode {
  /// What a device thread runs. It sets up reductions, calls `Body` once, and combines their results.
  llvm::Function *Thread = nullptr;
  /// Runs one index. Both functions take the address of the root first.
  llvm::Function *Body = nullptr;
  /// The kernel's own copies of the recursive functions that it calls. Everything else is inlined.
  std::vector<llvm::Function *> Helpers;

  [[nodiscard]] llvm::Module &module() const { return *Body->getParent(); }
  [[nodiscard]] bool isRecursive() const { return !Helpers.empty(); }
  [[nodiscard]] bool isHelper(const llvm::Function *F) const { return llvm::is_contained(Helpers, F); }
  [[nodiscard]] std::vector<llvm::Function *> functions() const;
  /// The list is a copy, so the caller may change the code while it walks the list.
  [[nodiscard]] std::vector<llvm::Instruction *> instructions() const;
  /// Returns copies of the functions, which call each other and not these.
  [[nodiscard]] KernelCode clone() const;
  /// How many slots the `Keep` and `Kept` markers use, which is also the number of the first free one.
  [[nodiscard]] unsigned keptWords() const;
};

/// Makes a function do nothing, for a target or an architecture on which it is never launched.
void emptyBody(llvm::Function &F);

} // namespace ferry
