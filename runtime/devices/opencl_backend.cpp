#include "devices/opencl_backend.hpp"

#include "core/settings.hpp"
#include "devices/staging.hpp"

#include <ferry/abi/kernel.hpp>

#include <pthread.h>

#include <map>
#include <mutex>

namespace ferry::runtime {
namespace {

/// Whether a SPIR-V module asks for that capability. Those instructions come first, after a header of five words.
bool has_capability(std::string_view spirv, std::uint32_t capability) {
  constexpr std::uint32_t declares_capability = (2 << 16) | 17;
  std::array<std::uint32_t, 2> words{};
  for (std::size_t at = 5 * sizeof words[0]; at + sizeof words <= spirv.size(); at += sizeof words) {
    std::memcpy(words.data(), &spirv[at], sizeof words);
    if (words[0] != declares_capability || words[1] == capability)
      return words[0] == declares_capability;
  }
  return false;
}

/// Half the stack that a new thread gets, which `ulimit -s` sets, and at most 4 MiB.
std::uint32_t room_on_stack() {
  std::size_t bytes = 0;
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &bytes);
  pthread_attr_destroy(&defaults);
  return std::min<std::size_t>(bytes / 2, 4 << 20);
}

class OpenClBackend final : public Backend {
public:
  explicit OpenClBackend(const OpenClDevice& device)
      : Backend({.must_be_named = !device.is_gpu(),
                 .queues_launches = !immortal<Settings>().blocking,
                 .shuts_down_early = true,
                 .max_block_bytes = abi::max_direct_opencl_block,
                 .largest_allocation = device.fact<OpenCl::Bits>(OpenCl::largest_allocation)}),
        device_(device), model_(device.text(OpenCl::device_name)),
        processors_(device.fact<OpenCl::Count>(OpenCl::compute_units)),
        local_bytes_(std::min<OpenCl::Bits>(device.fact<OpenCl::Bits>(OpenCl::local_memory), UINT32_MAX)) {}

  [[nodiscard]] std::string model() const override { return model_; }
  [[nodiscard]] std::string architecture() const override { return "spirv"; }

  [[nodiscard]] const Image* image_for(const Program& program) const override {
    const auto found = std::ranges::find(program.images, abi::Family::opencl, &Image::family);
    return found != program.images.end() ? &*found : nullptr;
  }

  void start() override {
    const InsideDriver inside;
    OpenCl::Status status = 0;
    if (context_ == nullptr)
      context_ = api_.create_context(nullptr, 1, &device_.handle, nullptr, nullptr, &status);
    check(status, "start");
    const std::array<OpenCl::Bits, 3> properties = {OpenCl::queue_properties, OpenCl::is_profiled, 0};
    if (queue_ == nullptr)
      queue_ = api_.create_queue(context_, device_.handle, properties.data(), &status);
    check(status, "create a queue");
    staging_.start();
  }

  /// Intel's GPUs count each of their vector engines as a compute unit, and eight of those share local memory.
  [[nodiscard]] std::uint32_t processors() const override {
    return std::max<std::uint32_t>(traits().must_be_named ? processors_ : processors_ / 8, 1);
  }

  void* allocate(std::size_t bytes) override {
    if (bytes > traits().largest_allocation)
      return nullptr;
    return memory_.allocate(context_, device_.handle, nullptr, bytes, 0, nullptr);
  }

  void* allocate_shared(std::size_t bytes) override {
    return memory_.allocate_on_host(context_, nullptr, bytes, 0, nullptr);
  }

  void free(void* memory) override { memory_.free(context_, memory); }

  void upload(void* to, const void* from, std::size_t bytes) override {
    staging_.upload(to, from, bytes,
                    [this](void* place, const void* piece, std::size_t size) { copy(place, piece, size); });
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    if (bytes != 0)
      check(memory_.copy(queue_, /*blocks=*/1, to, from, bytes, 0, nullptr, nullptr), "copy to the host");
    wait();
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes != 0)
      submit(memory_.copy(queue_, /*blocks=*/0, to, from, bytes, 0, nullptr, nullptr), "copy to its memory");
  }

  void zero(void* memory, std::size_t bytes) override {
    static constexpr std::byte pattern{};
    if (bytes != 0)
      submit(memory_.fill(queue_, memory, &pattern, sizeof pattern, bytes, 0, nullptr, nullptr), "clear memory");
  }

  LoadedKernel load(const Program& program, std::size_t symbol, const abi::Plan& plan) override {
    const auto image = std::ranges::find(program.images, program.symbols[symbol], &Image::entry);
    if (image == program.images.end())
      fail(program.source, " lacks the SPIR-V of kernel '", plan.name, "'");
    require_capabilities(*image, plan);
    LoadedKernel kernel{.program = &program,
                        .symbol = symbol,
                        .shared_bytes = image->shared_bytes,
                        .stack_limit = abi::opencl_recursion_bytes};
    if (kernel.shared_bytes > local_bytes_)
      return kernel;
    kernel.function = kernel_of(*image, plan);
    OpenCl::Size most = 0;
    check(api_.kernel_info(kernel.function, device_.handle, OpenCl::most_threads, sizeof most, &most, nullptr),
          "tell the size of a kernel's work-groups");
    const auto along = device_.fact<std::array<OpenCl::Size, 3>>(OpenCl::most_threads_along, {most, most, most});
    constexpr OpenCl::Size deepest_block = 64;
    kernel.max_threads = std::min<OpenCl::Size>(
        {most, along[0], along[1], along[2] < deepest_block ? along[2] : most, max_block_threads});
    // A CPU may keep the local variables of a whole block on one thread's stack, and PoCL does not look at their size.
    if (traits().must_be_named)
      kernel.max_threads = std::min(kernel.max_threads, std::max(room_on_stack() / (image->private_bytes + 1), 1U));
    return kernel;
  }

  std::uint32_t allow_shared_memory(const LoadedKernel& /*kernel*/) override { return local_bytes_; }

  void launch(const KernelLaunch& request) override {
    std::array<OpenCl::Size, abi::max_rank> block{};
    std::array<OpenCl::Size, abi::max_rank> all{};
    for (std::size_t axis = 0; axis < abi::max_rank; ++axis) {
      block[axis] = request.geometry.block[axis];
      all[axis] = block[axis] * request.geometry.grid[axis];
    }
    OpenCl::Handle kernel = request.kernel.function;
    check(api_.set_argument(kernel, 0, request.block.size_bytes(), request.block.data()), "take a kernel's arguments");
    submit(api_.launch(queue_, kernel, abi::max_rank, nullptr, all.data(), block.data(), 0, nullptr, nullptr),
           "launch a kernel");
  }

  void wait() override {
    check(api_.finish(queue_), "finish its work");
    staging_.release();
  }

  [[nodiscard]] void* stream() const override { return queue_; }

  void adopt(const void* memory, std::size_t bytes) const override {
    if (device_.fact<OpenCl::Bits>(OpenCl::system_memory_abilities) != 0)
      return;
    for (const std::size_t offset : {std::size_t{0}, bytes - 1}) {
      OpenCl::Count type = OpenCl::unknown_memory;
      memory_.memory_info(context_, static_cast<const std::byte*>(memory) + offset, OpenCl::memory_type, sizeof type,
                          &type, nullptr);
      if (type == OpenCl::unknown_memory)
        fail("the ", bytes, " bytes at ", memory, " cannot be lent to the ", model_,
             ": they are not unified shared memory of the OpenCL context that Ferry's queue has");
    }
  }

  void mark() override { check(api_.mark(queue_, 0, nullptr, &events_.emplace_back()), "time a kernel"); }

  /// One more mark, on the idle queue, relates the device's clock to the host's.
  std::vector<Clock::time_point> take_marks() override {
    mark();
    wait();
    const Clock::time_point now = Clock::now();
    std::vector<std::chrono::nanoseconds> ends;
    for (OpenCl::Handle event : std::exchange(events_, {})) {
      check(api_.event_times(event, OpenCl::time_of_end, sizeof ends[0], &ends.emplace_back(), nullptr),
            "time a kernel");
      api_.release_event(event);
    }
    std::vector<Clock::time_point> times;
    for (const std::chrono::nanoseconds end : std::span(ends).first(ends.size() - 1))
      times.push_back(now - (ends.back() - end));
    return times;
  }

private:
  /// `attempt` completes "could not".
  void check(OpenCl::Status status, std::string_view attempt) const {
    constexpr OpenCl::Status first_shortage = -6;
    constexpr OpenCl::Status last_shortage = -4;
    if (status != 0) [[unlikely]]
      fail("the ", model_, " could not ", attempt, ": OpenCL's error ", status,
           status >= first_shortage && status <= last_shortage ? ", for a lack of memory or other resources" : "");
  }

  /// A driver may keep a command to itself until the queue is flushed.
  void submit(OpenCl::Status status, std::string_view attempt) {
    check(status, attempt);
    traits().queues_launches ? check(api_.flush(queue_), attempt) : wait();
  }

  void require_capabilities(const Image& image, const abi::Plan& plan) const {
    struct Option {
      std::uint32_t capability;
      const char *extension, *use;
    };
    constexpr const char* wide_atomics = "makes atomic updates of 64 bits";
    for (const auto& [capability, extension, use] :
         {Option{10, "cl_khr_fp64", "computes with 'double'"}, Option{12, "cl_khr_int64_base_atomics", wide_atomics},
          Option{12, "cl_khr_int64_extended_atomics", wide_atomics}})
      if (has_capability(image.bytes, capability) && !device_.has_extension(extension))
        fail("kernel '", plan.name, "' ", use, ", which the ", model_, " cannot do: it lacks ", extension);
  }

  /// Several calls in the source may launch one entry.
  OpenCl::Handle kernel_of(const Image& image, const abi::Plan& plan) {
    const std::scoped_lock lock(kernels_mutex_);
    OpenCl::Handle& kernel = kernels_[&image];
    if (kernel == nullptr)
      kernel = compile(image, plan);
    return kernel;
  }

  [[nodiscard]] OpenCl::Handle compile(const Image& image, const abi::Plan& plan) const {
    const InsideDriver inside;
    const std::string attempt = text("compile kernel '", plan.name, "' of ", image.source);
    OpenCl::Status status = 0;
    const std::unique_ptr<void, OpenCl::Status (*)(OpenCl::Handle)> code(
        api_.create_program(context_, image.bytes.data(), image.bytes.size(), &status), api_.release_program);
    check(status, attempt);
    // Intel's drivers heed this option also for devices that do not claim it. Another driver may refuse it then.
    const auto builds_with = [&](const char* options) {
      return api_.build(code.get(), 1, &device_.handle, options, nullptr, nullptr) == 0;
    };
    const bool claims_it = (device_.fact<OpenCl::Bits>(OpenCl::float_abilities) & OpenCl::rounds_quotients) != 0;
    if (!builds_with("-cl-fp32-correctly-rounded-divide-sqrt") && (claims_it || !builds_with("")))
      fail("the ", model_, " could not ", attempt, ": ",
           OpenCl::text_from(api_.build_info, code.get(), device_.handle, OpenCl::build_log));
    OpenCl::Handle kernel = api_.create_kernel(code.get(), image.entry.c_str(), &status);
    check(status, attempt);
    // The driver sees no pointer among the arguments, so it must keep all memory within the kernel's reach.
    constexpr OpenCl::Count yes = 1;
    for (const OpenCl::Count kind :
         {OpenCl::reaches_host_memory, OpenCl::reaches_device_memory, OpenCl::reaches_shared_memory})
      check(api_.configure_kernel(kernel, kind, sizeof yes, &yes), attempt);
    return kernel;
  }

  const OpenClDevice device_;
  const OpenCl& api_ = device_.api;
  const UnifiedMemory memory_{.device = device_};
  const std::string model_;
  const std::uint32_t processors_, local_bytes_;
  OpenCl::Handle context_ = nullptr, queue_ = nullptr;
  Staging staging_{*this};
  std::mutex kernels_mutex_;
  std::map<const Image*, OpenCl::Handle> kernels_;
  std::vector<OpenCl::Handle> events_;
};

} // namespace

std::unique_ptr<Backend> make_opencl_backend(const OpenClDevice& device) {
  return std::make_unique<OpenClBackend>(device);
}

} // namespace ferry::runtime
