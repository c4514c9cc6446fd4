// The ranges of addresses that a thread's guarded code may touch without a call (see ferry/abi/lazy.hpp).
#pragma once

#include "host/pages.hpp"

#include <ferry/abi/lazy.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <mutex>

namespace ferry::runtime {

/// One thread's windows. They keep clear of that thread's shelves, and of the staged data of all threads.
class Windows {
public:
  /// For each `abi::window_kind`, the staged data that such a touch must not meet.
  using Staged = std::array<RangeSet, abi::window_kinds>;

  /// Makes the windows if need be, without `malloc`, since the caller may be a signal handler.
  static Windows& of_this_thread();
  static Windows* if_made();
  /// This takes no lock. It returns true in any thread that could know of some staged data.
  static bool is_anything_staged();
  /// Lets `change` edit the staged sets. If it returns that they have grown, every thread's windows are closed.
  static void change_staged(const std::function<bool(Staged&)>& change) noexcept;
  /// Call this in the child of a `fork`.
  static void forget_other_threads();

  [[nodiscard]] const abi::Window* data() const { return windows_.data(); }
  /// Whether a window that any guard opened near the range still allows the touch. This is a fast path for a guard that
  /// goes to and fro between the two sides of a staged array. It says no if the guard's own window is closed. It also
  /// says no now and then, so that a guard which has moved on for good gets a new window.
  bool has_allowed(HostRange host, abi::Touch how, std::uint32_t number) {
    constexpr unsigned renewal = 61; // A prime, so that each guard of a loop gets its turn.
    const Opened& known = opened_near(host, how);
    return known.closings == closings_.load(std::memory_order_relaxed) && known.range.contains(host) &&
           is_open(how, number) && ++hits_ % renewal != 0;
  }
  /// Opens the widest window around `host` within `limit`, and returns it. Returns an empty range if staged data is in
  /// the way.
  HostRange open(HostRange host, abi::Touch how, std::uint32_t number, HostRange limit);
  /// Closes the windows that cover some of a new obstacle, of the kind of that touch and of each later kind.
  void close(HostRange obstacle, abi::Touch how);
  [[nodiscard]] bool is_open(abi::Touch how, std::uint32_t number) {
    return std::atomic_ref(window(how, number).end).load(std::memory_order_relaxed) != 0;
  }

private:
  struct Opened {
    HostRange range;
    std::uint64_t closings = 0; ///< The value of `closings_` when the window was opened.
  };

  abi::Window& window(abi::Touch how, std::uint32_t number) {
    return windows_[(std::size_t{abi::window_kind(how)} * abi::window_count) + number];
  }
  Opened& opened_near(HostRange host, abi::Touch how) {
    auto& by_page = opened_[abi::window_kind(how)];
    return by_page[host.begin / page_size % by_page.size()];
  }
  static void end(void* windows);
  void move_to_gap(HostRange range, abi::Touch how, std::uint32_t number);
  void close_locked(HostRange obstacle, abi::Touch how);

  std::array<abi::Window, std::size_t{abi::window_kinds} * abi::window_count> windows_{};
  /// Any one thread's lock is enough to read the staged sets. A change takes them all.
  std::mutex mutex_;
  /// The open windows, by what they cover. Most cover one of a few gaps, such as that around the stack.
  struct Gap {
    HostRange range;
    std::uint32_t kind;
    std::array<std::uint64_t, abi::window_count / 64> windows; ///< A bit for each, of which one at least is set.
  };
  std::array<Gap, std::size_t{abi::window_kinds} * abi::window_count> gaps_;
  std::size_t gap_count_ = 0;
  std::atomic<std::uint64_t> closings_ = 1;
  unsigned hits_ = 0;
  std::array<std::array<Opened, 512>, abi::window_kinds> opened_;
  Windows* next_ = nullptr; ///< The next thread's windows, in the list of all.
};

} // namespace ferry::runtime
