// The variables of the host's whose values are still on a device: the results of reductions, and what guarded code has
// computed from those alone. Each is a *promise*, which is *kept* by writing the value to the variable.
#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

/// One thread's promises, all of one device. It needs that thread's lock. No shelf has a promised variable's bytes.
class Promises {
public:
  static constexpr std::size_t most = 32;

  /// Only the thread itself may ask this, and needs no lock for it. If it is false, no promise overlaps the range.
  [[nodiscard]] bool may_overlap(HostRange host) const { return hull_.overlaps(host); }
  [[nodiscard]] bool overlaps(HostRange host) const {
    return std::ranges::any_of(all_, [&](const Promise& promise) { return promise.host.overlaps(host); });
  }
  /// Returns null if there are none.
  [[nodiscard]] Device* device() const { return all_.empty() ? nullptr : device_; }
  [[nodiscard]] std::size_t size() const { return all_.size(); }
  /// Returns the value of just that variable, or null.
  Scalar* find(HostRange host);
  /// Returns the widest range around one that no promise overlaps. Only the thread itself may call this and `add`.
  HostRange gap_around(HostRange host);

  /// No promise may overlap the variable, unless it is for just that one.
  void add(Device& device, HostRange host, Scalar value);
  /// Forgets those that lie within a range.
  void drop(HostRange host);
  /// Keeps them all, since that takes no more waiting than keeping one. It needs the device's lock too.
  void keep();

private:
  struct Promise {
    HostRange host;
    Scalar value;
  };

  Device* device_ = nullptr;
  std::vector<Promise> all_;
  HostRange hull_;
};

} // namespace ferry::runtime
