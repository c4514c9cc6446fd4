#include "devices/fault_watch.hpp"

#include "devices/stream_scope.hpp"

namespace ferry::runtime {

void FaultWatch::start(Allocation statuses, Records& records) {
  statuses_ = std::move(statuses);
  books_.attach(records.of_channels);
  reset_status();
  record_of_detours_ = &records.of_detours;
  if (queue_.foreign_streams() != nullptr)
    reset_detours();
}

void FaultWatch::reset_detours() {
  *record_of_detours_ = {};
  const abi::Status clean{.record = record_of_detours_};
  queue_.drain().upload(status_of_detours(), &clean, sizeof clean);
  queue_.wait();
}

void FaultWatch::collect_from_detours() {
  if (std::atomic_ref(record_of_detours_->kernel).load(std::memory_order_acquire) == 0) [[likely]]
    return;
  if (is_capturing()) // The wait would ruin the capture.
    return;
  // Some kernel may still be writing the record, or may need the status in order to stop.
  backend_.finish_foreign_work();
  const std::string message = describe_late_fault(*record_of_detours_);
  reset_detours();
  fail(message);
}

const void* FaultWatch::begin_launch(bool counts_blocks) {
  backend_.refuse_if_reset();
  if (queue_.is_on_detour()) [[unlikely]] {
    if (!counts_blocks)
      return status_of_detours();
    const abi::Status clean{.record = record_of_detours_};
    own_status_ = allocator_.allocate(sizeof clean);
    if (own_status_.data() == nullptr)
      fail_for_memory("the ", backend_.model(), " is out of memory");
    queue_.store(own_status_.data(), &clean, sizeof clean);
    return own_status_.data();
  }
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
  collect_from_detours();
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
