// Keeps the books on which thread must hear of each fault on a device. It never touches the device itself.
//
// A launch that nobody waits for may fault after other threads have queued theirs. So until the next wait, a thread
// whose kernels may fault has a channel to itself, and no fault hides another. The fault goes to that thread, and
// spoils all that the thread has written since. Another thread that comes to spoiled memory first hears of it too.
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

/// What the caller of a launch knows of how it will end.
struct Outlook {
  bool may_fault;
  bool is_awaited; ///< The caller is about to wait for it.
};

/// "The thread" is the calling one, and ranges are of the device's memory. The caller serialises its use.
class LateFaults {
public:
  static constexpr std::size_t channel_count = 64;
  using Records = std::array<abi::FaultRecord, channel_count>;

  /// One `abi::Status` on the device, and the fault record that it points to.
  struct Channel {
    std::size_t number = 0;
    abi::FaultRecord* record = nullptr;
    bool needs_reset = true; ///< The status must be cleared before the next launch.

    std::uint64_t thread = 0; ///< The latest thread to launch with this channel.
    bool is_taken = false;    ///< A kernel of that thread's may yet fault.
    RangeSet at_risk;         ///< What that thread's work has written since the channel was taken.

    [[nodiscard]] bool holds_fault() const {
      return std::atomic_ref(record->kernel).load(std::memory_order_acquire) != 0;
    }
  };

  /// Gives the channels their records, which kernels must be able to write.
  void attach(Records& records);

  /// Selects the channel for the thread's next launch. Returns null if all are taken, which lasts until `gather`.
  Channel* begin_launch();
  [[nodiscard]] Channel& selected() const { return *selected_; }
  /// Declares a range that the launch which has just begun writes.
  void will_write(HostRange range) { launch_writes_.push_back(range); }
  /// Ends what `begin_launch` began, once the launch has been accepted.
  void note_launch(Outlook outlook) {
    if ((outlook.may_fault || outlook.is_awaited) && !selected_->is_taken)
      take_selected();
    if (!outlook.is_awaited && selected_->is_taken)
      note_writes(launch_writes_);
  }
  void reset_all_channels();

  /// Notes that the thread's work writes the ranges, so that an earlier fault of the thread's spoils them.
  void note_writes(std::span<const HostRange> ranges);
  /// Notes that the range was freed, so that no fault spoils its next use.
  void forget(HostRange range);

  /// Whether there is no fault so far for any thread to hear of. Most launches ask nothing else.
  [[nodiscard]] bool is_calm() const {
    return unheard_.empty() && passed_on_.empty() && std::ranges::none_of(taken_, &Channel::holds_fault);
  }
  /// Whether no launch so far can have spoiled anything.
  [[nodiscard]] bool is_idle() const { return unheard_.empty() && taken_.empty(); }
  /// Whether only the thread of the selected channel can have spoiled anything.
  [[nodiscard]] bool is_selected_alone() const {
    return unheard_.empty() && taken_.size() == (selected_->is_taken ? 1 : 0);
  }
  /// Whether a kernel of the thread's may have faulted since the last `gather`, and whether one already has.
  [[nodiscard]] bool may_fault() const { return own_channel() != nullptr; }
  [[nodiscard]] bool has_faulted() const;
  /// Whether a kernel of another thread's may yet spoil the range.
  [[nodiscard]] bool is_at_risk_from_others(HostRange range) const;

  /// Reads the records and frees the channels. The device must be idle.
  void gather(const std::function<std::string(const abi::FaultRecord&)>& describe);
  /// Makes the thread hear of the gathered faults that spoiled the range.
  void inherit(HostRange range);
  /// Returns the first gathered fault that the thread must hear of, and drops the thread's others.
  std::optional<std::string> collect();
  /// Returns a gathered fault that no thread has heard of.
  [[nodiscard]] std::optional<std::string> unheard() const {
    return unheard_.empty() ? std::nullopt : std::optional(unheard_.front().message);
  }

private:
  struct Fault {
    std::uint64_t thread; ///< The thread that must hear of it.
    std::string message;
    RangeSet spoiled;
  };

  [[nodiscard]] Channel* own_channel() const;
  /// Keeps the selected channel for the thread until `gather`, which reads only the channels that are taken.
  void take_selected();

  std::array<Channel, channel_count> channels_;
  std::vector<Channel*> taken_;
  Channel* selected_ = nullptr;
  std::vector<HostRange> launch_writes_;
  std::vector<Fault> unheard_;
  /// The faults that another thread has inherited, by the thread that launched them and must still hear of them.
  std::map<std::uint64_t, std::string> passed_on_;
};

} // namespace ferry::runtime
