// The phases of a launch that are for its levels. `run_phases` calls them in the order in which they stand here.
#pragma once

#include "launch/argument_block.hpp"
#include "launch/level_use.hpp"
#include "levels/lookup.hpp"

namespace ferry::runtime {

class LaunchLevels {
public:
  /// Finds out which pointers the launch follows and what they lead to, and stores the facts that the proof needs. Only
  /// the kernel's lock may be held, until `settle`.
  LaunchLevels(Device& device, BoundKernel& kernel, const abi::Domain& domain, Reach& reach, ArgumentBlock& block,
               LazyTransfers& lazy);

  /// Fails if the launch may follow a pointer whose target is unknown, or if rows overlap in a way that the proof has
  /// not allowed for. Returns true if it has found `Reach::row_aliases`, with which the launch must be proved again.
  bool check(const Proof& proof);
  /// Call this once the proof is final.
  void leave_other_devices();

  /// Finds each row a home, and adds the homes that are flat arrays to the reach's leaves.
  void settle();
  /// Call this once the leaves are placed. Adds the uses of packs to the reach, and returns what is true of the rows.
  abi::Assumptions take_addresses(const Proof& proof);
  /// Sends the tables, and stores their addresses.
  void send();

private:
  void survey(const abi::Domain& domain);
  void find_structures();
  void take_structure(const Component& component, Structure& structure);
  [[nodiscard]] std::optional<std::uint64_t> number_for(const abi::Value& value) const;
  [[nodiscard]] std::optional<std::uint64_t> placed_number_for(const abi::Value& value) const;
  void check_targets(const LevelUse& level) const;
  void add_flat_homes();
  void reserve_flat_arrays(Shelf& shelf);
  void add_pack_use(const LevelUse& level, const Home& home, const prover::Usage& usage);
  [[nodiscard]] Label label_of(const LevelUse& level) const {
    return {.name = &level.leaf->name, .site = kernel_.site};
  }

  Device& device_;
  BoundKernel& kernel_;
  Reach& reach_;
  ArgumentBlock& block_;
  LazyTransfers& lazy_;
  std::pmr::vector<LevelUse> levels_; ///< For each leaf.
  std::pmr::vector<LevelUse*> only_levels_;
  std::pmr::vector<FoundStructure> structures_;
  std::pmr::deque<std::pmr::vector<std::int64_t>> bases_;
};

/// Has the shelf's structures look again at the pointers that a launch may have changed.
void note_changed_pointers(Shelf& shelf, const Reach& reach);

} // namespace ferry::runtime
