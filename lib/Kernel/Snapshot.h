#pragma once

#include "Kernel/Kernel.h"

namespace ferry {

/// A copy of a kernel and its code, from which its analysis can start again.
class Snapshot {
public:
  explicit Snapshot(Kernel K) : Saved(std::move(K)) { makeCopies(); }
  Snapshot(const Snapshot &) = delete;
  Snapshot &operator=(const Snapshot &) = delete;
  ~Snapshot() { discardCopies(); }

  void restore(Kernel &K);

private:
  void makeCopies();
  void discardCopies();

  Kernel Saved;
  std::vector<llvm::Function *> Copies;
};

} // namespace ferry
