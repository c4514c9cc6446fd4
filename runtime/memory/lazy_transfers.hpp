// The runtime's half of lazy transfers (see ferry/abi/lazy.hpp). A launch that is not lazy is one that syncs at once.
#pragma once

#include "core/failure.hpp"
#include "core/own_stack.hpp"
#include "core/process.hpp"
#include "host/mpi.hpp"
#include "memory/promises.hpp"
#include "memory/shelf.hpp"

#include <list>

namespace ferry::runtime {

/// One thread's promises, and its shelves, one for each device. Other threads use them only to bring arrays back, when
/// a device is full or a signal handler is about to run. This object's lock is taken before any device's. Its methods
/// take both themselves, unless they say otherwise.
class LazyTransfers {
public:
  static LazyTransfers& of_this_thread();
  /// Returns null unless this thread has made a lazy launch since it last synced. It is quick.
  static LazyTransfers* if_pending();
  /// Empties every thread's shelves. Returns whether that freed anything.
  static bool make_room();
  /// Brings back what every thread's launches have written, and leaves it on the devices too.
  static void fetch_for_all_threads();

  /// Makes a range, which must not be empty, safe to touch. Returns the widest range around it that is just as safe.
  /// `is_roaming` says that the guard had a window, but elsewhere.
  HostRange touch(HostRange host, abi::Touch how, bool is_roaming = false);
  /// Does the same for just that range, without the margin for touches that tend to follow.
  void touch_exactly(HostRange host, abi::Touch how);
  /// Call this before a handle takes a range. It does the same for a write, and has the packs give up their pieces.
  void evict(HostRange host);
  /// See `Scattered::parked`. Any that are still of use are made again.
  void drop_parked_tables();
  /// See `ferry_v1_note_blank`.
  void note_blank(HostRange block);
  /// See `ferry_v1_edition`.
  std::uint64_t edition(HostRange host, bool as_on_host);
  /// Whether some device has all of the range, and with `as_written` has written it. That shows it to be accessible.
  bool holds(HostRange host, bool as_written);
  /// See `ferry_v1_settle`.
  void settle();
  /// Brings back what lies in shared mappings. Call it before output, which may tell another process to read them.
  void publish();
  [[nodiscard]] bool holds_shared_mapping();
  /// See `ferry_v1_observe`.
  void observe(const void* address, std::uint64_t value);
  /// See `ferry_v1_sync`. After a failure, what has not come back is still on the shelves.
  void sync();
  /// Call this after a lazy launch. Guards go by address, so an array that is mapped twice cannot stay on a device.
  void sync_if_aliased();
  /// Empties the shelves without bringing anything back.
  void abandon();

  /// Call this before the runtime reads the host's memory on a launch's behalf.
  void read(HostRange host) {
    if (!readable_.front().contains(host) && is_pending_ && host.size() != 0) [[unlikely]]
      read_elsewhere(host);
  }
  [[nodiscard]] bool uses_other_devices(const Device& device) const {
    return shelves_.size() > 1 || (shelves_.size() == 1 && &shelves_.front().device() != &device);
  }
  /// Whether the next has anything to do for a range.
  bool is_on_other_devices(const Device& device, HostRange host, bool writes);
  /// Call this before a launch on `device` uses the range, since another device may have its latest value.
  void vacate_other_devices(const Device& device, HostRange host, bool writes);

  // The next group is for a caller that holds this lock, and to change a shelf its device's too.
  [[nodiscard]] std::unique_lock<std::mutex> acquire() { return std::unique_lock(mutex_); }
  Shelf& shelf_for(Device& device);
  /// Call this when a range becomes an obstacle to such touches, since an open window may cover it.
  void note_obstacle(HostRange obstacle, abi::Touch how);
  /// Call this before a range goes onto a shelf.
  void prepare_upload(HostRange placed);
  void prepare_upload(const Atlas& atlas, HostRange packed);
  /// Has the shelf take the blank parts of a range as its own, so that they are never sent.
  void adopt_blanks(Shelf& shelf, HostRange placed, bool is_written);

  /// Whether the host has the latest value of the range, as far as this thread's launches go.
  [[nodiscard]] bool can_read_at_once(HostRange host) const;
  /// Whether the variable is the thread's alone to read, and no shelf has it.
  bool can_promise(Device& device, HostRange host);
  void promise(Device& device, HostRange host, Scalar value);
  Promises promises;

  /// What the thread has found out since it last synced. Only a call that syncs could change any of it.
  struct Findings {
    std::uint64_t stretch = 0; ///< See `guarded_stretch`.
    std::optional<bool> has_other_threads;
    bool has_librarys_random_state = false;
    std::map<const void*, std::uint64_t> observed; ///< The latest value that `observe` got for each address.
    std::vector<std::uintptr_t> new_shared_arrays; ///< Those in shared mappings that the latest launch placed.
    bool has_shared_rows = false;                  ///< It has used rows in one, which never stay on a device.
    Requests requests;
    RangeSet blank; ///< Memory that nothing has written since it was allocated.
  };
  NodePool nodes; ///< For the findings.
  Findings findings{.blank = RangeSet(nodes)};
  bool has_other_threads();
  /// Whether something that has no guards may write to the host's memory before the next sync.
  bool others_may_write() { return has_other_threads() || has_mpi(); }
  /// Numbers the stretch of time in which this thread has run only guarded code, and heard from no other thread. No two
  /// stretches have the same number, even in different threads.
  std::uint64_t guarded_stretch();

private:
  static void vacate(Shelf& shelf, HostRange host, abi::Touch how, bool exactly);
  void vacate_promises(HostRange host, abi::Touch how);
  void read_elsewhere(HostRange host);
  bool empty_shelves();

  std::mutex mutex_;
  std::list<Shelf> shelves_;

  // Only the thread itself uses these.
  bool is_pending_ = false;
  std::array<HostRange, 4> readable_; ///< The runtime's own windows for reading, the latest first.
};

/// Tries `work` a few times, and then ends the process. This is for places where the program cannot be told of a
/// failure, and must not go on with stale data.
void insist(const auto& work) noexcept {
  constexpr int attempts = 3;
  for (int attempt = 1; const std::optional<Failure> failure = try_to([&] { on_own_stack(work); }); ++attempt)
    if (attempt == attempts)
      die((failure->message + "; the results of earlier launches cannot be brought back").c_str());
}

/// While one thread makes room on a device, the others must not fill it again.
struct Shortage {
  std::mutex mutex;
  std::atomic<bool> is_acute = false;
};

/// Calls `work`, which takes its own locks. If a device is full, it empties all threads' shelves and tries again.
auto with_room(const auto& work) {
  auto& shortage = immortal<Shortage>();
  if (!shortage.is_acute.load(std::memory_order_relaxed)) [[likely]]
    try {
      return work();
    } catch (const Failure& failure) {
      if (!failure.lacks_memory)
        throw;
    }

  const std::scoped_lock lock(shortage.mutex);
  shortage.is_acute = true;
  const std::unique_ptr<Shortage, void (*)(Shortage*)> ending(&shortage,
                                                              [](Shortage* over) { over->is_acute = false; });
  // Give up only after finding nothing to free twice, since another thread may just have emptied its own shelves.
  for (int fruitless = 0;;)
    try {
      return work();
    } catch (const Failure& failure) {
      if (!failure.lacks_memory || (!LazyTransfers::make_room() && ++fruitless == 2))
        throw;
    }
}

} // namespace ferry::runtime
