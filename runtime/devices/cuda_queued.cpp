// An NVIDIA GPU whose copies and launches go on a stream. libomptarget has no part in it, since its launches block.

#include "chains/ptx_calculator.hpp"
#include "core/settings.hpp"
#include "devices/cuda_chains.hpp"
#include "devices/cuda_copier.hpp"
#include "devices/cuda_gpu.hpp"
#include "devices/cuda_graphs.hpp"
#include "devices/cuda_streams.hpp"
#include "devices/ptx_overlap.hpp"

namespace ferry::runtime {
namespace {

class QueuedCudaGpu final : public CudaGpu {
public:
  QueuedCudaGpu(const CudaDriver& driver, int ordinal) : CudaGpu(driver, ordinal, /*queues_launches=*/true) {}

  void start() override {
    CudaGpu::start();
    if (stream_ != nullptr)
      return;
    const ContextGuard guard = inside();
    CudaDriver::Handle stream = nullptr;
    driver_.check(driver_.create_stream(&stream, CudaDriver::non_blocking), "create a stream");
    stream_ = stream;
    copier_ = std::make_unique<CudaCopier>(driver_, context_, stream_);
    graphs_ = std::make_unique<CudaGraphs>(driver_, stream_);
    chains_ = std::make_unique<CudaChains>(driver_, context_, can_overlap());
  }

  void* allocate(std::size_t bytes) override {
    const ContextGuard guard = inside();
    void* memory = nullptr;
    return driver_.has_room(driver_.allocate(&memory, bytes)) ? memory : nullptr;
  }

  void* allocate_shared(std::size_t bytes) override {
    const ContextGuard guard = inside();
    void* memory = nullptr;
    return driver_.has_room(driver_.allocate_pinned(&memory, bytes, 0)) ? memory : nullptr;
  }

  void free(void* memory) override {
    if (was_reset())
      return;
    const ContextGuard guard = inside();
    driver_.free(memory);
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard = inside();
    copier_->upload(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }

  void upload_ahead(void* to, const void* from, std::size_t bytes) override {
    constexpr std::size_t worth_an_event = std::size_t{256} << 10;
    if (!has_queued_kernels_ || bytes < worth_an_event || !immortal<Settings>().overlaps)
      return upload(to, from, bytes);
    const ContextGuard guard = inside();
    copier_->upload_ahead(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard = inside();
    copier_->download(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
    has_queued_kernels_ = false;
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard = inside();
    driver_.check(driver_.copy(to, from, bytes, stream_), "copy within the device");
  }

  void zero(void* memory, std::size_t bytes) override {
    const ContextGuard guard = inside();
    driver_.check(driver_.fill(memory, 0, bytes, stream_), "clear memory");
  }

  LoadedKernel load(const Program& program, std::size_t symbol, const abi::Plan& plan) override {
    LoadedKernel kernel = CudaGpu::load(program, symbol, plan);
    const std::string& architecture = module_for(program).image->arch;
    const auto text = std::ranges::find_if(
        program.images, [&](const Image& image) { return image.is_ptx && image.arch == architecture; });
    kernel.can_be_linked = plan.may_be_linked && traits().replays && text != program.images.end() &&
                           chains_->admit(program, symbol, text->bytes);
    return kernel;
  }

  std::optional<LoadedKernel> load_calculator() override {
    const ContextGuard guard = inside();
    LoadedKernel kernel{.overlaps = can_overlap()};
    CudaDriver::Handle module = nullptr;
    const std::string ptx = kernel.overlaps ? with_overlap(write_calculator()) : write_calculator();
    if (driver_.load_module(&module, ptx.c_str()) != 0 ||
        driver_.function(&kernel.function, module, calculator_entry) != 0)
      return std::nullopt;
    return kernel;
  }

  void launch(const KernelLaunch& request) override {
    const ContextGuard guard = inside();
    launch_on_stream(driver_, stream_, request, request.kernel.overlaps);
    has_queued_kernels_ = true;
  }

  bool replay(Batch& batch) override {
    const ContextGuard guard = inside();
    has_queued_kernels_ = true;
    return graphs_->replay(batch);
  }

  const LoadedKernel* join(Chain& chain) override {
    refuse_if_reset();
    return chains_->kernel_for(chain);
  }

  void wait() override {
    const ContextGuard guard = inside();
    // The driver may shut down part of the way through `exit`. All its work was finished just before.
    if (const CudaDriver::Result result = driver_.synchronize(stream_); result != CudaDriver::shut_down)
      driver_.check(result, "finish its work");
    has_queued_kernels_ = false;
  }

  [[nodiscard]] void* stream() const override { return stream_; }

  void mark() override {
    const ContextGuard guard = inside();
    if (events_used_ == events_.size())
      driver_.check(driver_.create_event(&events_.emplace_back(), 0), "create an event");
    driver_.check(driver_.record_event(events_[events_used_++], stream_), "time a kernel");
  }

  /// One more mark, on the idle stream, relates the device's clock to the host's.
  std::vector<Clock::time_point> take_marks() override {
    mark();
    wait();
    const Clock::time_point now = Clock::now();
    std::vector<Clock::time_point> times(std::exchange(events_used_, 0) - 1);
    for (std::size_t k = 0; k < times.size(); ++k) {
      float age = 0;
      driver_.check(driver_.milliseconds_between(&age, events_[k], events_[times.size()]), "time a kernel");
      times[k] = now - std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double, std::milli>(age));
    }
    return times;
  }

private:
  CudaDriver::Handle stream_ = nullptr;
  bool has_queued_kernels_ = false;
  std::unique_ptr<CudaCopier> copier_;
  std::unique_ptr<CudaGraphs> graphs_;
  std::unique_ptr<CudaChains> chains_;
  std::vector<CudaDriver::Handle> events_;
  std::size_t events_used_ = 0;
};

} // namespace

std::unique_ptr<Backend> make_queued_cuda_gpu(const CudaDriver& driver, int ordinal) {
  return std::make_unique<QueuedCudaGpu>(driver, ordinal);
}

} // namespace ferry::runtime
