// Notices where the host may have changed the pointers from which tables were made.
#pragma once

#include "memory/atlas.hpp"

namespace ferry::runtime {

/// To guards, the memory is an obstacle as if it were on a device, until they write it. Its owner's lock protects it.
class Watch {
public:
  Watch() = default;
  /// Takes the ranges to be unchanged. None of them is empty.
  explicit Watch(std::span<const HostRange> ranges);

  [[nodiscard]] const Atlas& atlas() const { return atlas_; }
  /// Returns the offsets that the host may not touch in that way, or null for all of them.
  [[nodiscard]] const RangeSet* obstacles(abi::Touch how) const;
  /// Whether some of the memory has been freed, or has changed in a way that `take_changes` cannot tell.
  [[nodiscard]] bool is_lost() const { return is_lost_; }
  [[nodiscard]] bool is_intact() const { return !is_lost_ && !has_changes_; }

  void vacate(HostRange host, abi::Touch how, bool exactly);
  void lose();

  /// Returns each part that may have changed, with the number of its range, and takes all to be unchanged again.
  std::vector<std::pair<std::size_t, HostRange>> take_changes();

  Friction friction;

private:
  Atlas atlas_;
  RangeSet unchanged_;
  bool has_changes_ = false, is_lost_ = false;
  bool has_merged_ = false; ///< Some ranges overlap, so the pieces are not the ranges.
};

} // namespace ferry::runtime
