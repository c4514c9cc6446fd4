// Gathers which bytes of each leaf a kernel uses, in a form that holds for each launch of a set.
#pragma once

#include "prover/launch_set.hpp"
#include "prover/usage.hpp"

#include <ferry/abi/runtime.hpp>

namespace ferry::prover {

class Evaluator;

class UsageRules {
public:
  /// Notes an access under what the evaluator has assumed so far.
  void note(const abi::Access& access, Evaluator& evaluator);
  /// Notes that a write is made for every combination of the `free` variables, which include the indices.
  void note_sweep(const abi::Access& access, Evaluator& evaluator, std::span<const Form> free);

  /// Saves `apply` the work of finding what is certain to be written of a leaf.
  void forget_sweeps(std::uint32_t leaf) {
    std::erase_if(sweeps_, [&](const Sweep& sweep) { return sweep.leaf == leaf; });
  }

  /// Fills in the usage of one launch of the set.
  void apply(const Parameters& parameters, const abi::Domain& domain, std::span<Usage> usage) const;

private:
  /// A bound that moves with the parameters.
  struct Edge {
    Wide constant;
    Parameters slopes{};

    [[nodiscard]] Wide at(const Parameters& parameters) const;
  };
  /// No access of some kind leaves the edges, nor the bytes of `whole`.
  struct Extent {
    std::uint32_t leaf;
    abi::AccessKind kind;
    Interval whole;
    Edge begin, end;
    std::uint8_t unit;
  };
  struct Sweep {
    struct Axis {
      Interval range;
      std::int64_t stride;
    };
    std::uint32_t leaf;
    Edge start;
    Wide size;
    std::vector<Axis> axes;   ///< The indices come first.
    std::vector<Wide> begins; ///< For each index, the value of its variable at the start of its dimension.
  };

  static Edge edge_of(const Form& form, bool is_upper, Wide whole, Evaluator& evaluator);

  std::vector<Extent> extents_;
  std::vector<Sweep> sweeps_; ///< In the order of their leaves.
};

} // namespace ferry::prover
