// What handles keep on devices. It follows the storage, not the object that owns the storage.
#pragma once

#include "memory/held_array.hpp"

#include <ferry/abi/lazy.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace ferry::runtime {

/// Who wants some host memory, and how.
struct Demand {
  HostRange host;
  bool writes;
  Label label;
};

/// The caller holds the lock of the device that it names, which keeps that device's residents alive.
class Holdings {
public:
  Holdings();

  /// The resident of `device` that holds all of the demand; null if the host's copy is the one to use.
  /// Fails if the demand conflicts with what is staged.
  HeldArray* find(const Device& device, const Demand& demand);
  /// The same for a copy, which takes the data wherever it is. It needs no lock, but a handle that lives.
  HeldArray* find_anywhere(const Demand& demand);
  /// See `ferry_v1_edition`. Nothing if no handle holds the range. It needs no lock.
  std::optional<std::uint64_t> edition(HostRange host);

  /// Stages a range, or shares the resident that holds it. Fails if that conflicts with what is staged.
  HeldArray& hold(Device& device, const Demand& demand, std::uint64_t alignment);
  /// Registers memory that is on a device alone.
  HeldArray& hold(Mirror memory, HeldArray::Kind kind);
  /// Copies nothing.
  void drop(HeldArray& held);

  /// Holds the host to the rules of a staged resident's handle.
  void take_from_host(HeldArray& held);
  /// Before the device uses a resident. Fails if the host has written it past its guards. It looks once in
  /// each `LazyTransfers::guarded_stretch`, if it is given one.
  void prepare(HeldArray& held, std::uint64_t stretch = 0);
  /// Before the device writes it.
  void mark_written(HeldArray& held);
  /// From now on the host has a staged one as plain data. Unless it `is_dead`, it comes back first.
  void end(HeldArray& held, bool is_dead);

  /// Lets guarded code touch staged data in a way that its handles forbid. It takes the devices' locks itself.
  void serve(HostRange host, abi::Touch how);

private:
  /// Brings it up to date on the host, and allows `access` there until the next `prepare`, or for good.
  void hand_to_host(HeldArray& held, HostAccess access, bool for_good = false);
  /// Ends all that is staged on a device. It takes the device's lock itself.
  void evacuate(Device& device);
  /// Tells the windows, and the fences that overlap, of a change to what is staged in the range. It needs `mutex_`.
  void announce(HostRange host);
  template <class Visit> void for_each_overlapping(HostRange host, Visit visit);
  HeldArray& add(Mirror memory, HeldArray::Kind kind, std::size_t alignment = 1);

  std::mutex mutex_;
  std::multimap<std::uintptr_t, HeldArray> arrays_; ///< By their first byte.
  std::size_t longest_ = 0;
  std::set<const Device*> watched_;
};

} // namespace ferry::runtime
