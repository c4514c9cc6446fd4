// Saves a kernel's code, so that stages can run on it again in another way.
#pragma once

#include "Kernel/Code.h"

namespace ferry {

class Snapshot {
public:
  explicit Snapshot(const KernelCode &Code) : Originals(Code), Copies(Code.clone().functions()) {}
  Snapshot(const Snapshot &) = delete;
  Snapshot &operator=(const Snapshot &) = delete;
  ~Snapshot() { discardCopies(); }

  /// Gives each function the body that it had when the snapshot was taken. It may be called many times.
  void restore();

private:
  void discardCopies();

  KernelCode Originals;
  std::vector<llvm::Function *> Copies;
};

} // namespace ferry
