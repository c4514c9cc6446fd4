// An NVIDIA GPU whose memory, copies and launches are libomptarget's.

#include "devices/cuda_gpu.hpp"
#include "devices/omptarget.hpp"

namespace ferry::runtime {
namespace {

/// libomptarget makes the GPU's context current and leaves it so, which is why each call has a guard.
class BlockingCudaGpu final : public CudaGpu {
public:
  BlockingCudaGpu(const CudaDriver& driver, int ordinal) : CudaGpu(driver, ordinal, /*queues_launches=*/false) {}

  void start() override {
    // Open the context before libomptarget does. It then keeps its spinning waits, which are three times as quick.
    CudaGpu::start();
    const ContextGuard guard = inside();
    Elf64_Ehdr cubin = bare_elf_header(ET_EXEC, EM_CUDA);
    cubin.e_ident[EI_OSABI] = 0x33; // CUDA's ABI.
    cubin.e_ident[EI_ABIVERSION] = 7;
    cubin.e_flags = capability_ | 0x400; // The flag asks for addresses of 64 bits.
    omp().admit({abi::Family::cuda, device_});
    number_ = omp().bring_up_gpu(cubin, [this](const void* memory) { return driver_.ordinal_of(memory) == ordinal_; });
    if (number_ < 0)
      fail("libomptarget cannot use the ", model(), ", although the driver can");
    omp().set_image_source(
        number_, [this](const Program& program) { return OmpTarget::Elf{abi::Family::cuda, cubin_for(program)}; });
  }

  void* allocate(std::size_t bytes) override {
    const ContextGuard guard = inside();
    return omp().allocate(number_, bytes);
  }

  void* allocate_shared(std::size_t bytes) override {
    const ContextGuard guard = inside();
    return omp().allocate_pinned(number_, bytes);
  }

  void free(void* memory) override {
    if (was_reset())
      return;
    const ContextGuard guard = inside();
    omp().free(number_, memory);
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard = inside();
    omp().upload(number_, to, from, bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard = inside();
    omp().download(number_, to, from, bytes);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard = inside();
    omp().copy(number_, to, from, bytes);
  }

  void launch(const KernelLaunch& request) override {
    const ContextGuard guard = inside();
    omp().launch(number_, request.kernel, request.geometry, request.block);
  }

  void wait() override {}

  /// A later launch on the CPU device must not make libomptarget ask the driver about this one's images.
  void retire() override { omp().forget_images(number_); }

private:
  static OmpTarget& omp() { return immortal<OmpTarget>(); }

  /// libomptarget takes machine code only.
  [[nodiscard]] std::string compile(const Image& image) const override {
    return image.is_ptx ? driver_.compile(image.bytes) : std::string();
  }

  /// Returns nothing if this GPU cannot run the program. It must not fail, since another device may be the one that is
  /// loading the program.
  std::string_view cubin_for(const Program& program) try {
    look_for_reset();
    refuse_if_reset();
    return module_for(program).code();
  } catch (const Failure&) {
    return {};
  }

  int number_ = -1; ///< libomptarget's number for this GPU.
};

} // namespace

std::unique_ptr<Backend> make_blocking_cuda_gpu(const CudaDriver& driver, int ordinal) {
  return std::make_unique<BlockingCudaGpu>(driver, ordinal);
}

} // namespace ferry::runtime
