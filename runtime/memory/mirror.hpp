// The device's copy of a range of host memory, which shelves, handles and `offload_args` all build on.
#pragma once

#include "devices/device.hpp"
#include "memory/atlas.hpp"

#include <memory>

namespace ferry::runtime {

/// Its methods, and its destructor, need the device's lock.
class Mirror {
public:
  /// Allocates, and fails if memory is short. It copies nothing.
  Mirror(Device& device, HostRange host, std::uint64_t alignment, Label label);
  /// Wraps memory that is on the device alone. Its device address stands in for a host address. `memory` is empty if
  /// someone else owns it.
  Mirror(Device& device, HostRange range, Allocation memory, Label label);
  /// Allocates for many separate ranges. Their hull is then its `host`, and each copy takes all of them.
  Mirror(Device& device, Atlas pieces, std::uint64_t alignment, Label label);

  void upload(HostRange part) const;
  /// Uploads to a mirror that nothing has used yet. The copy may therefore overtake the kernels in the queue.
  void upload_first(HostRange part) const {
    device_->copies().upload(translate(part.begin), part, label, memory_.was_idle());
  }
  void download(HostRange part) const;

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] HostRange host() const { return whole_.host; }
  [[nodiscard]] std::uint64_t alignment() const { return alignment_; }
  [[nodiscard]] const Atlas* atlas() const { return atlas_.get(); }
  [[nodiscard]] bool contains(HostRange part) const {
    return atlas_ ? atlas_->around(part) != nullptr : host().contains(part);
  }
  [[nodiscard]] bool overlaps(HostRange part) const { return !pieces_in(part).empty(); }
  [[nodiscard]] std::span<const Atlas::Piece> pieces_in(HostRange part) const {
    return atlas_ ? atlas_->overlapping(part) : std::span(&whole_, host().overlaps(part) ? 1 : 0);
  }
  /// Returns the device address for a host address. If that lies outside the range, so does the result. With an
  /// atlas, it must lie in a piece.
  [[nodiscard]] std::byte* translate(std::uintptr_t host) const {
    const Atlas::Piece& piece = atlas_ ? *atlas_->around({.begin = host, .end = host + 1}) : whole_;
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(data_) + piece.offset +
                                        (host - piece.host.begin));
  }

  /// Returns a part's edition: a number that stands for its present contents, and never for any others. Call
  /// `end_editions` with each change to the contents.
  std::uint64_t edition(HostRange part);
  void end_editions(HostRange changed) {
    if (!editions_.empty())
      std::erase_if(editions_, [&](const auto& known) { return known.first.overlaps(changed); });
  }

  Label label;

private:
  Device* device_;
  Atlas::Piece whole_;
  std::unique_ptr<const Atlas> atlas_;
  std::uint64_t alignment_ = 1;
  Allocation memory_;
  std::byte* data_;
  std::vector<std::pair<HostRange, std::uint64_t>> editions_;
};

/// Allocates device memory for the data that `label` names, and fails if memory is short.
Allocation allocate_for(Device& device, Label label, std::size_t bytes, std::size_t alignment, std::size_t skew = 0);

} // namespace ferry::runtime
