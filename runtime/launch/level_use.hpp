// One level, as one launch sees it.
#pragma once

#include "levels/overlaps.hpp"
#include "levels/scattered.hpp"

namespace ferry::runtime {

struct LevelUse {
  const abi::Leaf* leaf = nullptr; ///< Null if the leaf is no level.
  Structure* structure = nullptr;
  std::size_t number = 0;              ///< Among the structure's levels.
  const LevelUse* parent = nullptr;    ///< The level that has its pointers, if there is just one.
  std::span<const std::int64_t> bases; ///< See `abi::RowFact::base`.
  prover::Usage::Run in_row;           ///< The bytes that it may use of each row, from the row's pointer.
  Entries used, written;

  [[nodiscard]] Table& table() const { return structure->scan.tables[number]; }
  [[nodiscard]] Homes& homes() const { return structure->homes[number]; }
  /// Whether the summary's offsets tell its entries.
  [[nodiscard]] bool is_at_top() const { return parent == nullptr && !table().shape->is_in_linked; }
  /// The bytes from one row to the next, as the summary sees them.
  [[nodiscard]] prover::Wide pitch() const { return prover::Wide{table().pitch()} * leaf->element_size; }
  /// The number that the summary would give its first row if the launch's arrays began where the structure's roots do.
  [[nodiscard]] prover::Wide first_number() const;
  /// The summary's offsets that all its rows lie in.
  [[nodiscard]] prover::Usage::Run extent() const;
  [[nodiscard]] Entries entries_in(prover::Usage::Run offsets) const;
  [[nodiscard]] bool is_regular() const;

  /// Spells one of its rows as the source would.
  [[nodiscard]] std::string spell(std::uint32_t entry, const abi::CallSite& site) const;
};

} // namespace ferry::runtime
