// Finds each row of a level a place on a device.
//
// Any byte of the host's has one place on a device at most. So a row stays wherever it already is: in a pack, in one of
// the shelf's flat arrays, or in what a handle holds. All others go into one new pack.
#pragma once

#include "levels/table.hpp"
#include "memory/pack.hpp"

#include <memory>

namespace ferry::runtime {

class Shelf;

/// One block of a device's memory that has some of a level's rows.
struct Home {
  std::shared_ptr<Pack> pack; ///< If it is null, the launch must place `range` as it would a leaf.
  std::uint64_t version = 0;  ///< The pack's, or else the `HeldArray::serial`, or 0 for the shelf.
  /// What the rows take up: offsets in the pack, or else the host's addresses. If a handle holds them in an atlas, it
  /// is just one of them.
  HostRange range;
  std::uintptr_t address = 0; ///< Where the range starts, in the same terms as the rows' `start`s with their base.
};

/// How freely `assign_homes` may move what is on the device already.
enum class Freedom : std::uint8_t {
  tidy,   ///< The rows are new to the caller. If only some of them are in packs, all go into the new one.
  frugal, ///< Only what is in the way moves, unless the packs have become untidy.
  timid,  ///< The shelf's flat arrays stay too, since the launch needs them.
};

/// Sets each row's `home` and `start`, for a base of 0. It needs the thread's lock and the device's.
std::vector<Home> assign_homes(Table& table, Shelf& shelf, Freedom freedom, Label label);

} // namespace ferry::runtime
