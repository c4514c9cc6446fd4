#pragma once

#include "Analysis/Kernel.h"

namespace ferry {

/// A copy of a kernel and its code, from which its analysis can start again.
class Snapshot {
public:
  explicit Snapshot(const Kernel &K);
  Snapshot(const Snapshot &) = delete;
  Snapshot &operator=(const Snapshot &) = delete;
  ~Snapshot();

  /// At most once.
  void restore(Kernel &K);

private:
  Kernel Saved;
  std::vector<llvm::Function *> Copies;
};

} // namespace ferry
