// The runtime's half of lazy transfers (see ferry/abi/lazy.hpp). A launch that is not lazy is one that syncs at once.
#pragma once

#include "core/failure.hpp"
#include "core/own_stack.hpp"
#include "core/process.hpp"
#include "memory/shelf.hpp"

#include <list>

namespace ferry::runtime {

/// One thread's shelves. Other threads only ever bring arrays back from them: when a device is full, and for a signal
/// handler.
/// Its lock comes before any device's, and its methods take both unless they say otherwise.
class LazyTransfers {
public:
  static LazyTransfers& of_this_thread();
  /// Null unless this thread has made a lazy launch since it last synced. It is quick.
  static LazyTransfers* if_pending();
  /// Empties every thread's shelves. Returns whether that freed anything.
  static bool make_room();
  /// Brings back what every thread's launches have written, and leaves it on the devices too.
  static void fetch_for_all_threads();

  /// Returns the window around the range, which is not empty.
  HostRange touch(HostRange host, abi::Touch how);
  /// The host gets the range back, and no device keeps it.
  void give_up(HostRange host);
  /// See `ferry_v1_edition`.
  std::uint64_t edition(HostRange host, bool as_on_host);
  void settle();
  /// Before output, from which another process may learn that shared memory is ready.
  void publish();
  /// See `ferry_v1_observe`.
  void observe(const void* address, std::uint64_t value);
  /// On failure, what has not come back is still on the shelves.
  void sync();
  /// After a lazy launch. Guards go by address, so an array that has another one cannot stay on a device.
  void sync_if_aliased();
  /// Copies nothing.
  void abandon();

  /// Before the runtime reads the host's memory on a launch's behalf.
  void read(HostRange host) {
    if (is_pending_ && !last_read_.contains(host) && host.size() != 0)
      last_read_ = touch(host, abi::Touch::read);
  }
  /// Before a launch on `device` uses the range.
  void vacate_other_devices(const Device& device, HostRange host, bool writes);

  // For a launch, which holds this lock and its device's.
  [[nodiscard]] std::unique_lock<std::mutex> acquire() { return std::unique_lock(mutex_); }
  Shelf& shelf_for(Device& device);
  /// When obstacles have grown.
  void close_windows();

  /// What the thread has found out since it last synced. It takes a call that syncs to change any of it.
  struct Findings {
    std::uint64_t stretch = 0;
    std::optional<bool> has_other_threads;
    bool has_librarys_random_state = false;
    std::map<const void*, std::uint64_t> observed;
    std::vector<std::uintptr_t> new_shared_arrays; ///< Of the latest launch.
  } findings;
  bool has_other_threads();
  /// A number that no other thread has, and that changes whenever this one may have run or heard from unguarded code.
  std::uint64_t guarded_stretch();

private:
  static void vacate(Shelf& shelf, HostRange host, abi::Touch how, bool exactly);
  bool empty_shelves();

  std::mutex mutex_;
  std::list<Shelf> shelves_;

  // Only the thread itself uses these.
  bool is_pending_ = false;
  HostRange last_read_;
};

/// For where the program cannot be told of a failure, and must not go on with old data.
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

/// Calls `work`, which takes its own locks. If a device is full, it tries again without what is only kept for speed.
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
  // Finding nothing to free once proves little: its owner may just have done so.
  for (int fruitless = 0;;)
    try {
      return work();
    } catch (const Failure& failure) {
      if (!failure.lacks_memory || (!LazyTransfers::make_room() && ++fruitless == 2))
        throw;
    }
}

} // namespace ferry::runtime
