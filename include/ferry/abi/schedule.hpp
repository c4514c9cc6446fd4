// What the runtime must know of a variant that reshapes a kernel's loops, in order to judge it and to lay out its grid.
#pragma once

#include <ferry/abi/summary.hpp>

namespace ferry::abi {

/// Stands in a field that picks from a list, when it picks nothing.
inline constexpr std::uint32_t none = UINT32_MAX;

/// The numbers that the runtime chooses for one launch of such a variant. They travel as launch values.
enum class Setting : std::uint8_t {
  lanes_log2,   ///< How many threads share the rounds of one index, or how many copies a block keeps of each bin.
  abreast_log2, ///< How many neighbouring threads have neighbouring indices, and the same rounds.
  splits,       ///< How many blocks share the rounds of one index. For a group it is a power of two.
  /// With one split this is 0, and the kernel is launched once. Otherwise it is launched for each phase from 1 to
  /// `Schedule::phases`. Each leaves the blocks' partial results of one loop for the later phases to combine.
  phase,
  lead, ///< The value of `Schedule::lead`.
};

/// The most threads in a block whose indices run abreast.
inline constexpr std::uint32_t most_threads_abreast = 256;

/// A *formula* is the number of one of `nodes`, which compute from launch values alone. Its value counts as unsigned.
struct Schedule {
  /// The dimensions from the slowest to the fastest. It is empty if the variant leaves the kernel as it was written.
  std::vector<std::uint32_t> order;
  std::vector<Input> inputs;
  std::vector<Node> nodes;
  /// Formulas for the counts of further dimensions, which follow the launch's own and were loops of the kernel.
  std::vector<std::uint32_t> extents;
  std::uint32_t is_legal = none; ///< A formula that is 0 if the variant must not run.
  std::uint32_t pays = none;     ///< A formula that is 0 if it would gain nothing.

  /// A formula for the rounds of the longest loop that is spread or tiled, or for the most bins in an array.
  std::uint32_t rounds = none;
  /// Formulas for the memory that a thread touches beyond its neighbour's, if neighbours differ in the round or in the
  /// fastest index.
  std::uint32_t cost_along_rounds = none, cost_along_indices = none;
  /// Formulas for the instructions of one index that its threads share, and those that each of them repeats.
  std::uint32_t shared_work = none, repeated_work = none;

  std::uint32_t lead =
      none; ///< A formula for how many elements the first index's row has before the one that it writes.

  std::uint32_t batch = 1;           ///< The rounds whose loads a thread has in flight together.
  std::uint32_t run = 1;             ///< How many of those are consecutive.
  bool has_one_batch = false;        ///< A thread takes no more rounds than that, and `rounds` is exact.
  bool has_barriers = false;         ///< The threads of an index may be more than a warp.
  bool allows_abreast = false;       ///< All indices come to the same barriers.
  std::uint32_t phases = 0;          ///< It is 0 if the rounds cannot be split among blocks.
  bool needs_last_phase = false;     ///< If false, the last phase has nothing to do.
  std::uint32_t partial_words = 0;   ///< The 32-bit words that each split of each index leaves.
  std::uint32_t threads = 0;         ///< In a block, if that is fixed.
  std::uint32_t resident_blocks = 0; ///< How many such blocks a multiprocessor has registers for.
  std::vector<std::uint32_t> tile;   ///< How many indices a block takes along each of the fastest dimensions.
  std::uint32_t table_slots = 0;     ///< How many bins a block has room for, in each array.
  bool uses_matrix_units = false;

  static void fields(auto& self, auto& visit) {
    visit(1, "order", self.order);
    visit(2, "inputs", self.inputs);
    visit(3, "nodes", self.nodes);
    visit(4, "extents", self.extents);
    visit(5, "is_legal", self.is_legal);
    visit(6, "pays", self.pays);
    visit(7, "rounds", self.rounds);
    visit(8, "cost_along_rounds", self.cost_along_rounds);
    visit(9, "cost_along_indices", self.cost_along_indices);
    visit(10, "shared_work", self.shared_work);
    visit(11, "repeated_work", self.repeated_work);
    visit(12, "lead", self.lead);
    visit(13, "batch", self.batch);
    visit(14, "run", self.run);
    visit(15, "has_one_batch", self.has_one_batch);
    visit(16, "has_barriers", self.has_barriers);
    visit(17, "allows_abreast", self.allows_abreast);
    visit(18, "phases", self.phases);
    visit(19, "needs_last_phase", self.needs_last_phase);
    visit(20, "partial_words", self.partial_words);
    visit(21, "threads", self.threads);
    visit(22, "tile", self.tile);
    visit(23, "table_slots", self.table_slots);
    visit(24, "resident_blocks", self.resident_blocks);
    visit(25, "uses_matrix_units", self.uses_matrix_units);
  }
};

} // namespace ferry::abi
