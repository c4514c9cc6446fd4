// Puts a launch to the prover before anything moves.
#pragma once

#include "launch/argument_block.hpp"
#include "launch/parts.hpp"

namespace ferry::runtime {

/// The caller holds the kernel's lock and no other.
class LaunchProver {
public:
  LaunchProver(BoundKernel& kernel, Proofs& proofs, Precedents& precedents, const abi::Domain& domain, Reach& reach,
               ArgumentBlock& block, LazyTransfers& lazy)
      : kernel_(kernel), proofs_(proofs), precedents_(precedents), domain_(domain), reach_(reach), block_(block),
        lazy_(lazy), aliases_(reach.leaves.get_allocator()) {}

  /// Settles the leaves' parts, and returns a proof that holds for them. Fails if two indices may collide, if a check
  /// is sure to fail, or if it cannot tell what a pointer reaches.
  Proof& prove();
  /// The same, but it returns false where that would refuse the launch.
  bool would_accept() { return decide().second; }

  /// Whether the launch writes a leaf where it also uses another. Ask after `prove`.
  [[nodiscard]] bool has_aliases() const { return !aliases_.empty(); }
  /// One for each leaf, or none.
  [[nodiscard]] std::span<const prover::Alias> aliases() const { return aliases_; }

  /// A gather such as `x[list[i]]` may fault as far as `prove` can tell, so each such launch must be waited for. This
  /// proves it again with the least and the greatest number in `list`, and returns whether every check then passes. It
  /// measures a list only once that has stayed the same for enough launches to repay the cost. The checks stay in the
  /// kernel either way.
  bool passes_with_its_indices(Proof& proof);

private:
  /// Does what `prove` does, with no precedent.
  Proof& judge();
  /// Also returns whether the proof clears the launch.
  std::pair<Proof*, bool> decide();
  Proof& settle();
  Proof& survey(bool measures);
  Proof& ask(bool measures);
  prover::Interval measure(const prover::Numbers& numbers);
  void find_aliases();
  struct Overlap {
    const abi::Name &read, &written;
  };
  [[nodiscard]] std::optional<Overlap> find_overlap(const Proof& proof) const;

  BoundKernel& kernel_;
  Proofs& proofs_;
  Precedents& precedents_;
  const abi::Domain& domain_;
  Reach& reach_;
  ArgumentBlock& block_;
  LazyTransfers& lazy_;
  Settled settled_;
  std::pmr::vector<prover::Alias> aliases_;
  bool has_measured_ = false, has_used_general_ = false, must_be_exact_ = false;
};

} // namespace ferry::runtime
