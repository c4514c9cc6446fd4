// Gets the prover's verdicts on one kernel's launches, as cheaply as it can, and remembers them.
#pragma once

#include "core/range_set.hpp"

#include "prover/facts.hpp"
#include "prover/general.hpp"

#include <ferry/abi/manifest.hpp>

#include <deque>
#include <memory>

namespace ferry::runtime {

/// What the prover said of one launch. It holds for every launch with the same facts, whose index arrays keep within
/// what was measured.
struct Proof : prover::Verdict {
  std::vector<prover::Usage> usage; ///< For each leaf.
  std::vector<std::pair<prover::Numbers, prover::Interval>> measured;
  std::uint64_t number = 0; ///< No other proof of the kernel's has had it.
  bool is_reused = false;   ///< More than one request has led to it.
  bool is_general = false;  ///< It comes from a `prover::GeneralProof`, so its usage may be wider than need be.

  /// How long the launches' index arrays have stayed the same, which decides whether measuring them would pay.
  struct Patience {
    std::vector<std::pair<HostRange, std::uint64_t>> editions; ///< Their parts' in the latest launch.
    std::uint64_t launches = 0;                                ///< How many launches in a row have had those.
    bool earlier_ones_lasted = false;
    bool passes = false; ///< No check can fail with those.
  } patience;
};

/// One launch, as `Proofs` needs to know it.
struct ProofRequest {
  const abi::Domain& domain;
  std::span<const std::uint64_t> block; ///< The argument block.
  std::span<const prover::Alias> aliases;
  const prover::Measure* measure = nullptr;
  bool must_be_exact = false; ///< A general proof will not do.
};

/// It tries, in turn: the proofs of the latest launches, the general proofs, the quick proof and the full one.
class Proofs {
public:
  Proofs(const abi::Plan& plan, const abi::CallSite& site) : plan_(plan), site_(site), facts_(plan.summary) {}

  /// The kernel's summary, with its constants folded and with facts for inputs.
  [[nodiscard]] const abi::Summary& summary() const { return facts_.rest(); }

  /// The result never moves. A later call may replace it, unless it is among the last three.
  Proof& find(const ProofRequest& request);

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
  struct Entry {
    prover::Point key; ///< The launch's point, and then a word that says what kind of question it was.
    Proof proof;
  };
  struct Slot {
    std::uint64_t hash = 0, last_use = 0;
    std::unique_ptr<Entry> entry;
  };

  /// Returns the entry for `key_`, or else an unused or old one whose key is empty.
  Entry& entry_for_key();
  void answer(const prover::Question& question, bool may_generalise, Proof& proof);
  void consider_generalising(const prover::Question& question, const Proof& proof, unsigned cost);

  const abi::Plan& plan_;
  const abi::CallSite& site_;
  prover::Facts facts_;
  std::vector<std::int64_t> inputs_, fact_values_;
  prover::Point key_;

  std::vector<Slot> slots_; ///< A hash table, in which each key has a choice of a few.
  std::uint64_t uses_ = 0, misses_ = 0;

  std::vector<prover::GeneralProof> general_; ///< Most recently used first.
  std::vector<prover::Point> proved_;         ///< The latest launches that needed a proof of their own, latest first.
  /// A general proof is sought once single ones have cost as much as `price_`. That rises while the search does not
  /// pay.
  std::uint64_t spent_ = 0, price_ = least_price;
  static constexpr unsigned quick_cost = 1, full_cost = 32, least_price = 4 * full_cost;
};

} // namespace ferry::runtime
