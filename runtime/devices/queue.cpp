#include "devices/queue.hpp"

#include <cassert>

namespace ferry::runtime {
namespace {

constinit std::atomic<int> started_devices = 0;

/// Launches that have gone in part must not go again.
template <class Launches> struct Emptying {
  Launches& launches;
  ~Emptying() { launches.clear(); }
};

} // namespace

Queue::Queue(Backend& backend, abi::DeviceId device, std::mutex& lock, Allocator& allocator, Timeline& timeline,
             LateFaults& faults)
    : backend_(backend), device_(device), allocator_(allocator), timeline_(timeline), faults_(faults),
      reminder_(lock, [this] {
        late_failure_ = try_to([&] {
          backend_.look_for_reset();
          issue_held();
        });
      }) {}

void Queue::note_started_device() { ++started_devices; }

void Queue::wait() {
  if (backend_.was_reset()) // There is nothing to wait for. Whoever wants the results gets the error.
    return;
  const Clock::time_point start = timeline_.now();
  finish_with([](Backend& backend) { backend.wait(); });
  faults_.gather(describe_late_fault);
  if (timeline_.unrecorded() != 0)
    timeline_.record_wait(start);
}

void Queue::post(std::function<void(Backend&)> work) {
  flush();
  allocator_.note_work();
  worker_.post([this, work = std::move(work)] { work(backend_); });
}

void Queue::launch(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook) {
  launch_ahead(request, kernel);
  detour_ ? count_launch(device_, *kernel.plan, *kernel.site) : note_launch(kernel, outlook);
}

void Queue::launch_ahead(const KernelLaunch& request, const BoundKernel& kernel) {
  if (detour_) [[unlikely]]
    return launch_aside(request);
  limit_unrecorded();
  flush_deferred();
  allocator_.note_work();
  issue(request, kernel);
}

void Queue::launch_calculator(const KernelLaunch& request) {
  if (!may_hold())
    return drain().launch(request);
  flush_deferred();
  end_chain();
  chain_.lead.add(request);
}

void Queue::defer(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook) {
  if (deferred_.is_empty()) {
    limit_unrecorded();
    deferred_kernels_.clear();
  }
  deferred_.add(request);
  deferred_kernels_.push_back(&kernel);
  note_launch(kernel, outlook);
}

void Queue::replace_deferred(const KernelLaunch& request, const BoundKernel& fused) {
  assert(deferred_.size() > 1 && "a fused kernel stands for several launches");
  const Emptying emptying{deferred_};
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
  const Emptying emptying{deferred_};
  for (std::size_t k = 0; k < deferred_.size(); ++k)
    on_own_stack([&] { issue(deferred_[k], *deferred_kernels_[k]); });
}

void Queue::send_batch() {
  const Emptying emptying{held_};
  if (held_.size() < 2 || !backend_.replay(held_))
    for (std::size_t k = 0; k < held_.size(); ++k)
      backend_.launch(held_[k]);
  pacing_.note_batch(Clock::now());
}

void Queue::add_to_batch(const KernelLaunch& request) {
  if (pacing_.ends_before(held_, request))
    send_batch();
  held_.add(request);
  if (Pacing::is_large(request))
    send_batch();
}

void Queue::end_chain() {
  const Emptying emptying{chain_};
  Batch& links = chain_.launches;
  Batch& lead = chain_.lead;
  if (const LoadedKernel* joined = links.size() + lead.size() > 1 ? backend_.join(chain_) : nullptr) {
    if (!lead.is_empty())
      links.add(lead[0]);
    return add_to_batch({*joined, links[0].domain, links[0].plan, chain_.geometry(), links.blocks()});
  }
  if (!lead.is_empty())
    add_to_batch(lead[0]);
  for (std::size_t k = 0; k < links.size(); ++k)
    add_to_batch(links[k]);
}

void Queue::issue_held() {
  if (std::optional<Failure> failure = std::exchange(late_failure_, std::nullopt))
    throw std::move(*failure);
  reminder_.clear();
  on_own_stack([&] {
    end_chain();
    if (!held_.is_empty())
      send_batch();
  });
}

void Queue::hold_or_issue(const KernelLaunch& request) {
  worker_.drain();
  const bool holds = pacing_.expects_another(request, Clock::now()) && request.may_be_held && !request.is_awaited;
  const bool is_link = Chain::suits(request);
  if (!is_link || !chain_.add(request)) {
    end_chain();
    if (!is_link || !chain_.add(request))
      add_to_batch(request);
  }
  if (holds && holds_launches())
    reminder_.set();
  else
    issue_held();
}

void Queue::issue(const KernelLaunch& request, const BoundKernel& kernel) {
  timeline_.expect(kernel);
  if (may_hold())
    return hold_or_issue(request);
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
