// What both ways of driving an NVIDIA GPU share: its context, and the code that is loaded there.
#pragma once

#include "devices/backend.hpp"
#include "devices/cuda_driver.hpp"

#include <map>
#include <mutex>

namespace ferry::runtime {

/// The backend uses the GPU's primary context, as the CUDA runtime does, and leaves the calling thread's current one as
/// it was.
class CudaGpu : public Backend {
public:
  CudaGpu(const CudaDriver& driver, int ordinal, bool queues_launches);

  [[nodiscard]] std::string model() const override;
  [[nodiscard]] std::string architecture() const override { return text("sm_", capability_); }
  [[nodiscard]] const Image* image_for(const Program& program) const override;
  const Image* load_image(const Program& program) override;

  void start() override;
  [[nodiscard]] std::uint32_t processors() const override { return processors_; }
  void look_for_reset() override;
  LoadedKernel load(const Program& program, std::size_t symbol, const abi::Plan& plan) override;
  std::uint32_t allow_shared_memory(const LoadedKernel& kernel) override;

  void* enter() override { return new ContextGuard(inside()); }
  void leave(void* entered) override;
  ForeignStreams* foreign_streams() override;
  [[nodiscard]] int lift_capture_rules() const override;
  void restore_capture_rules(int earlier) const override { driver_.exchange_capture_mode(&earlier); }
  void finish_foreign_work() override;
  void adopt(const void* memory, std::size_t bytes) const override;
  [[nodiscard]] bool is_beyond_host(const void* memory) const override;
  void pin(void* memory, std::size_t bytes) override;
  void unpin(void* memory) override;

protected:
  struct Module {
    const Image* image = nullptr;
    CudaDriver::Handle handle = nullptr;
    std::string compiled;  ///< What was loaded in place of the image, if anything.
    bool overlaps = false; ///< Its kernels wait for the one before them, and so may start early.

    [[nodiscard]] const std::string& code() const { return compiled.empty() ? image->bytes : compiled; }
  };

  /// Whether a kernel may start before the one before it has ended, if it is made for that.
  [[nodiscard]] bool can_overlap() const;
  /// Loads the best of a program's images that the driver accepts. Any device's thread may ask.
  const Module& module_for(const Program& program);

  /// Makes the context current for a scope. Fails after a reset, when the driver would crash on Ferry's handles.
  [[nodiscard]] ContextGuard inside() const {
    refuse_if_reset();
    return {driver_, context_};
  }

  CudaDriver driver_;
  int ordinal_;
  int device_ = 0;
  int capability_ = 0;
  CudaDriver::Handle context_ = nullptr;

private:
  /// Returns what to load in place of an image, or nothing to load the image itself. The context must be current.
  [[nodiscard]] virtual std::string compile(const Image& /*image*/) const { return {}; }
  void open_context();
  [[nodiscard]] int attribute(int which) const;
  [[nodiscard]] int suitability(const Image& image) const;
  [[nodiscard]] std::vector<const Image*> images_by_preference(const Program& program) const;
  /// Loads the image as it is, without `compile`. The context must be current.
  CudaDriver::Handle unlinked_module(const Image& image);
  [[nodiscard]] std::size_t recursion_budget() const;
  void reserve_stack(std::size_t bytes) const;

  std::uint32_t processors_ = 1;
  unsigned long long context_id_ = 0;
  bool has_started_ = false;
  bool has_reported_refusal_ = false;
  std::unique_ptr<ForeignStreams> foreign_streams_;
  std::mutex modules_mutex_;
  std::map<const Program*, Module> modules_;
  std::map<const Image*, CudaDriver::Handle> unlinked_modules_;
};

/// Makes a backend whose work goes on a stream, through the driver alone.
std::unique_ptr<Backend> make_queued_cuda_gpu(const CudaDriver& driver, int ordinal);
/// Makes a backend whose work goes through libomptarget, for `FERRY_LAUNCH=blocking`.
std::unique_ptr<Backend> make_blocking_cuda_gpu(const CudaDriver& driver, int ordinal);

} // namespace ferry::runtime
