#include "devices/device.hpp"

#include "core/blocked_signals.hpp"
#include "core/failure.hpp"
#include "core/own_stack.hpp"
#include "core/process.hpp"
#include "core/settings.hpp"
#include "core/traffic.hpp"
#include "devices/messages.hpp"

#include <atomic>
#include <bit>
#include <cstdio>
#include <set>
#include <utility>

namespace ferry::runtime {
namespace {

constinit std::atomic<int> started_devices = 0;
constexpr std::size_t output_capacity = std::size_t{1} << 20;

/// The code that follows the body is the only code that touches a reduction's argument, and the summary calls that a
/// claim. So it does a region's part, but that lies in a container.
std::vector<bool> find_results(const abi::Plan& plan) {
  std::vector<bool> is_result(plan.leaves.size());
  for (const abi::Access& access : plan.summary.accesses)
    if (access.kind == abi::AccessKind::claim && plan.partial_bytes != 0)
      is_result[access.leaf] = plan.leaves[access.leaf].extent == abi::none && plan.leaves[access.leaf].written;
  for (const abi::Access& access : plan.summary.accesses)
    if (access.kind != abi::AccessKind::claim)
      is_result[access.leaf] = false;
  return is_result;
}

std::vector<std::uint32_t> find_index_leaves(const abi::Plan& plan) {
  std::set<std::uint32_t> leaves;
  for (const abi::Node& node : plan.summary.nodes)
    if (node.op == abi::Op::opaque && node.number != 0)
      leaves.insert(static_cast<std::uint32_t>(node.number - 1));
  return {leaves.begin(), leaves.end()};
}

} // namespace

Device::Device(abi::DeviceId id, std::unique_ptr<Backend> backend)
    : id_(id), backend_(std::move(backend)), name_(spell(id)),
      allocator_(*backend_, [this] { wait(); }, [this](HostRange block) { faults_.forget(block); }) {
  if (const std::string model = backend_->model(); !model.empty())
    name_ += " (" + model + ")";
}

std::string Device::obstacle_for(const Program& program) const {
  if (backend_->image_for(program) != nullptr)
    return {};
  return text(name_, " needs code for ", backend_->architecture(), ", but ", program.source, " was compiled for ",
              program.architectures(), ": add ", backend_->architecture(), " to -fplugin-arg-ferry-arch");
}

std::string Device::obstacle_on_trial(std::span<const Program* const> programs) try {
  const std::scoped_lock lock(mutex_);
  const BlockedSignals blocked;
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

void Device::start() {
  const BlockedSignals blocked;
  profile_ = Profile::active();
  backend_->start();
  if (mailbox_ == nullptr)
    mailbox_ = static_cast<std::byte*>(backend_->allocate_shared(mailbox_size + sizeof(LateFaults::Records)));
  status_memory_ = allocator_.allocate(LateFaults::channel_count * sizeof(abi::Status));
  if (mailbox_ == nullptr || status_memory_.data() == nullptr)
    fail(name_, " is out of memory");
  faults_.attach(*new (mailbox_ + mailbox_size) LateFaults::Records{});
  reset_status();
  started_ = true;
  ++started_devices;
  run_before_exit([this] {
    finish();
    const std::scoped_lock lock(mutex_);
    backend_->retire();
  });
}

std::byte* Device::status() const { return status_memory_.data() + (faults_.claimed().number * sizeof(abi::Status)); }

void Device::reset_status() {
  LateFaults::Channel& channel = faults_.claimed();
  const abi::Status clean{.record = channel.record,
                          .output_capacity = output_memory_.data() != nullptr ? output_capacity : 0,
                          .output = reinterpret_cast<abi::OutputPiece*>(output_memory_.data())};
  channel.needs_reset = true; // In case the copy fails.
  backend().upload(status(), &clean, sizeof clean);
  channel.needs_reset = false;
}

const void* Device::begin_launch() {
  backend_->refuse_if_reset();
  while (faults_.claim() == nullptr)
    wait();
  if (faults_.claimed().needs_reset)
    reset_status();
  launch_writes_.clear();
  return status();
}

void Device::finish() {
  const std::scoped_lock lock(mutex_);
  if (!started_)
    return;
  backend_->look_for_reset();
  wait();
  if (const std::optional<std::string> message = is_exiting() ? faults_.unheard() : faults_.collect())
    fail(*message);
}

BoundKernel& Device::bind(const Program& program, std::size_t site) {
  const abi::CallSite& call = program.manifest.sites[site];
  std::atomic<BoundKernel*>& recent =
      recent_kernels_[reinterpret_cast<std::uintptr_t>(&call) / sizeof call % recent_kernels_.size()];
  if (BoundKernel* kernel = recent.load(std::memory_order_acquire); kernel != nullptr && kernel->site == &call)
    return *kernel;
  const std::scoped_lock lock(mutex_);
  if (const auto known = kernels_.find(&call); known != kernels_.end()) {
    recent.store(&known->second, std::memory_order_release);
    return known->second;
  }
  if (const std::string obstacle = obstacle_for(program); !obstacle.empty())
    fail(location(call), ": ", obstacle);
  const abi::Plan& plan = program.target(id_.family).kernels[call.plan];
  BoundKernel& kernel = kernels_[&call] = {
      .site = &call, .plan = &plan, .is_result = find_results(plan), .index_leaves = find_index_leaves(plan)};
  find_fusion(program, site, kernel);
  return kernel;
}

void Device::find_fusion(const Program& program, std::size_t site, BoundKernel& kernel) {
  const abi::Target& target = program.target(id_.family);
  for (const abi::Fusion& record : target.fusions) {
    const auto mine = std::ranges::find(record.sites, site);
    if (mine == record.sites.end())
      continue;
    const BoundFusion fresh{.record = &record,
                            .symbol =
                                (kernel.variants.size() * target.kernels.size()) + (&record - target.fusions.data()),
                            .whole = {.site = &program.manifest.sites[record.sites.front()], .plan = &record.plan}};
    kernel.fusion = &fusions_.try_emplace(&record, fresh).first->second;
    kernel.part = mine - record.sites.begin();
    for (const std::uint32_t earlier : std::span(record.sites).first(kernel.part))
      kernel.first_fused_leaf += target.kernels[program.manifest.sites[earlier].plan].leaves.size();
  }
}

const LoadedKernel& Device::load(LoadedKernel& loaded, const Program& program, std::size_t symbol,
                                 const abi::Plan& plan) {
  if (loaded.program == nullptr) [[unlikely]] {
    const BlockedSignals blocked;
    loaded = backend_->load(program, symbol, plan);
  }
  return loaded;
}

const LoadedKernel& Device::load(const Program& program, BoundFusion& fusion) {
  return load(fusion.whole.variants.front(), program, fusion.symbol, fusion.record->plan);
}

const LoadedKernel& Device::load(const Program& program, BoundKernel& kernel, abi::Variant variant) {
  const auto position = static_cast<std::size_t>(variant);
  return load(kernel.variants.at(position), program, (kernel.variants.size() * kernel.site->plan) + position,
              *kernel.plan);
}

void Device::run(const KernelLaunch& request) {
  if (profile_ == nullptr)
    return backend_->launch(request);
  backend_->mark();
  backend_->launch(request);
  backend_->mark();
}

void Device::note_launch(const BoundKernel& kernel, Outlook outlook) {
  if (outlook.may_fault || outlook.is_awaited)
    faults_.take_claimed();
  if (!outlook.is_awaited && faults_.claimed().is_taken)
    faults_.note_writes(launch_writes_);
  allocator_.note_work();
  count_launch(id_, *kernel.plan, *kernel.site);
}

void Device::launch(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook) {
  limit_timed();
  release_held();
  issue(request, kernel, outlook.is_awaited);
  note_launch(kernel, outlook);
}

void Device::hold(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook) {
  if (held_.empty()) {
    limit_timed();
    held_blocks_.clear();
  }
  held_blocks_.insert(held_blocks_.end(), request.block.begin(), request.block.end());
  held_.push_back({.kernel = &kernel, .code = &request.kernel, .domain = request.domain, .geometry = request.geometry});
  note_launch(kernel, outlook);
}

void Device::replace_held(const KernelLaunch& request, const BoundKernel& fused, bool is_awaited) {
  held_.clear();
  issue(request, fused, is_awaited);
  trace_fusion(*fused.plan, *fused.site);
}

void Device::issue_held() {
  std::span<std::uint64_t> blocks = held_blocks_;
  for (const auto& [kernel, code, domain, geometry] : std::exchange(held_, {})) {
    const std::size_t words = kernel->plan->block_size / sizeof(std::uint64_t);
    const KernelLaunch request{
        .kernel = *code, .domain = domain, .plan = *kernel->plan, .geometry = geometry, .block = blocks.first(words)};
    on_own_stack([&] { issue(request, *kernel, false); });
    blocks = blocks.subspan(words);
  }
}

void Device::limit_timed() {
  if (constexpr std::size_t most_timed = 4096; timed_.size() >= most_timed)
    wait();
}

void Device::issue(const KernelLaunch& request, const BoundKernel& kernel, bool is_awaited) {
  if (profile_ != nullptr)
    timed_.push_back(&kernel);
  // Handing a launch that blocks to another thread costs microseconds, and pays only if other devices have work too.
  if (is_awaited || backend_->stream() != nullptr || started_devices.load(std::memory_order_relaxed) < 2) {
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

void Device::wait() {
  if (backend_->was_reset()) // Whoever wants its results gets the error.
    return;
  const Clock::time_point start = profile_ != nullptr ? Clock::now() : Clock::time_point();
  on_own_stack([&] { backend().wait(); });
  faults_.gather([](const abi::FaultRecord& record) {
    const auto& kernel = *std::bit_cast<const BoundKernel*>(record.kernel);
    return describe_fault(record, *kernel.plan, *kernel.site, "failed");
  });
  allocator_.note_finish();
  if (timed_.empty())
    return;
  profile_->record({.kind = Profile::Kind::wait, .device = id_, .name = name_, .start = start, .end = Clock::now()});
  const std::vector<const BoundKernel*> kernels = std::exchange(timed_, {});
  std::vector<Clock::time_point> marks;
  on_own_stack([&] { marks = backend_->take_marks(); });
  for (std::size_t k = 0; marks.size() == 2 * kernels.size() && k < kernels.size(); ++k) // Else a launch failed.
    profile_->record({.kind = Profile::Kind::kernel,
                      .device = id_,
                      .name = kernels[k]->plan->name,
                      .place = location(*kernels[k]->site),
                      .start = marks[2 * k],
                      .end = marks[(2 * k) + 1]});
}

void Device::record_copy(Profile::Kind kind, std::size_t bytes, Label label, Clock::time_point start) const {
  if (profile_ != nullptr)
    profile_->record({.kind = kind,
                      .device = id_,
                      .name = label.spell(),
                      .place = location(*label.site),
                      .start = start,
                      .end = Clock::now(),
                      .bytes = bytes});
}

void Device::upload(std::byte* to, HostRange from, Label label, bool is_idle) {
  Backend& drained = backend();
  const Clock::time_point start = Clock::now();
  if (is_idle)
    drained.upload_ahead(to, from.data(), from.size());
  else
    drained.upload(to, from.data(), from.size());
  count_copy(id_, Direction::to_device, from.size(), label);
  record_copy(Profile::Kind::to_device, from.size(), label, start);
}

void Device::download(HostRange to, const std::byte* from, Label label) {
  depend_on(HostRange::at(from, to.size()));
  if (!timed_.empty())
    wait(); // So that the timeline shows the two apart.
  const Clock::time_point start = Clock::now();
  on_own_stack([&] { backend().download(to.data(), from, to.size()); });
  allocator_.note_finish();
  count_copy(id_, Direction::to_host, to.size(), label);
  record_copy(Profile::Kind::to_host, to.size(), label, start);
}

void Device::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  depend_on(HostRange::at(from, bytes));
  backend().copy(to, from, bytes);
  faults_.note_writes({{HostRange::at(to, bytes)}});
}

void Device::start_upload(std::byte* to, HostRange from, Label label, std::atomic<bool>& done) {
  release_held(); // They may still need what the memory had before.
  allocator_.note_work();
  worker_.post([this, to, from, label, &done] {
    const Clock::time_point start = Clock::now();
    try {
      backend_->upload(to, from.data(), from.size());
    } catch (const Failure&) {
      return; // Whoever needs the data tries again, and has a caller to tell.
    }
    record_copy(Profile::Kind::to_device, from.size(), label, start);
    done = true;
  });
  count_copy(id_, Direction::to_device, from.size(), label);
}

void Device::collect_fault() {
  backend_->refuse_if_reset();
  if (faults_.is_calm()) [[likely]]
    return;
  if (faults_.has_faulted())
    wait(); // The rest of the record may still be on its way.
  if (const std::optional<std::string> message = faults_.collect())
    fail(*message);
}

void Device::depend_on(HostRange memory) {
  if (faults_.is_at_risk_from_others(memory)) [[unlikely]]
    wait();
  faults_.inherit(memory);
}

void Device::reserve_output() {
  if (output_memory_.data() != nullptr)
    return;
  output_memory_ = allocator_.allocate(output_capacity * sizeof(abi::OutputPiece));
  if (output_memory_.data() == nullptr)
    fail_for_memory(name_, " has no memory left for a kernel's output");
  faults_.reset_all_channels();
  reset_status();
}

void Device::print_output(const abi::Plan& plan) {
  abi::Status now{};
  backend().download(&now, status(), sizeof now);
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
