// An AMD GPU. Its copies and launches are libomptarget's, which block, so a thread of its own makes those calls.

#include "core/settings.hpp"
#include "devices/hsa.hpp"
#include "devices/omp_backend.hpp"
#include "devices/staging.hpp"
#include "devices/worker.hpp"
#include "host/threads.hpp"

#include <unistd.h>

namespace ferry::runtime {
namespace {

class AmdGpu final : public OmpBackend {
public:
  AmdGpu(const Hsa& hsa, Hsa::Handle agent)
      : OmpBackend({.queues_launches = !immortal<Settings>().blocking, .shuts_down_early = true}), hsa_(hsa),
        agent_(agent), model_(hsa.name_of(agent, Hsa::product_name)),
        architecture_(hsa.name_of(agent, Hsa::agent_name)) {}

  [[nodiscard]] std::string model() const override { return model_; }
  [[nodiscard]] std::string architecture() const override { return architecture_; }

  const Image* load_image(const Program& program) override {
    frames_of(program);
    return image_for(program);
  }

  void start() override {
    const StartingServiceThreads for_rocm;
    memory_ = hsa_.memory_of(agent_);
    Elf64_Ehdr code_object = bare_elf_header(ET_DYN, EM_AMDGPU);
    code_object.e_ident[EI_OSABI] = 64;     // HSA's ABI,
    code_object.e_ident[EI_ABIVERSION] = 3; // in version 5.
    code_object.e_flags = any_amd_gpu;
    omp().admit({abi::Family::amd, agent_});
    set_number(
        omp().bring_up_gpu(code_object, [this](const void* memory) { return hsa_.inspect(memory).owner == agent_; }));
    if (number() < 0)
      fail("libomptarget cannot use the ", model_, ", although ROCm can");
    load_embedded_images(number());
    staging_.start();
  }

  void retire() override { omp().forget_images(number()); }

  /// libomptarget would print a message when the GPU is full, and keep freed blocks of up to 3 GiB to itself.
  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    return hsa_.allocate(memory_, bytes, 0, &memory) == 0 ? memory : nullptr;
  }
  void free(void* memory) override { hsa_.free(memory); }

  LoadedKernel load(const Program& program, std::size_t symbol, const abi::Plan& plan) override {
    if (const std::uint32_t frame = frames_of(program)[symbol]; plan.recursive && frame > max_recursive_frame)
      fail("kernel '", plan.name, "' is recursive, but its ", frame,
           " bytes of local variables leave no room for that: ", "on an AMD GPU they may take ", max_recursive_frame);
    omp().load(number(), program);
    constexpr std::uint64_t room_for_spills = 4 << 10;
    return {.program = &program,
            .symbol = symbol,
            .max_threads = max_block_threads,
            .stack_limit = amd_recursion_bytes - room_for_spills};
  }

  /// Without staging, libomptarget would pin the program's own pages, which Linux refuses for those that are read-only.
  void upload(void* to, const void* from, std::size_t bytes) override {
    staging_.upload(to, from, bytes, [this](void* place, const void* piece, std::size_t size) {
      constexpr std::size_t worth_a_thread = std::size_t{64} << 10;
      submit(size < worth_a_thread && !worker_.has_posted(), [=, this] { OmpBackend::upload(place, piece, size); });
    });
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    wait();
    OmpBackend::download(to, from, bytes);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    submit(false, [=, this] { OmpBackend::copy(to, from, bytes); });
  }

  void launch(const KernelLaunch& request) override {
    submit(request.is_awaited, [this, kernel = request.kernel, geometry = request.geometry,
                                block = std::vector(request.block.begin(), request.block.end())]() mutable {
      omp().launch(number(), kernel, geometry, block);
    });
  }

  void mark() override {
    submit(!worker_.has_posted(), [this] { OmpBackend::mark(); });
  }

  void wait() override {
    worker_.drain();
    staging_.release();
    if (lost_)
      fail("the ", model_, " is out of use, since work that was queued for it has failed: ", lost_->reason());
  }

  /// A library has no stream on which to queue behind Ferry's work.
  void* enter() override {
    wait();
    return nullptr;
  }

  void finish_foreign_work() override {
    if (auto* finish_hip_work = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "hipDeviceSynchronize")))
      finish_hip_work();
  }

  void adopt(const void* memory, std::size_t bytes) const override {
    for (const std::size_t offset : {std::size_t{0}, bytes - 1}) {
      const Hsa::PointerInfo info = hsa_.inspect(static_cast<const std::byte*>(memory) + offset);
      // Kernels use atomic instructions that do nothing on fine-grained memory, such as the host's.
      if (info.type == Hsa::unknown_memory ||
          (info.type <= Hsa::locked_memory && (info.flags & Hsa::fine_grained) != 0))
        fail("the ", bytes, " bytes at ", memory, " cannot be lent to the ", model_,
             ": they are not coarse-grained memory of ROCm's, which hipMalloc gives");
    }
  }

  [[nodiscard]] bool is_beyond_host(const void* memory) const override {
    const Hsa::Handle owner = hsa_.inspect(memory).owner;
    return owner != 0 && hsa_.is_gpu(owner);
  }

private:
  /// The hardware gives a thread 16 bytes short of 128 KiB.
  static constexpr std::uint32_t max_recursive_frame = (128 << 10) - 16 - amd_recursion_bytes;

  /// Runs `work` after all earlier work: in the calling thread if it would only wait for that, else in the worker.
  void submit(bool is_awaited, std::function<void()> work) {
    if (is_awaited || !traits().queues_launches) {
      wait();
      return work();
    }
    // The runtime has counted on queued work by the time that it fails, so nothing on the device can be trusted then.
    worker_.post([this, work = std::move(work)] {
      if (!lost_)
        lost_ = try_to(work);
    });
  }

  /// libomptarget aborts on a code object that HSA refuses, so HSA gets each one first. Any device's thread may ask.
  const std::vector<std::uint32_t>& frames_of(const Program& program) {
    const std::scoped_lock lock(frames_mutex_);
    if (const auto known = frames_.find(&program); known != frames_.end())
      return known->second;
    const std::string attempt = text("load the ", architecture_, " machine code of ", program.source);
    return frames_[&program] =
               hsa_.try_to_load(agent_, image_for(program)->bytes, program.symbols_for(abi::Family::amd), attempt);
  }

  Hsa hsa_;
  Hsa::Handle agent_, memory_ = 0;
  std::string model_, architecture_;
  std::mutex frames_mutex_;
  std::map<const Program*, std::vector<std::uint32_t>> frames_; ///< By symbol.

  Staging staging_{*this};
  std::optional<Failure> lost_;
  Worker worker_;
};

std::vector<std::unique_ptr<Backend>> open_amd_gpus() {
  const StartingServiceThreads for_rocm;
  void* library = dlopen(Hsa::soname, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    fail("ROCm is not on the library path (", dlerror(), ")");
  const Hsa hsa{.library = library};
  hsa.check(hsa.initialize(), access(Hsa::kernel_driver, R_OK | W_OK) == 0
                                  ? "start"
                                  : "open /dev/kfd (join the group 'render', or give the container that device)");
  std::vector<std::unique_ptr<Backend>> gpus;
  for (const Hsa::Handle agent : hsa.gpus())
    gpus.push_back(std::make_unique<AmdGpu>(hsa, agent));
  return gpus;
}

} // namespace

Discovery discover_amd() {
  immortal<Settings>(); // A mistyped setting must fail here, and not be blamed on ROCm below.
  try {
    return {.backends = open_amd_gpus()};
  } catch (const Failure& failure) {
    // Without Linux's driver the machine has no AMD GPU to miss, whether or not ROCm is installed.
    if (access(Hsa::kernel_driver, F_OK) != 0)
      return {};
    return {.obstacles = {text("an AMD GPU is present, but ", failure.reason())}};
  }
}

} // namespace ferry::runtime
