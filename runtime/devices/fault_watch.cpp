#include "devices/fault_watch.hpp"

namespace ferry::runtime {

void FaultWatch::start(Allocation statuses, LateFaults::Records& records) {
  statuses_ = std::move(statuses);
  books_.attach(records);
  reset_status();
}

const void* FaultWatch::begin_launch() {
  backend_.refuse_if_reset();
  while (books_.begin_launch() == nullptr)
    queue_.wait();
  if (books_.selected().needs_reset)
    reset_status();
  return status();
}

void FaultWatch::depend_on(HostRange memory) {
  if (books_.is_at_risk_from_others(memory)) [[unlikely]]
    queue_.wait();
  books_.inherit(memory);
}

void FaultWatch::collect() {
  backend_.refuse_if_reset();
  if (books_.is_calm()) [[likely]]
    return;
  if (books_.has_faulted())
    queue_.wait(); // The rest of the record may still be on its way.
  if (const std::optional<std::string> message = books_.collect())
    fail(*message);
}

void FaultWatch::set_output(std::span<abi::OutputPiece> buffer) {
  output_ = buffer;
  books_.reset_all_channels();
  reset_status();
}

void FaultWatch::reset_status() {
  LateFaults::Channel& channel = books_.selected();
  const abi::Status clean{.record = channel.record, .output_capacity = output_.size(), .output = output_.data()};
  channel.needs_reset = true; // In case the copy fails.
  queue_.drain().upload(status(), &clean, sizeof clean);
  channel.needs_reset = false;
}

} // namespace ferry::runtime
