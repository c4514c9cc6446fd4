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
    return known.obstacles_added == obstacles_added_.load(std::memory_order_relaxed) && known.range.contains(host) &&
           is_open(how, number) && ++hits_ % renewal != 0;
  }
  /// Opens the widest window around `host` within `limit`, and returns it. Returns an empty range if staged data is in
  /// the way.
  HostRange open(HostRange host, abi::Touch how, std::uint32_t number, HostRange limit);
  /// Keeps a new obstacle out of the windows of the kind of that touch and of each later kind. A window that covered
  /// it keeps the side that it was opened for, since its guard will most likely go there again.
  void avoid(HostRange obstacle, abi::Touch how);
  [[nodiscard]] bool is_open(abi::Touch how, std::uint32_t number) {
    return std::atomic_ref(window(abi::window_kind(how), number).end).load(std::memory_order_relaxed) != 0;
  }

private:
  struct Opened {
    HostRange range;
    std::uint64_t obstacles_added = 0; ///< The value of `obstacles_added_` when the window was opened.
  };

  using Members = std::array<std::uint64_t, abi::window_count / 64>; ///< A bit for each window of a kind.
  /// The open windows that cover the same range, of which there is at least one.
  struct Gap {
    HostRange range;
    std::uint32_t kind = 0;
    Members members{};
  };

  abi::Window& window(std::uint32_t kind, std::uint32_t number) {
    return windows_[(std::size_t{kind} * abi::window_count) + number];
  }
  Opened& opened_near(HostRange host, abi::Touch how) {
    auto& by_page = opened_[abi::window_kind(how)];
    return by_page[host.begin / page_size % by_page.size()];
  }
  static void end(void* windows);
  void avoid_locked(HostRange obstacle, abi::Touch how);
  void split(const Gap& gap, HostRange obstacle);
  void leave_gap(std::uint32_t kind, std::uint32_t number);
  void join_gap(const Gap& added);

  std::array<abi::Window, std::size_t{abi::window_kinds} * abi::window_count> windows_{};
  /// Any one thread's lock is enough to read the staged sets. A change takes them all.
  std::mutex mutex_;
  /// Most windows cover one of a few gaps, such as that around the stack.
  std::array<Gap, std::size_t{abi::window_kinds} * abi::window_count> gaps_;
  std::size_t gap_count_ = 0;
  /// For each open window, an address that it was opened for.
  std::array<std::array<std::uintptr_t, abi::window_count>, abi::window_kinds> anchors_{};
  std::atomic<std::uint64_t> obstacles_added_ = 1;
  unsigned hits_ = 0;
  std::array<std::array<Opened, 512>, abi::window_kinds> opened_;
  Windows* next_ = nullptr; ///< The next thread's windows, in the list of all.
};

} // namespace ferry::runtime
