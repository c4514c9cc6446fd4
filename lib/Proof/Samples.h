// Made-up launches of a kernel, about which the compiler asks the prover.
//
// The answers decide only whether the user hears of a race at compile time, and which checks are hoisted. Safety does
// not rest on them, because the runtime proves each real launch with its own values.
#pragma once

#include "Kernel/Kernel.h"
#include "prover/prover.hpp"

#include <random>

namespace ferry {

struct Sample {
  abi::Domain Domain{};
  std::vector<int64_t> Inputs;
};

/// A fixed series of launches. Each is the smallest that could race: it has two indices in each dimension, or one team.
/// Its values are neither degenerate nor huge, and those of round 0 are the most ordinary.
class Samples {
public:
  /// Launches start here by default, because kernels tend to treat the first few indices apart.
  static constexpr int64_t InnerIndex = 4;

  // NOLINTNEXTLINE(bugprone-random-generator-seed): a verdict must be the same in every build.
  Samples(const Kernel &K, bool KeepsToShapes) : K(K), KeepsToShapes(KeepsToShapes) {}

  Sample draw(unsigned Round, int64_t FirstIndex = InnerIndex);
  /// The same values, with that many indices from 0 in each dimension, as far as the kernel allows.
  Sample drawWide(unsigned Round, int64_t Count);

private:
  Sample withValues(const abi::Domain &Domain, unsigned Round);
  int64_t valueFor(const abi::Value &Record, unsigned Round);

  const Kernel &K;
  bool KeepsToShapes; ///< Whether to use only indices that the launches' constant counts allow.
  std::minstd_rand Random;
};

/// Runs the prover on the kernel's summary, or on another with the same inputs. It takes each leaf for an array of its
/// own. If `Only` is given, it looks for no other collisions than those.
prover::Answer ask(const Kernel &K, const abi::Summary &Summary, const Sample &Launch, size_t MaxCollisions,
                   const std::vector<prover::Collision> *Only = nullptr);

} // namespace ferry
