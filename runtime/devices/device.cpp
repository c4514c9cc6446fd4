#include "devices/device.hpp"

#include "core/blocked_signals.hpp"
#include "core/failure.hpp"
#include "core/process.hpp"
#include "core/settings.hpp"
#include "devices/stream_scope.hpp"

namespace ferry::runtime {
namespace {

/// Such as "cuda:0 (NVIDIA H100)".
std::string full_name(abi::DeviceId id, const std::string& model) {
  return model.empty() ? spell(id) : text(spell(id), " (", model, ")");
}

} // namespace

Device::Device(abi::DeviceId id, std::unique_ptr<Backend> backend)
    : id_(id), backend_(std::move(backend)), name_(full_name(id, backend_->model())),
      kernels_(*backend_, id.family, name_), allocator_(
                                                 *backend_, [this] { queue_.wait(); },
                                                 [this](HostRange block) {
                                                   late_faults_.forget(block);
                                                   queue_.note_freed(block);
                                                 }),
      timeline_(*backend_, id, name_), queue_(*backend_, id, mutex_, allocator_, timeline_, late_faults_),
      faults_(*backend_, allocator_, queue_, late_faults_), copies_(id, timeline_, queue_, faults_),
      scalars_(*backend_, queue_, copies_), output_(name_, allocator_, queue_, faults_) {}

std::string Device::try_to_start(std::span<const Program* const> programs) try {
  const std::scoped_lock lock(mutex_);
  const BlockedSignals blocked;
  const WithoutCaptureRules relaxed(*backend_);
  if (started_)
    backend_->look_for_reset();
  for (const Program* program : programs)
    backend_->load_image(*program);
  if (!started_)
    start();
  return {};
} catch (const Failure& failure) {
  return text(name_, ": ", failure.reason());
}

std::unique_lock<std::mutex> Device::acquire() {
  std::unique_lock lock(mutex_);
  if (started_)
    backend_->look_for_reset();
  else
    start();
  return lock;
}

/// A start that fails is tried again at the device's next use.
void Device::start() {
  const BlockedSignals blocked;
  const WithoutCaptureRules relaxed(*backend_);
  timeline_.start();
  backend_->start();
  // The fault records and the scalars share the mailbox's allocation, since the host reads them directly too.
  constexpr std::size_t scalar_bytes = Scalars::slot_count * Scalars::slot_size;
  constexpr std::size_t scalars_at = mailbox_size + sizeof(FaultWatch::Records);
  if (mailbox_ == nullptr)
    mailbox_ = static_cast<std::byte*>(backend_->allocate_shared(scalars_at + scalar_bytes));
  Allocation statuses = allocator_.allocate(FaultWatch::status_bytes);
  Allocation scalars = allocator_.allocate(scalar_bytes);
  if (mailbox_ == nullptr || statuses.data() == nullptr || scalars.data() == nullptr)
    fail(name_, " is out of memory");
  scalars_.start(std::move(scalars), mailbox_ + scalars_at);
  faults_.start(std::move(statuses), *new (mailbox_ + mailbox_size) FaultWatch::Records{});
  started_ = true;
  Queue::note_started_device();
  run_before_exit([this] {
    finish();
    const std::scoped_lock lock(mutex_);
    backend_->retire();
  });
}

void Device::take_detour(Detour detour) {
  faults_.end_detour();
  allocator_.take_detour(detour);
  queue_.take_detour(detour);
}

void Device::finish() {
  const std::scoped_lock lock(mutex_);
  if (!started_)
    return;
  backend_->look_for_reset();
  queue_.wait();
  if (const abi::Scope* scope = scope_for(*this)) {
    if (scope->streams->is_captured(scope->stream))
      fail("a wait cannot be captured into a graph");
    scope->streams->wait(scope->stream);
  }
  if (!backend_->was_reset())
    faults_.collect_from_detours();
  if (const std::optional<std::string> message = is_exiting() ? late_faults_.unheard() : late_faults_.collect())
    fail(*message);
}

} // namespace ferry::runtime
