// What handles keep on devices. It follows the storage, not the object that owns the storage.
#pragma once

#include "memory/resident.hpp"

#include <ferry/abi/lazy.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace ferry::runtime {

/// Who wants some host memory, and how.
struct Claim {
  HostRange host;
  bool writes;
  Label label;
};

/// The caller holds the lock of the device that it names, which keeps that device's residents alive.
class Residency {
public:
  Residency();

  /// The resident of `device` that holds all of the claim; null if the host's copy is the one to use.
  /// Fails if the claim conflicts with what is staged.
  Resident* find(const Device& device, const Claim& claim);
  /// The same for a copy, which takes the data wherever it is. It needs no lock, but a handle that lives.
  Resident* find_anywhere(const Claim& claim);
  /// See `ferry_v1_edition`. Nothing if no handle holds the range. It needs no lock.
  std::optional<std::uint64_t> edition(HostRange host);

  /// Stages a range, or shares the resident that holds it. Fails if that conflicts with what is staged.
  Resident& hold(Device& device, const Claim& claim, std::uint64_t alignment);
  /// Registers memory that is on a device alone.
  Resident& hold(Mirror place, Resident::Kind kind);
  /// Copies nothing.
  void drop(Resident& resident);

  /// Holds the host to the rules of a staged resident's handle.
  void take_from_host(Resident& resident);
  /// Before the device uses a resident. Fails if the host has written it past its guards. It looks once in
  /// each `LazyTransfers::guarded_stretch`, if it is given one.
  void prepare(Resident& resident, std::uint64_t stretch = 0);
  /// Before the device writes it.
  void mark_written(Resident& resident);
  /// From now on the host has a staged one as plain data. Unless it `is_dead`, it comes back first.
  void end(Resident& resident, bool is_dead);

  /// Lets guarded code touch staged data in a way that its handles forbid. It takes the devices' locks itself.
  void serve(HostRange host, abi::Touch how);

private:
  /// Brings it up to date on the host, and allows `access` there until the next `prepare`, or for good.
  void hand_to_host(Resident& resident, HostAccess access, bool for_good = false);
  /// Ends all that is staged on a device. It takes the device's lock itself.
  void evacuate(Device& device);
  /// Tells the windows, and the fences that overlap, of a change to what is staged in the range. It needs `mutex_`.
  void announce(HostRange host);
  template <class Visit> void for_each_overlapping(HostRange host, Visit visit);
  Resident& add(Mirror place, Resident::Kind kind, std::size_t alignment = 1);

  std::mutex mutex_;
  std::multimap<std::uintptr_t, Resident> residents_; ///< By their first byte.
  std::size_t longest_ = 0;
  std::set<const Device*> watched_;
};

} // namespace ferry::runtime
