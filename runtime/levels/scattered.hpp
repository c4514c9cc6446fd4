// The part of a shelf that is for levels: the packs that have their rows, and the tables that say where those are.
#pragma once

#include "levels/homes.hpp"
#include "levels/scan.hpp"
#include "levels/watch.hpp"

#include <list>
#include <map>

namespace ferry::runtime {

/// The levels of one blueprint, as they follow from some roots. It lasts until the host changes one of their pointers.
struct Structure {
  /// It is not watched until a shelf has it.
  Structure(const Blueprint& blueprint, std::vector<Root> roots, std::span<const Subscripts> wanted, RowReader& reader)
      : scan(blueprint, std::move(roots), wanted, reader), homes(scan.tables.size()) {}

  [[nodiscard]] bool is_lost() const { return std::ranges::any_of(watches, &Watch::is_lost); }
  /// Frees what it has on the device, and forgets its watches. That needs the device's lock.
  void leave_shelf();
  /// Returns whether handles hold all its pointers and rows, and notes which. Its tables then last as long as those.
  bool find_stagings();
  [[nodiscard]] bool is_still_staged() const;

  Scan scan;
  std::vector<Homes> homes;                    ///< For each level.
  std::vector<Watch> watches;                  ///< For each of the scan's holders, while a shelf has it.
  std::map<std::uint64_t, HostRange> stagings; ///< A part of each held array that has its pointers, by serial number.
};

/// Its methods are as those of a `Shelf` with the same names.
class Scattered {
public:
  [[nodiscard]] bool is_empty() const { return packs.empty() && structures.empty(); }
  [[nodiscard]] bool obstructs(HostRange host, abi::Touch how) const;
  [[nodiscard]] HostRange gap_around(HostRange host, abi::Touch how) const;

  void vacate(HostRange host, abi::Touch how, bool exactly);
  /// Returns whether some piece has left.
  bool evict(HostRange host);
  /// Notes that a guard has had to move its window to a range. Returns whether `remove_nuisances` has work to do.
  bool blame_neighbours(HostRange host, abi::Touch how);
  void remove_nuisances(abi::Touch how);
  void clear();

  /// Returns the pack and the piece that have all of a range, at an address that is as well aligned as the host's.
  [[nodiscard]] std::pair<Pack*, const Atlas::Piece*> pack_around(HostRange host, std::uint64_t alignment) const;

  /// Has a structure watched from now on, in place of any older one that it makes needless.
  void adopt(const std::shared_ptr<Structure>& fresh, const std::shared_ptr<Structure>& older);
  /// Frees the packs that have lost all their pieces.
  void drop_empty_packs();

  std::vector<std::shared_ptr<Pack>> packs;
  std::list<std::shared_ptr<Structure>> structures; ///< Most recently used first.
  /// The staged ones that have outlasted `clear`. They are no obstacles, since their handles see to that.
  std::list<std::shared_ptr<Structure>> parked;

private:
  /// Calls `visit` with each pack and each watch.
  static void for_each_obstacle(auto& self, const auto& visit);

  std::vector<const void*> nuisances_;
};

} // namespace ferry::runtime
