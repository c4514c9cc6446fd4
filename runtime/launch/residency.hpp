// What `preload` and `preload_mut` keep on devices. It follows the storage, not the object that owns the storage.
#pragma once

#include "launch/mirror.hpp"

#include <map>
#include <mutex>
#include <set>

namespace ferry::runtime {

struct Resident {
  Mirror mirror;
  bool dirty = false; ///< A kernel may have written it.
  bool evacuated = false;
  std::size_t holders = 1; ///< Only what is read-only has several.

  [[nodiscard]] bool is_mutable() const { return mirror.group().written; }
};

/// Who wants some host memory, and how; also for the wording of errors.
struct Claim {
  HostRange host;
  bool writes;
  const abi::Name& name;
  const abi::CallSite& site;
};

/// The caller holds the lock of the device that it names, which keeps that device's residents alive.
class Residency {
public:
  /// The resident of `device` that holds all of the claim; null if the host's copy is the one to use.
  /// Fails if the claim conflicts with what is staged.
  Resident* find(const Device& device, const Claim& claim);

  /// Stages a group, or shares an equal read-only one. Fails if that conflicts with what is staged.
  Resident& hold(Device& device, const LeafGroup& group, const abi::CallSite& site);
  /// Copies nothing.
  void drop(Resident& resident);

  /// Copies host memory, with what kernels have written to it since it was staged. It takes the locks itself.
  void read(HostRange host, std::byte* to);

  /// Brings back what is staged on a device, and makes launches ignore it. It takes the device's lock itself.
  void evacuate(Device& device);

private:
  template <class Visit> void for_each_overlapping(HostRange host, Visit visit);

  std::mutex mutex_;
  std::multimap<std::uintptr_t, Resident> residents_; ///< By their first byte.
  std::size_t longest_ = 0;
  std::set<const Device*> watched_;
};

abi::Staging* stage(const abi::Site& site, Device& device, const void* root);
void release(abi::Staging* staging, bool unwinding);

} // namespace ferry::runtime
