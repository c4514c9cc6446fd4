#include "devices/device.hpp"

#include "core/failure.hpp"
#include "core/settings.hpp"
#include "core/traffic.hpp"
#include "devices/messages.hpp"

#include <atomic>
#include <bit>
#include <cstdio>
#include <utility>

namespace ferry::runtime {

Device::Device(abi::DeviceId id, std::unique_ptr<Backend> backend)
    : id_(id), backend_(std::move(backend)), name_(spell(id)), allocator_(*backend_) {
  if (const std::string model = backend_->model(); !model.empty())
    name_ += " (" + model + ")";
}

std::string Device::obstacle_for(const Program& program) const {
  if (backend_->image_for(program) != nullptr)
    return {};
  return text(name_, " needs code for ", backend_->architecture(), ", but ", program.source, " was compiled for ",
              program.architectures(), ": add ", backend_->architecture(), " to -fplugin-arg-ferry-arch");
}

std::unique_lock<std::mutex> Device::acquire() {
  std::unique_lock lock(mutex_);
  if (!started_)
    start();
  return lock;
}

void Device::start() {
  backend_->start();
  void* record = backend_->allocate_shared(sizeof(abi::FaultRecord));
  status_memory_ = allocator_.allocate(sizeof(abi::Status));
  if (record == nullptr || status() == nullptr)
    fail(name_, " is out of memory");
  clean_status_.record = new (record) abi::FaultRecord{};
  reset_status();
  started_ = true;
}

void Device::reset_status() { backend_->upload(status_memory_.data(), &clean_status_, sizeof clean_status_); }

void Device::finish() {
  const std::scoped_lock lock(mutex_);
  if (!started_)
    return;
  wait();
  collect_fault();
}

BoundKernel& Device::bind(const Program& program, std::size_t site) {
  const abi::CallSite& call = program.manifest.sites[site];
  if (const auto known = kernels_.find(&call); known != kernels_.end())
    return known->second;
  if (const std::string obstacle = obstacle_for(program); !obstacle.empty())
    fail(location(call), ": ", obstacle);
  return kernels_[&call] = {.site = &call, .plan = &program.kernels(id_.family)[call.plan]};
}

const LoadedKernel& Device::load(const Program& program, BoundKernel& kernel, abi::Variant variant) {
  const auto position = static_cast<std::size_t>(variant);
  LoadedKernel& loaded = kernel.variants.at(position);
  if (loaded.program == nullptr)
    loaded = backend_->load(program, (kernel.variants.size() * kernel.site->plan) + position, *kernel.plan);
  return loaded;
}

void Device::launch(const KernelLaunch& request) { busy_ = backend_->launch(request); }

void Device::wait() {
  if (std::exchange(busy_, false))
    backend_->wait();
}

void Device::collect_fault() {
  abi::FaultRecord& shared = *clean_status_.record;
  if (std::atomic_ref(shared.kernel).load(std::memory_order_acquire) == 0) [[likely]]
    return;
  wait(); // The rest of the record may still be on its way.
  const abi::FaultRecord record = std::exchange(shared, {});
  reset_status();
  const auto& kernel = *std::bit_cast<const BoundKernel*>(record.kernel);
  fail(describe_fault(record, *kernel.plan, *kernel.site, "failed"));
}

void Device::reserve_output() {
  constexpr std::size_t capacity = std::size_t{1} << 20;
  if (output_memory_.data() != nullptr)
    return;
  output_memory_ = allocator_.allocate(capacity * sizeof(abi::OutputPiece));
  if (output_memory_.data() == nullptr)
    fail(name_, " has no memory left for a kernel's output");
  clean_status_.output = reinterpret_cast<abi::OutputPiece*>(output_memory_.data());
  clean_status_.output_capacity = capacity;
  reset_status();
}

void Device::print_output(const abi::Plan& plan) {
  abi::Status now{};
  backend_->download(&now, status(), sizeof now);
  if (now.output_used == 0)
    return;
  std::vector<abi::OutputPiece> pieces(std::min(now.output_used, now.output_capacity));
  backend_->download(pieces.data(), now.output, pieces.size() * sizeof(abi::OutputPiece));
  reset_status();

  const std::string output = format_output(pieces, plan.formats);
  std::fwrite(output.data(), 1, output.size(), stdout);
  if (now.output_used > now.output_capacity)
    std::fputs(text("ferry: kernel '", plan.name, "' printed ", now.output_used, " items, and all but ",
                    now.output_capacity, " were lost\n")
                   .c_str(),
               stderr);
}

} // namespace ferry::runtime
