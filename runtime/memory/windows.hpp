// The ranges of addresses that a thread's guarded code may touch without a call (see ferry/abi/lazy.hpp).
#pragma once

#include "core/range_set.hpp"

#include <ferry/abi/lazy.hpp>

#include <array>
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
  bool allows(HostRange host, abi::Touch how, std::uint32_t number);
  /// Opens the widest window around `host` within `limit`, and returns it. Empty if staged data is in the way.
  HostRange open(HostRange host, abi::Touch how, std::uint32_t number, HostRange limit);
  /// When the thread's shelves have grown.
  void close();

private:
  static void end(void* windows);
  void close_locked();

  std::array<abi::Window, std::size_t{abi::window_kinds} * abi::window_count> windows_{};
  /// Any one thread's lock is enough to read the staged sets. A change takes them all.
  std::mutex mutex_;
  bool are_open_ = false;
  Windows* next_ = nullptr; ///< Another thread's.
};

} // namespace ferry::runtime
