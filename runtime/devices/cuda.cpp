// NVIDIA GPUs. Memory is libomptarget's; its launches block, so copies and launches go on a stream unless told not to.

#include "core/settings.hpp"
#include "devices/cuda_copier.hpp"
#include "devices/cuda_driver.hpp"
#include "devices/cuda_setup.hpp"
#include "devices/omp_backend.hpp"

#include <cctype>
#include <charconv>
#include <cstdio>
#include <mutex>

namespace ferry::runtime {
namespace {

using Handle = CudaDriver::Handle;

class CudaBackend final : public OmpBackend {
public:
  CudaBackend(const CudaDriver& driver, int ordinal) : driver_(driver) {
    driver_.check(driver_.device(&device_, ordinal), "find a device");
    capability_ = (10 * attribute(CudaDriver::major)) + attribute(CudaDriver::minor);
  }

  [[nodiscard]] std::string model() const override {
    std::array<char, 256> name{};
    driver_.device_name(name.data(), name.size() - 1, device_);
    return name.data();
  }

  [[nodiscard]] std::string architecture() const override { return text("sm_", capability_); }

  [[nodiscard]] const Image* image_for(const Program& program) const override {
    const Image* best = nullptr;
    for (const Image& image : program.images)
      if (suitability(image) > (best != nullptr ? suitability(*best) : 0))
        best = &image;
    return best;
  }

  void start() override {
    // Retained before libomptarget looks, the context keeps its spinning waits, which are three times as quick.
    if (context_ == nullptr)
      driver_.check(driver_.retain_context(&context_, device_), "start the device");
    const ContextGuard guard(driver_, context_);
    opener_ = compile(".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry ferry_opener() { ret; }\n");
    const std::vector<std::string> names = omp().bring_up(opener_);
    const auto mine = std::ranges::find_if(names, [this](const std::string& name) { return is_my_name(name); });
    if (mine == names.end())
      fail("libomptarget cannot use the ", model(), ", although the driver can");
    set_number(mine - names.begin());

    if (immortal<Settings>().blocking)
      return omp().set_image_source(number(), [this](const Program& program) { return cubin_for(program); });
    driver_.check(driver_.create_stream(&stream_, CudaDriver::non_blocking), "create a stream");
    copier_.emplace(driver_, context_, stream_);
  }

  void* allocate(std::size_t bytes) override {
    const ContextGuard guard(driver_, context_);
    return OmpBackend::allocate(bytes);
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard(driver_, context_);
    if (!copier_)
      return OmpBackend::upload(to, from, bytes);
    copier_->upload(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }

  void upload_ahead(void* to, const void* from, std::size_t bytes) override {
    constexpr std::size_t worth_an_event = std::size_t{256} << 10;
    if (!copier_ || !has_queued_kernels_ || bytes < worth_an_event || !immortal<Settings>().overlaps)
      return upload(to, from, bytes);
    const ContextGuard guard(driver_, context_);
    copier_->upload_ahead(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard(driver_, context_);
    if (!copier_)
      return OmpBackend::download(to, from, bytes);
    copier_->download(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
    has_queued_kernels_ = false;
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard(driver_, context_);
    if (stream_ == nullptr)
      return OmpBackend::copy(to, from, bytes);
    driver_.check(driver_.copy(to, from, bytes, stream_), "copy within the device");
  }

  void zero(void* memory, std::size_t bytes) override {
    const ContextGuard guard(driver_, context_);
    if (stream_ == nullptr)
      return OmpBackend::zero(memory, bytes);
    driver_.check(driver_.fill(memory, 0, bytes, stream_), "clear memory");
  }

  /// The driver loads the code even for libomptarget's launches: it reports what libomptarget would abort on.
  LoadedKernel load(const Program& program, std::size_t symbol, const abi::Plan& plan) override {
    const ContextGuard guard(driver_, context_);
    Handle& module = modules_[&program];
    if (module == nullptr)
      driver_.check(driver_.load_module(&module, stream_ != nullptr ? image_for(program)->bytes.c_str()
                                                                    : cubin_for(program).data()),
                    text("load the kernels of ", program.source).c_str());

    LoadedKernel kernel{.program = &program, .symbol = symbol};
    const std::string name = program.symbol(symbol);
    driver_.check(driver_.function(&kernel.function, module, name.c_str()), "find a kernel");
    int threads = 0;
    int locals = 0;
    driver_.check(driver_.function_attribute(&threads, CudaDriver::max_threads, kernel.function), "inspect a kernel");
    driver_.check(driver_.function_attribute(&locals, CudaDriver::local_bytes, kernel.function), "inspect a kernel");
    kernel.max_threads = threads;
    kernel.overlaps = immortal<Settings>().overlaps && abi::overlaps_launches(image_for(program)->arch);
    kernel.stack_limit = plan.recursive ? recursion_budget() : 0;
    constexpr std::size_t room_for_spills = 2048;
    reserve_stack(locals + (plan.recursive ? kernel.stack_limit + room_for_spills : 0));
    return kernel;
  }

  void launch(const KernelLaunch& request) override {
    const ContextGuard guard(driver_, context_);
    if (stream_ == nullptr)
      return OmpBackend::launch(request);
    void* unused = nullptr; // Where libomptarget passes a pointer of its own.
    std::array<void*, 2> parameters = {static_cast<void*>(&unused), request.block.data()};
    const CudaDriver::LaunchAttribute overlap{.id = CudaDriver::programmatic_serialization, .value = {1}};
    const CudaDriver::LaunchConfiguration configuration{.grid = request.geometry.grid,
                                                        .block = request.geometry.block,
                                                        .stream = stream_,
                                                        .attributes = &overlap,
                                                        .attribute_count = request.kernel.overlaps ? 1U : 0U};
    driver_.check(driver_.launch(&configuration, request.kernel.function, parameters.data(), nullptr),
                  "launch a kernel");
    has_queued_kernels_ = true;
  }

  void wait() override {
    // The driver may shut down part of the way through `exit`. All its work was finished just before.
    const CudaDriver::Result result = stream_ != nullptr ? driver_.synchronize(stream_) : 0;
    if (result != CudaDriver::shut_down)
      driver_.check(result, "finish its work");
    has_queued_kernels_ = false;
  }

  [[nodiscard]] void* stream() const override { return stream_; }

  void* enter() override { return new ContextGuard(driver_, context_); }

  void leave(void* entered) override {
    const std::unique_ptr<ContextGuard> guard(static_cast<ContextGuard*>(entered));
    if (stream_ == nullptr) // The library had the default stream, which libomptarget's do not wait for.
      finish_all_streams();
  }

  void adopt(const void* memory, std::size_t bytes) override {
    finish_all_streams();
    for (const std::size_t offset : {std::size_t{0}, bytes - 1})
      if (driver_.kind_of(static_cast<const std::byte*>(memory) + offset) == CudaDriver::Memory::pageable)
        fail("the ", bytes, " bytes at ", memory, " cannot be lent to the ", model(), ": CUDA did not allocate them");
  }

  [[nodiscard]] bool is_beyond_host(const void* memory) const override {
    return driver_.kind_of(memory) == CudaDriver::Memory::device;
  }

  void pin(void* memory, std::size_t bytes) override {
    const ContextGuard guard(driver_, context_);
    driver_.check(driver_.pin(memory, bytes, CudaDriver::portable), "pin host memory");
  }

  void unpin(void* memory) override {
    const ContextGuard guard(driver_, context_);
    driver_.unpin(memory);
  }

  /// A later launch on the CPU device must not make libomptarget ask the driver about this one's images.
  void retire() override { omp().forget_images(number()); }

  void mark() override {
    if (stream_ == nullptr)
      return Backend::mark();
    const ContextGuard guard(driver_, context_);
    if (events_used_ == events_.size())
      driver_.check(driver_.create_event(&events_.emplace_back(), 0), "create an event");
    driver_.check(driver_.record_event(events_[events_used_++], stream_), "time a kernel");
  }

  /// The device's clock is set against the host's by one more mark, on the idle stream.
  std::vector<Clock::time_point> take_marks() override {
    if (stream_ == nullptr)
      return Backend::take_marks();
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
  void finish_all_streams() const {
    const ContextGuard guard(driver_, context_);
    driver_.check(driver_.synchronize_context(), "finish a library's work");
  }

  [[nodiscard]] int attribute(int which) const {
    int value = 0;
    driver_.check(driver_.device_attribute(&value, which, device_), "inspect a device");
    return value;
  }

  /// Zero if the image cannot run here. Machine code beats PTX, and a later architecture beats an earlier one.
  [[nodiscard]] int suitability(const Image& image) const {
    if (image.family != abi::Family::cuda)
      return 0;
    const std::string_view digits = std::string_view(image.arch).substr(std::string_view("sm_").size());
    int wanted = 0;
    const std::string_view suffix(std::from_chars(digits.begin(), digits.end(), wanted).ptr, digits.end());
    const bool same_generation = wanted / 10 == capability_ / 10;
    if (wanted > capability_ || (suffix == "a" && wanted != capability_) ||
        ((suffix == "f" || !image.is_ptx) && !same_generation))
      return 0;
    return (2 * wanted) + (image.is_ptx ? 0 : 1);
  }

  /// libomptarget's name for a GPU holds its UUID. LLVM 22 reads that as a C string, so the name ends at the
  /// first zero byte, or may run on if there is none.
  [[nodiscard]] bool is_my_name(std::string name) const {
    CudaDriver::Uuid uuid{};
    driver_.check(driver_.device_uuid(&uuid, device_), "identify a device");
    std::string digits;
    for (const unsigned char byte : uuid)
      digits += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    std::erase(name, '-');
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    const std::size_t before_zero = std::ranges::find(uuid, 0) - uuid.begin();
    return name.find(digits) != std::string::npos || name == "cuda" + digits.substr(0, 2 * before_zero);
  }

  [[nodiscard]] std::string compile(const std::string& ptx) const {
    Handle link = nullptr;
    driver_.check(driver_.create_link(0, nullptr, nullptr, &link), "start its compiler");
    const std::unique_ptr<void, CudaDriver::Result (*)(Handle)> owner(link, driver_.destroy_link);
    driver_.check(
        driver_.add_to_link(link, CudaDriver::ptx_input, ptx.c_str(), ptx.size() + 1, "ferry", 0, nullptr, nullptr),
        "compile PTX");
    char* cubin = nullptr;
    std::size_t size = 0;
    driver_.check(driver_.complete_link(link, &cubin, &size), "link PTX");
    return {cubin, size};
  }

  /// libomptarget takes machine code only. Any device's thread may ask.
  std::string_view cubin_for(const Program& program) {
    const Image* image = image_for(program);
    if (image == nullptr || !image->is_ptx)
      return image != nullptr ? std::string_view(image->bytes) : std::string_view();
    const std::scoped_lock lock(cubins_mutex_);
    std::string& cubin = cubins_[&program];
    if (cubin.empty()) {
      const ContextGuard guard(driver_, context_);
      cubin = compile(image->bytes);
    }
    return cubin;
  }

  /// Every resident thread gets a stack, so together they may take a sixteenth of the memory.
  [[nodiscard]] std::size_t recursion_budget() const {
    constexpr std::size_t share = 16;
    constexpr std::size_t ample = std::size_t{64} << 10;
    std::size_t memory = 0;
    driver_.check(driver_.device_memory(&memory, device_), "inspect a device");
    const int threads = attribute(CudaDriver::multiprocessors) * attribute(CudaDriver::threads_per_multiprocessor);
    return std::min(ample, memory / share / threads);
  }

  void reserve_stack(std::size_t bytes) const {
    std::size_t current = 0;
    driver_.check(driver_.get_limit(&current, CudaDriver::stack_size), "inspect the stack");
    if (bytes > current)
      driver_.check(driver_.set_limit(CudaDriver::stack_size, bytes), "find memory for a kernel's stack");
  }

  CudaDriver driver_;
  int device_ = 0;
  int capability_ = 0;
  Handle context_ = nullptr;
  Handle stream_ = nullptr; ///< Null if everything goes through libomptarget.
  bool has_queued_kernels_ = false;
  std::optional<CudaCopier> copier_;
  std::vector<Handle> events_;
  std::size_t events_used_ = 0;
  std::string opener_;
  std::map<const Program*, Handle> modules_;
  std::mutex cubins_mutex_;
  std::map<const Program*, std::string> cubins_;
};

} // namespace

Discovery discover_cuda() {
  Discovery found;
  void* library = open_cuda_driver();
  if (library == nullptr)
    return found;
  const CudaDriver driver{.library = library};
  int count = 0;
  if (const CudaDriver::Result result = driver.initialize(0); result == 0)
    driver.check(driver.device_count(&count), "count its devices");
  else if (result != CudaDriver::no_device)
    found.obstacles.push_back(
        text("NVIDIA's driver does not start: ", driver.describe(result), " (", advice_for_cuda_error(result), ")"));
  for (int ordinal = 0; ordinal < count; ++ordinal)
    found.backends.push_back(std::make_unique<CudaBackend>(driver, ordinal));
  return found;
}

} // namespace ferry::runtime
