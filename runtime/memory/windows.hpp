// The ranges of addresses that a thread's guarded code may touch without a call (see ferry/abi/lazy.hpp).
#pragma once

#include "host/pages.hpp"

#include <ferry/abi/lazy.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <mutex>

namespace ferry::runtime {

/// One thread's. They keep clear of its shelves, and of the staged data of all threads.
class Windows {
public:
  /// For each `abi::window_kind`, the staged data that such a touch must not meet.
  using Staged = std::array<RangeSet, abi::window_kinds>;

  /// Makes them if need be, without `malloc`: the caller may be a signal handler.
  static Windows& of_this_thread();
  static Windows* if_made();
  /// It is quick. A thread that has learnt of a staging gets true.
  static bool is_anything_staged();
  /// `change` returns whether the sets have grown. The callers take turns.
  static void change_staged(const std::function<bool(Staged&)>& change) noexcept;
  /// In the child of a `fork`.
  static void forget_other_threads();

  [[nodiscard]] const abi::Window* data() const { return windows_.data(); }
  /// Whether a window that was opened near the range, for any check, still allows the touch. It is quick, for checks
  /// that go to and fro among staged arrays. It says no if this check's own window is closed, and now and then so that
  /// a check which has moved on gets a new one.
  bool has_allowed(HostRange host, abi::Touch how, std::uint32_t number) {
    constexpr unsigned renewal = 61; // Prime, so that the turn comes to each check of a loop.
    const Opened& known = opened_near(host, how);
    return known.closings == closings_.load(std::memory_order_relaxed) && known.range.contains(host) &&
           std::atomic_ref(window(how, number).end).load(std::memory_order_relaxed) != 0 && ++hits_ % renewal != 0;
  }
  /// Opens the widest window around `host` within `limit`, and returns it. Empty if staged data is in the way.
  HostRange open(HostRange host, abi::Touch how, std::uint32_t number, HostRange limit);
  /// When the thread's shelves have grown.
  void close();

private:
  struct Opened {
    HostRange range;
    std::uint64_t closings = 0; ///< As many as there had been.
  };

  abi::Window& window(abi::Touch how, std::uint32_t number) {
    return windows_[(std::size_t{abi::window_kind(how)} * abi::window_count) + number];
  }
  Opened& opened_near(HostRange host, abi::Touch how) {
    auto& by_page = opened_[abi::window_kind(how)];
    return by_page[host.begin / page_size % by_page.size()];
  }
  static void end(void* windows);
  void close_locked();

  std::array<abi::Window, std::size_t{abi::window_kinds} * abi::window_count> windows_{};
  /// Any one thread's lock is enough to read the staged sets. A change takes them all.
  std::mutex mutex_;
  bool are_open_ = false;
  std::atomic<std::uint64_t> closings_ = 1;
  unsigned hits_ = 0;
  std::array<std::array<Opened, 512>, abi::window_kinds> opened_;
  Windows* next_ = nullptr; ///< Another thread's.
};

} // namespace ferry::runtime
