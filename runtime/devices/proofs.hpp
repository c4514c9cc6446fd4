// What the prover has said of a kernel's latest launches. launch/proof.hpp asks it.
#pragma once

#include "core/range_set.hpp"

#include "prover/prover.hpp"

#include <deque>

namespace ferry::runtime {

/// What the prover said of one launch. It holds for every launch with the same facts, whose index arrays keep within
/// what was measured.
struct Proof {
  std::vector<std::int64_t> facts;
  std::vector<std::pair<prover::Numbers, prover::Interval>> measured;

  std::optional<prover::Witness> fault;
  std::vector<prover::Collision> collisions, doubts;
  bool hoisted_checks_pass = false;
  bool may_fault = true;
  std::vector<prover::Usage> usage; ///< For each leaf.

  /// How long the launches' index arrays have stayed the same, which decides whether measuring them would pay.
  struct Patience {
    std::vector<std::pair<HostRange, std::uint64_t>> editions; ///< Their parts' in the latest launch.
    std::uint64_t launches = 0;                                ///< How many launches in a row have had those.
    bool earlier_ones_lasted = false;
    bool passes = false; ///< No check can fail with those.
  } patience;
};

class Proofs {
public:
  /// Returns the proof for those facts. If there is none, it returns one with no facts for the caller to fill in, in
  /// place of the one that has gone unused the longest.
  Proof& find(std::span<const std::int64_t> facts);

  /// The range of the numbers in one edition of some memory.
  struct Measurement {
    HostRange host;
    std::int64_t stride;
    unsigned bits;
    std::uint64_t edition;
    prover::Interval range;
  };
  std::deque<Measurement> measurements; ///< The latest few.
  /// All that decided the latest inspections which found no collision, most recently used first.
  std::deque<std::vector<std::uint64_t>> inspections;

private:
  struct Key {
    std::uint64_t hash, last_use;
  };
  std::vector<Key> keys_;
  std::deque<Proof> proofs_;
  std::uint64_t uses_ = 0;
};

} // namespace ferry::runtime
