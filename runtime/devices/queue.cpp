#include "devices/queue.hpp"

#include "core/own_stack.hpp"
#include "devices/messages.hpp"

#include <bit>
#include <cassert>

namespace ferry::runtime {
namespace {

constinit std::atomic<int> started_devices = 0;

std::string describe_late_fault(const abi::FaultRecord& record) {
  const auto& kernel = *std::bit_cast<const BoundKernel*>(record.kernel);
  return describe_fault(record, *kernel.plan, *kernel.site, "failed");
}

} // namespace

void Queue::note_started_device() { ++started_devices; }

void Queue::wait() {
  if (backend_.was_reset()) // There is nothing to wait for. Whoever wants the results gets the error.
    return;
  const Clock::time_point start = timeline_.now();
  on_own_stack([&] { drain().wait(); });
  faults_.gather(describe_late_fault);
  allocator_.note_finish();
  if (timeline_.unrecorded() != 0)
    timeline_.record_wait(start);
}

void Queue::post(std::function<void(Backend&)> work) {
  flush_deferred();
  allocator_.note_work();
  worker_.post([this, work = std::move(work)] { work(backend_); });
}

void Queue::launch(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook) {
  launch_ahead(request, kernel);
  note_launch(kernel, outlook);
}

void Queue::launch_ahead(const KernelLaunch& request, const BoundKernel& kernel) {
  limit_unrecorded();
  flush_deferred();
  allocator_.note_work();
  issue(request, kernel);
}

void Queue::defer(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook) {
  assert(request.block.size_bytes() == kernel.plan->block_size && "`issue_deferred` finds a block by its plan's size");
  if (deferred_.empty()) {
    limit_unrecorded();
    deferred_blocks_.clear();
  }
  deferred_blocks_.insert(deferred_blocks_.end(), request.block.begin(), request.block.end());
  deferred_.push_back(
      {.kernel = &kernel, .code = &request.kernel, .domain = request.domain, .geometry = request.geometry});
  note_launch(kernel, outlook);
}

void Queue::replace_deferred(const KernelLaunch& request, const BoundKernel& fused) {
  assert(deferred_.size() > 1 && "a fused kernel stands for several launches");
  deferred_.clear();
  issue(request, fused);
  trace_fusion(*fused.plan, *fused.site);
}

/// A profile takes two of the backend's marks for each kernel, and only a wait frees them.
void Queue::limit_unrecorded() {
  if (constexpr std::size_t most = 4096; timeline_.unrecorded() >= most)
    wait();
}

void Queue::note_launch(const BoundKernel& kernel, Outlook outlook) {
  faults_.note_launch(outlook);
  allocator_.note_work();
  count_launch(device_, *kernel.plan, *kernel.site);
}

void Queue::issue_deferred() {
  std::span<std::uint64_t> blocks = deferred_blocks_;
  for (const auto& [kernel, code, domain, geometry] : std::exchange(deferred_, {})) {
    const std::size_t words = kernel->plan->block_size / sizeof(std::uint64_t);
    const KernelLaunch request{
        .kernel = *code, .domain = domain, .plan = *kernel->plan, .geometry = geometry, .block = blocks.first(words)};
    on_own_stack([&] { issue(request, *kernel); });
    blocks = blocks.subspan(words);
  }
}

void Queue::issue(const KernelLaunch& request, const BoundKernel& kernel) {
  timeline_.expect(kernel);
  // Handing a launch that blocks to another thread costs microseconds, and pays only if other devices have work too.
  if (request.is_awaited || backend_.traits().queues_launches || started_devices.load(std::memory_order_relaxed) < 2) {
    worker_.drain();
    run(request);
  } else {
    worker_.post([this, &code = request.kernel, &plan = request.plan, domain = request.domain,
                  geometry = request.geometry,
                  block = std::vector(request.block.begin(), request.block.end())]() mutable {
      run({.kernel = code, .domain = domain, .plan = plan, .geometry = geometry, .block = block});
    });
  }
}

void Queue::run(const KernelLaunch& request) {
  if (!timeline_.is_on())
    return backend_.launch(request);
  backend_.mark();
  backend_.launch(request);
  backend_.mark();
}

} // namespace ferry::runtime
