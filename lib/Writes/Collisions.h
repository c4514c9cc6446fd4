// Finds the accesses that collide by their nature, so that a stage can make them safe.
//
// The answer comes from made-up launches. It decides only what is compiled: the runtime proves each real launch.
#pragma once

#include "Proof/Summarize.h"
#include "prover/prover.hpp"

namespace ferry {

/// What the nodes of a summary are made from.
struct Ingredients {
  uint64_t Variables = 0; ///< A bit for each index and each counter, which may be shared.
  bool HasInputs = false;
  bool HasData = false;      ///< A load, or something opaque.
  bool HasPitch = false;     ///< A launch value times something that varies.
  bool HasProduct = false;   ///< Two things that vary, multiplied.
  bool HasRemainder = false; ///< A quotient, a remainder or a choice, of something that varies.

  [[nodiscard]] bool varies() const { return Variables != 0 || HasData; }
};
std::vector<Ingredients> ingredientsOf(const abi::Summary &Summary);

/// Returns the pairs that collide in launches with many indices, whatever settings turn them on. It leaves out those
/// that collide only if a pitch or a stride is too small, since that is likely a mistake.
std::vector<prover::Collision> findNaturalCollisions(const Kernel &K);

/// The leaves in which the pairs collide, each once.
llvm::SmallVector<uint32_t> leavesOf(const Kernel &K, llvm::ArrayRef<prover::Collision> Collisions);

/// Whether some collision depends on data, or lies in an array that all indices may be using as scratch.
bool mayYieldToResorts(const Kernel &K, llvm::ArrayRef<prover::Collision> Collisions);

} // namespace ferry
