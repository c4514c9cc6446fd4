#include "devices/stream_scope.hpp"

namespace ferry::runtime {
namespace {

thread_local abi::Scope* innermost_scope = nullptr;

} // namespace

const abi::Scope* current_scope() { return innermost_scope; }

const abi::Scope* scope_for(const Device& device) {
  const abi::Scope* scope = innermost_scope;
  while (scope != nullptr && &scope->device != &device)
    scope = scope->outer;
  return scope != nullptr && scope->streams != nullptr ? scope : nullptr;
}

bool is_capturing() {
  for (const abi::Scope* scope = innermost_scope; scope != nullptr; scope = scope->outer)
    if (scope->streams != nullptr && scope->streams->is_captured(scope->stream))
      return true;
  return false;
}

abi::Scope* begin_scope(Device& device, void* stream, bool has_lent_memory) {
  const auto lock = device.acquire();
  ForeignStreams* const streams = device.queue().foreign_streams();
  auto scope = std::make_unique<abi::Scope>(device, stream, streams, innermost_scope);
  if (streams != nullptr && has_lent_memory && device.allocator().has_unfinished_work()) {
    device.queue().drain();
    streams->is_captured(stream) ? device.queue().wait() : streams->lead(stream);
  }
  return innermost_scope = scope.release();
}

void end_scope(abi::Scope* scope, bool has_lent_memory) {
  abi::Scope** link = &innermost_scope;
  while (*link != nullptr && *link != scope)
    link = &(*link)->outer;
  if (*link == nullptr)
    fail("a StreamScope must end in the thread that began it");
  const std::unique_ptr<abi::Scope> owner(std::exchange(*link, scope->outer));
  if (scope->streams == nullptr || !has_lent_memory)
    return;
  const auto lock = scope->device.acquire();
  if (!scope->streams->is_captured(scope->stream))
    scope->streams->follow(scope->stream);
}

InStreamOrder::InStreamOrder(Device& device, Needs needs, const std::function<std::string()>& explain)
    : device_(device), scope_(scope_for(device)) {
  if (scope_ == nullptr) [[likely]]
    return;
  exceptions_ = std::uncaught_exceptions();
  // A profile, and launches that block, need the backend's stream.
  takes_detour_ =
      needs == Needs::lent_memory && device.backend().traits().queues_launches && Profile::active() == nullptr;
  if (takes_detour_)
    return;
  takes_detour_ = waits_for_backend_ = scope_->streams->is_captured(scope_->stream);
  if (takes_detour_ && needs == Needs::host)
    fail(explain(), ", which cannot be captured into a graph");
  if (!takes_detour_) {
    device.queue().drain();
    scope_->streams->follow(scope_->stream);
  }
}

void InStreamOrder::divert() {
  if (waits_for_backend_ && device_.allocator().has_unfinished_work())
    device_.queue().wait();
  if (takes_detour_)
    device_.take_detour({scope_->streams, scope_->stream});
}

InStreamOrder::~InStreamOrder() noexcept(false) {
  if (scope_ == nullptr) [[likely]]
    return;
  if (takes_detour_) {
    device_.take_detour({});
    return;
  }
  const std::optional<Failure> failure = try_to([&] {
    device_.queue().drain();
    scope_->streams->lead(scope_->stream);
  });
  if (failure && std::uncaught_exceptions() == exceptions_)
    throw Failure(*failure);
}

} // namespace ferry::runtime
