// Runs launches that follow each other as one kernel, in which each index does its work in all of them.
//
// What is decided here is only a guess at which arrays are the same, from their spelling. The runtime checks that, and
// proves with each launch's values that no index needs what another does in an earlier part.
#pragma once

#include "Schedule/Instance.h"

#include <deque>

namespace ferry {

/// Calls that follow each other in the source, as numbers of `Sites`.
using SiteRun = std::vector<uint32_t>;

class Fuser {
public:
  /// The kernels have been lowered, so that their plans are complete.
  Fuser(llvm::ArrayRef<abi::CallSite> Sites, std::deque<ArgumentBlock> &Blocks) : Sites(Sites), Blocks(Blocks) {}

  /// Cuts a run into the pieces that some launch could run as one.
  [[nodiscard]] std::vector<SiteRun> split(const SiteRun &Run) const;
  /// Nothing if the run cannot be fused.
  [[nodiscard]] std::optional<abi::Fusion> plan(const SiteRun &Run) const;
  /// A step whose block is those of the parts, end to end.
  [[nodiscard]] llvm::Function *createStep(const abi::Fusion &Planned, abi::Family Family) const;

  [[nodiscard]] ArgumentBlock &blockOf(uint32_t Site) const { return Blocks[Sites[Site].plan]; }

private:
  llvm::ArrayRef<abi::CallSite> Sites;
  std::deque<ArgumentBlock> &Blocks;
};

} // namespace ferry
