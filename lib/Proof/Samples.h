// Made-up launches of a kernel, about which the compiler asks the prover.
#pragma once

#include "Kernel/Kernel.h"

#include "prover/prover.hpp"

#include <random>

namespace ferry {

struct Sample {
  abi::Domain Domain{};
  std::vector<int64_t> Inputs;
};

/// The least launches that could race, with two indices in each dimension or else one team, and values that are neither
/// degenerate nor huge. Round 0 has the most ordinary ones.
class Samples {
public:
  /// Clear of the first few indices, which kernels tend to treat apart.
  static constexpr int64_t InnerIndex = 4;

  // NOLINTNEXTLINE(bugprone-random-generator-seed): a verdict must be the same in every build.
  Samples(const Kernel &K, bool KeepsToShapes) : K(K), KeepsToShapes(KeepsToShapes) {}

  Sample draw(unsigned Round, int64_t FirstIndex = InnerIndex);

private:
  int64_t valueFor(const abi::Value &Record, unsigned Round);

  const Kernel &K;
  bool KeepsToShapes; ///< To the indices that the launches' constant counts allow.
  std::minstd_rand Random;
};

/// `Summary` has the kernel's inputs. Each leaf is taken to be an array of its own.
prover::Answer ask(const Kernel &K, const abi::Summary &Summary, const Sample &Launch, size_t MaxCollisions,
                   const std::vector<prover::Collision> *Only = nullptr);

} // namespace ferry
