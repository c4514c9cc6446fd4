// Separates what a summary computes from its inputs alone, which is the same for all indices, from the rest.
//
// The results of that part are the *facts* of a launch. The prover needs nothing else of the inputs, and facts repeat
// far more often: `step % 2` has two values, however many `step` has.
#pragma once

#include <ferry/abi/summary.hpp>

#include <span>

namespace ferry::prover {

class Facts {
public:
  explicit Facts(const abi::Summary& summary);

  /// The rest of the summary. Its inputs are the facts, so their records say nothing.
  [[nodiscard]] const abi::Summary& rest() const { return rest_; }
  [[nodiscard]] std::size_t size() const { return sources_.size(); }

  /// Computes the facts from the values of the summary's inputs. Returns false if an operation is undefined for them.
  bool compute(std::span<const std::int64_t> inputs, std::span<std::int64_t> facts);

private:
  struct Operation {
    abi::Node node;
    std::uint32_t result;
    unsigned operand_bits;
  };

  abi::Summary rest_;
  std::vector<Operation> operations_;
  std::vector<std::int64_t> values_;   ///< For each node of the summary. Those of constants never change.
  std::vector<std::uint32_t> sources_; ///< The node of each fact.
};

} // namespace ferry::prover
