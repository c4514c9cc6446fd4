// All the arrays that handles keep on devices, for all threads. They are found by the address of their elements, so it
// does not matter which object owns those.
#pragma once

#include "memory/held_array.hpp"

#include <ferry/abi/lazy.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace ferry::runtime {

/// A call's wish to read or write some host memory.
struct Demand {
  HostRange host;
  bool writes;
  Label label;
};

/// Unless a method says otherwise, its caller holds the lock of the device in question, which keeps that device's held
/// arrays alive.
class Holdings {
public:
  Holdings();

  /// Returns the array on `device` that contains the whole range, or null if the host's copy is the one to use.
  /// Fails if the demand conflicts with what is staged.
  HeldArray* find(const Device& device, const Demand& demand);
  /// Does the same for a copy, which takes the data from any device. It needs no lock, but the handle must stay alive.
  /// Another thread may lend the same memory, and release it, so for lent memory it returns a stand-in.
  HeldArray* find_anywhere(const Demand& demand, std::optional<HeldArray>& stand_in);
  /// See `ferry_v1_edition`. Returns nothing if no handle holds the range. It needs no lock.
  std::optional<std::uint64_t> edition(HostRange host, bool as_on_host);

  /// Returns the array around an address whose copy on a device is the only one to use, or else an empty range.
  /// It needs no lock.
  HostRange exclusive_around(std::uintptr_t address);
  /// These five need no lock.
  std::optional<HeldArray::Kind> kind_at(HostRange host);
  [[nodiscard]] bool has_lent_memory() const { return lent_.load(std::memory_order_relaxed) != 0; }
  bool overlaps(HostRange host);
  bool lacks_host_copy(HostRange host);
  /// Returns the `HeldArray::serial` of an array that has all of the range, and is not with the host, or else 0.
  std::uint64_t serial_around(HostRange host);
  /// If this is true, no other method has anything to find for a caller that could know of a handle. It needs no lock.
  [[nodiscard]] bool is_empty() const { return size_classes_.load(std::memory_order_relaxed) == 0; }

  /// Stages a range, or shares the array that already contains it. Fails if that conflicts with what is staged.
  HeldArray& hold(Device& device, const Demand& demand, std::uint64_t alignment, std::uint64_t tail_padding);
  /// Stages the rows of a level as one array. Nothing may hold any of them.
  HeldArray& hold(Device& device, Atlas rows, bool writes, std::uint64_t alignment, Label label);
  /// Registers memory that is on a device alone.
  HeldArray& hold(Mirror memory, HeldArray::Kind kind);
  /// Ends one handle's share of the array, and frees the array with the last. It copies nothing.
  void drop(HeldArray& held);

  /// From now on, the host may do only what the staged array's handle allows.
  void take_from_host(HeldArray& held);
  /// Brings the device's copy up to date before the device uses it. Fails if unguarded code has written the host's
  /// copy. Given a `LazyTransfers::guarded_stretch`, it looks for such writes only once in that stretch.
  void prepare(HeldArray& held, std::uint64_t stretch = 0);
  /// Call this before the device writes the array.
  void mark_written(HeldArray& held, bool changes_addresses = false);
  /// Ends an array's staging, so that it is plain data again. Its contents come back first, unless it `is_dead`.
  void end(HeldArray& held, bool is_dead);

  /// Lets guarded code touch staged data in a way that its handles forbid. It takes the devices' locks itself.
  void serve(HostRange host, abi::Touch how);
  /// A block that is staged for a raw pointer's sake may also hold objects that the runtime must read. Call the first
  /// of these when such a block is staged, and the second before such a read.
  void expect_blocks() { has_staged_blocks_ = true; }
  void serve_if_in_block(HostRange host) {
    if (has_staged_blocks_.load(std::memory_order_relaxed)) [[unlikely]]
      serve(host, abi::Touch::read);
  }

private:
  /// Brings the array up to date on the host, and allows `access` there until the next `prepare`, or for good.
  void hand_to_host(HeldArray& held, HostAccess access, bool for_good = false);
  /// Has `evacuate` called at exit. It needs `mutex_`.
  void watch(Device& device);
  /// Ends all that is staged on a device. It takes the device's lock itself.
  void evacuate(Device& device);
  /// Tells the windows, and the fences that overlap, of a change to what is staged in the range. It needs `mutex_`.
  void announce(HostRange host);
  /// Lent arrays may overlap, and a demand is met if one of them meets it. This needs `mutex_`.
  HeldArray* lent_for(const Device* device, const Demand& demand);
  template <class Visit> void for_each_overlapping(HostRange host, Visit visit);
  HeldArray& add(Mirror memory, HeldArray::Kind kind, std::size_t alignment = 1, std::size_t tail_padding = 0);

  std::mutex mutex_;
  /// By the bits in their size, and then by their first byte. Within a class, only arrays that start close to a range
  /// can overlap it.
  std::array<std::multimap<std::uintptr_t, HeldArray>, 64> arrays_;
  std::atomic<std::uint64_t> size_classes_ = 0; ///< A bit for each class that has an array.
  std::atomic<std::size_t> lent_ = 0;
  std::atomic<bool> has_staged_blocks_ = false;
  std::set<const Device*> watched_; ///< The devices that will be evacuated at exit.
};

} // namespace ferry::runtime
