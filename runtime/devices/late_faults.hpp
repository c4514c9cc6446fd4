// Whose each fault on a device is. A launch that nobody waits for may fault after other threads have queued theirs.
//
// Until the next wait, a thread whose kernels may fault has a channel to itself, so no fault hides another's. The fault
// goes to that thread. If another comes first to memory that the fault has spoiled, that one hears of it too.
#pragma once

#include "core/range_set.hpp"

#include <ferry/abi/kernel.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ferry::runtime {

/// "The thread" is the calling one, and ranges are of the device's memory. The caller serialises its use.
class LateFaults {
public:
  static constexpr std::size_t channel_count = 64;
  using Records = std::array<abi::FaultRecord, channel_count>;

  /// One `abi::Status` and its record.
  struct Channel {
    std::size_t number = 0;
    abi::FaultRecord* record = nullptr;
    bool needs_reset = true; ///< Its status, before the next launch.

    std::uint64_t thread = 0; ///< The latest to claim it.
    bool is_taken = false;    ///< A kernel of that thread's may yet fault.
    RangeSet at_risk;         ///< What the thread has had written since.

    [[nodiscard]] bool holds_fault() const {
      return std::atomic_ref(record->kernel).load(std::memory_order_acquire) != 0;
    }
  };

  /// Kernels write to `records`.
  void attach(Records& records);

  /// The channel for the thread's next launch. Null if all are taken, which lasts until `gather`.
  Channel* claim();
  [[nodiscard]] Channel& claimed() const { return *claimed_; }
  /// Keeps the claimed channel for the thread until `gather`, which reads no other.
  void take_claimed();
  void reset_all_channels();

  /// Work of the thread's will write the ranges, after any kernel of its own that has faulted or may.
  void note_writes(std::span<const HostRange> ranges);
  /// The range's contents matter no longer.
  void forget(HostRange range);

  /// Whether there is no fault so far for any thread to hear of. Most launches ask nothing else.
  [[nodiscard]] bool is_calm() const {
    return unheard_.empty() && passed_on_.empty() && std::ranges::none_of(taken_, &Channel::holds_fault);
  }
  /// Whether no fault of another thread's than the claimed channel's can have spoiled anything.
  [[nodiscard]] bool is_claimant_alone() const {
    return unheard_.empty() && taken_.size() == (claimed_->is_taken ? 1 : 0);
  }
  /// Whether a kernel of the thread's may have faulted since the last `gather`, and whether one already has.
  [[nodiscard]] bool may_fault() const { return own_channel() != nullptr; }
  [[nodiscard]] bool has_faulted() const;
  /// Whether a kernel of another thread's may yet spoil the range.
  [[nodiscard]] bool is_at_risk_from_others(HostRange range) const;

  /// Reads the records and frees the channels. The device is idle.
  void gather(const std::function<std::string(const abi::FaultRecord&)>& describe);
  /// Has the thread hear of the gathered faults that spoiled the range.
  void inherit(HostRange range);
  /// The first of the gathered faults that the thread is to hear of. It stands for the others too.
  std::optional<std::string> collect();
  /// One that no thread has heard of.
  [[nodiscard]] std::optional<std::string> unheard() const {
    return unheard_.empty() ? std::nullopt : std::optional(unheard_.front().message);
  }

private:
  struct Fault {
    std::uint64_t thread; ///< That is to hear of it.
    std::string message;
    RangeSet spoiled;
  };

  [[nodiscard]] Channel* own_channel() const;

  std::array<Channel, channel_count> channels_;
  std::vector<Channel*> taken_;
  Channel* claimed_ = nullptr;
  std::vector<Fault> unheard_;
  std::map<std::uint64_t, std::string> passed_on_; ///< By the threads that launched them, which are still to hear.
};

} // namespace ferry::runtime
