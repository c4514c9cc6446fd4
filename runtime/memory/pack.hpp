// The device's copy of many separate ranges of host memory, such as the rows of a level, in one block.
#pragma once

#include "memory/atlas.hpp"
#include "memory/mirror.hpp"

namespace ferry::runtime {

/// It keeps track of which side has each byte's latest value, as a `Shelf` does for its arrays. Every method that
/// changes it needs the device's lock.
class Pack {
public:
  /// Allocates `spare` bytes more than the atlas needs, and fails if memory is short. It copies nothing.
  Pack(Device& device, Atlas atlas, std::uint64_t alignment, std::uint64_t spare, Label label);

  [[nodiscard]] const Atlas& atlas() const { return atlas_; }
  [[nodiscard]] std::byte* data() const { return memory_.data(); }
  /// Changes whenever a piece leaves.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] bool is_empty() const { return atlas_.live_bytes() == 0; }

  /// Returns the offsets that the host may not touch in that way, or null for all of them.
  [[nodiscard]] const RangeSet* obstacles(abi::Touch how) const;
  [[nodiscard]] bool lacks_some(HostRange packed) const { return current_.first_absent(packed).size() != 0; }

  void begin_use(Label label) {
    label_ = label;
    friction = {};
  }
  /// Call this before `send` if a launch writes an unknown part of the pack, and others may write the rest meanwhile.
  void expect_other_writers();
  /// Copies in what the device lacks.
  void send(HostRange packed);
  /// Notes that a launch has written the range. Returns whether the obstacles grew.
  bool mark_written(HostRange packed);

  /// As `Shelf::vacate`. A piece that is disposed of leaves the pack.
  void vacate(HostRange host, abi::Touch how, bool exactly);
  /// Brings back the pieces that overlap a range, and has them leave.
  void evict(HostRange host);
  /// Frees the device's memory, and copies nothing.
  void clear();

  Friction friction;

private:
  void fetch(HostRange packed);

  Device& device_;
  Atlas atlas_;
  Label label_;
  Allocation memory_;
  RangeSet current_, newer_;
  std::unique_ptr<std::byte[]> record_; // NOLINT(modernize-avoid-c-arrays): a vector would fill them.
  std::uint64_t version_ = 0;
};

} // namespace ferry::runtime
