#include "devices/late_faults.hpp"

#include <atomic>
#include <utility>

namespace ferry::runtime {
namespace {

/// Unlike a `std::thread::id`, this number never passes to a later thread.
std::uint64_t this_thread_number() {
  static constinit std::atomic<std::uint64_t> latest = 0;
  thread_local std::uint64_t number = 0;
  return number != 0 ? number : number = ++latest;
}

} // namespace

void LateFaults::attach(Records& records) {
  for (std::size_t number = 0; number < channel_count; ++number)
    channels_[number] = {.number = number, .record = &records[number]};
  selected_ = channels_.data();
}

LateFaults::Channel* LateFaults::own_channel() const {
  for (Channel* channel : taken_)
    if (channel->thread == this_thread_number())
      return channel;
  return nullptr;
}

LateFaults::Channel* LateFaults::begin_launch() {
  launch_writes_.clear();
  if (selected_->thread == this_thread_number() && (selected_->is_taken || taken_.empty())) [[likely]]
    return selected_;
  Channel* channel = own_channel();
  if (channel == nullptr) {
    channel = std::ranges::find(channels_, false, &Channel::is_taken);
    if (channel == channels_.end())
      return nullptr;
    channel->thread = this_thread_number();
  }
  return selected_ = channel;
}

void LateFaults::take_selected() {
  taken_.push_back(selected_);
  selected_->is_taken = true;
}

void LateFaults::reset_all_channels() {
  for (Channel& channel : channels_)
    channel.needs_reset = true;
}

void LateFaults::note_writes(std::span<const HostRange> ranges) {
  if (Channel* channel = own_channel())
    for (const HostRange range : ranges)
      channel->at_risk.add(range);
  for (Fault& fault : unheard_)
    if (fault.thread == this_thread_number())
      for (const HostRange range : ranges)
        fault.spoiled.add(range);
}

void LateFaults::forget(HostRange range) {
  for (Channel* channel : taken_)
    channel->at_risk.remove(range);
  for (Fault& fault : unheard_)
    fault.spoiled.remove(range);
}

bool LateFaults::has_faulted() const {
  const Channel* channel = own_channel();
  return channel != nullptr && channel->holds_fault();
}

bool LateFaults::is_at_risk_from_others(HostRange range) const {
  return std::ranges::any_of(taken_, [&](const Channel* channel) {
    return channel->thread != this_thread_number() && channel->at_risk.overlaps(range);
  });
}

void LateFaults::gather(const std::function<std::string(const abi::FaultRecord&)>& describe) {
  for (; !taken_.empty(); taken_.pop_back()) {
    Channel& channel = *taken_.back();
    if (channel.holds_fault()) {
      unheard_.push_back({.thread = channel.thread, .message = describe(*channel.record), .spoiled = channel.at_risk});
      *channel.record = {};
      channel.needs_reset = true;
    }
    channel.at_risk = {};
    channel.is_taken = false;
  }
}

void LateFaults::inherit(HostRange range) {
  for (Fault& fault : unheard_)
    if (fault.thread != this_thread_number() && fault.spoiled.overlaps(range))
      passed_on_.try_emplace(std::exchange(fault.thread, this_thread_number()), fault.message);
}

std::optional<std::string> LateFaults::collect() {
  const std::uint64_t thread = this_thread_number();
  std::optional<std::string> message;
  if (const auto own = passed_on_.extract(thread))
    message = std::move(own.mapped());
  else if (const auto first = std::ranges::find(unheard_, thread, &Fault::thread); first != unheard_.end())
    message = std::move(first->message);
  std::erase_if(unheard_, [&](const Fault& fault) { return fault.thread == thread; });
  return message;
}

} // namespace ferry::runtime
