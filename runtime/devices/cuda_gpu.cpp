#include "devices/cuda_gpu.hpp"

#include "core/settings.hpp"
#include "devices/cuda_streams.hpp"
#include "devices/ptx_overlap.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>

namespace ferry::runtime {

CudaGpu::CudaGpu(const CudaDriver& driver, int ordinal, bool queues_launches)
    : Backend({.queues_launches = queues_launches,
               .replays = queues_launches && immortal<Settings>().replays,
               .shuts_down_early = true}),
      driver_(driver), ordinal_(ordinal) {
  driver_.check(driver_.device(&device_, ordinal), "find a device");
  capability_ = (10 * attribute(CudaDriver::major)) + attribute(CudaDriver::minor);
  processors_ = std::max(attribute(CudaDriver::multiprocessors), 1);
}

std::string CudaGpu::model() const {
  std::array<char, 256> name{};
  driver_.device_name(name.data(), name.size() - 1, device_);
  return name.data();
}

int CudaGpu::attribute(int which) const {
  int value = 0;
  driver_.check(driver_.device_attribute(&value, which, device_), "inspect a device");
  return value;
}

void CudaGpu::open_context() {
  if (context_ != nullptr)
    return;
  CudaDriver::Handle context = nullptr;
  driver_.check(driver_.retain_context(&context, device_), "start the device");
  driver_.check(driver_.context_id(context, &context_id_), "start the device");
  context_ = context;
}

void CudaGpu::start() {
  open_context();
  has_started_ = true;
}

/// A reset shows in the context's id. The handle of a primary context stays the same.
void CudaGpu::look_for_reset() {
  unsigned long long id = 0;
  const CudaDriver::Result result = driver_.context_id(context_, &id);
  if (result == 0 ? id != context_id_
                  : result == CudaDriver::context_destroyed || result == CudaDriver::invalid_context)
    note_reset();
}

/// Ranks an image, with zero if it cannot run here. Machine code beats PTX, and a later architecture beats an earlier
/// one. An image for just this model beats a portable one.
int CudaGpu::suitability(const Image& image) const {
  if (image.family != abi::Family::cuda)
    return 0;
  const std::string_view digits = std::string_view(image.arch).substr(std::string_view("sm_").size());
  int wanted = 0;
  const std::string_view suffix(std::from_chars(digits.begin(), digits.end(), wanted).ptr, digits.end());
  const bool same_generation = wanted / 10 == capability_ / 10;
  if (wanted > capability_ || (suffix == "a" && wanted != capability_) ||
      ((suffix == "f" || !image.is_ptx) && !same_generation))
    return 0;
  return (4 * wanted) + (suffix == "a" ? 2 : 0) + (image.is_ptx ? 0 : 1);
}

std::vector<const Image*> CudaGpu::images_by_preference(const Program& program) const {
  std::vector<const Image*> images;
  for (const Image& image : program.images)
    if (suitability(image) > 0)
      images.push_back(&image);
  std::ranges::sort(images, {}, [this](const Image* image) { return std::pair(-suitability(*image), image); });
  return images;
}

const Image* CudaGpu::image_for(const Program& program) const {
  const std::vector<const Image*> images = images_by_preference(program);
  return images.empty() ? nullptr : images.front();
}

bool CudaGpu::can_overlap() const {
  return traits().queues_launches && immortal<Settings>().overlaps && abi::overlaps_launches(architecture());
}

const CudaGpu::Module& CudaGpu::module_for(const Program& program) {
  const std::scoped_lock lock(modules_mutex_);
  if (const auto known = modules_.find(&program); known != modules_.end())
    return known->second;
  const ContextGuard guard = inside();
  std::string refusals;
  for (const Image* image : images_by_preference(program)) {
    Module module{.image = image};
    const std::string attempt = text("load the ", image->arch, " ", image->form(), " of ", program.source);
    try {
      module.compiled = compile(*image);
      module.overlaps = abi::overlaps_launches(image->arch);
      if (!module.overlaps && image->is_ptx && can_overlap()) {
        module.compiled = with_overlap(image->bytes);
        module.overlaps = !module.compiled.empty();
      }
      driver_.check(driver_.load_module(&module.handle, module.code().c_str()), attempt.c_str());
    } catch (const Failure& failure) {
      refusals += text(refusals.empty() ? "" : "; ", failure.reason());
      continue;
    }
    if (!refusals.empty() && !std::exchange(has_reported_refusal_, true))
      std::fputs(text("ferry: using the ", image->arch, " ", image->form(), "; ", refusals, "\n").c_str(), stderr);
    return modules_[&program] = std::move(module);
  }
  fail(refusals);
}

const Image* CudaGpu::load_image(const Program& program) {
  open_context();
  try {
    return module_for(program).image;
  } catch (const Failure&) {
    if (!has_started_) { // Ferry will pass this GPU over, so give back the context's memory.
      modules_.clear();
      context_ = nullptr;
      driver_.release_context(device_);
    }
    throw;
  }
}

/// The code is loaded through the driver even if libomptarget will launch it, since the driver reports the errors on
/// which libomptarget would abort.
LoadedKernel CudaGpu::load(const Program& program, std::size_t symbol, const abi::Plan& plan) {
  const ContextGuard guard = inside();
  const Module& module = module_for(program);
  LoadedKernel kernel{.program = &program, .symbol = symbol};
  const std::string& name = program.symbols[symbol];
  driver_.check(driver_.function(&kernel.function, module.handle, name.c_str()), "find a kernel");
  int threads = 0;
  driver_.check(driver_.function_attribute(&threads, CudaDriver::max_threads, kernel.function), "inspect a kernel");
  kernel.max_threads = threads;
  kernel.overlaps = module.overlaps && can_overlap();
  kernel.stack_limit = plan.recursive ? recursion_budget() : 0;
  // The driver's linker cannot size the stack of a recursive kernel, and then reports no stack at all. So the size of
  // such a kernel's locals comes from the unlinked module.
  int locals = 0;
  CudaDriver::Handle measured = kernel.function;
  if (plan.recursive && !traits().queues_launches && !module.compiled.empty())
    driver_.check(driver_.function(&measured, unlinked_module(*module.image), name.c_str()), "find a kernel");
  driver_.check(driver_.function_attribute(&locals, CudaDriver::local_bytes, measured), "inspect a kernel");
  constexpr std::size_t room_for_spills = 2048;
  reserve_stack(locals + (plan.recursive ? kernel.stack_limit + room_for_spills : 0));
  return kernel;
}

std::uint32_t CudaGpu::allow_shared_memory(const LoadedKernel& kernel) {
  const ContextGuard guard = inside();
  const auto most = static_cast<std::uint32_t>(attribute(CudaDriver::shared_bytes_on_request));
  if (kernel.shared_bytes <= most)
    driver_.check(driver_.set_function_attribute(kernel.function, CudaDriver::max_dynamic_shared_bytes,
                                                 static_cast<int>(kernel.shared_bytes)),
                  "give a kernel its shared memory");
  return most;
}

CudaDriver::Handle CudaGpu::unlinked_module(const Image& image) {
  const std::scoped_lock lock(modules_mutex_);
  CudaDriver::Handle& handle = unlinked_modules_[&image];
  if (handle == nullptr)
    driver_.check(driver_.load_module(&handle, image.bytes.c_str()), "compile PTX");
  return handle;
}

/// Returns the bytes of stack that recursion may use. Every thread that the GPU can run at once gets such a stack, and
/// together they may take a sixteenth of its memory.
std::size_t CudaGpu::recursion_budget() const {
  constexpr std::size_t share = 16;
  constexpr std::size_t ample = std::size_t{64} << 10;
  std::size_t memory = 0;
  driver_.check(driver_.device_memory(&memory, device_), "inspect a device");
  const int threads = static_cast<int>(processors_) * attribute(CudaDriver::threads_per_multiprocessor);
  return std::min(ample, memory / share / threads);
}

void CudaGpu::reserve_stack(std::size_t bytes) const {
  std::size_t current = 0;
  driver_.check(driver_.get_limit(&current, CudaDriver::stack_size), "inspect the stack");
  if (bytes > current)
    driver_.check(driver_.set_limit(CudaDriver::stack_size, bytes), "find memory for a kernel's stack");
}

ForeignStreams* CudaGpu::foreign_streams() {
  refuse_if_reset();
  if (!foreign_streams_)
    foreign_streams_ = make_cuda_streams(driver_, context_, ordinal_, stream());
  return foreign_streams_.get();
}

int CudaGpu::lift_capture_rules() const {
  int mode = CudaDriver::relaxed_capture;
  driver_.check(driver_.exchange_capture_mode(&mode), "prepare for a capture");
  return mode;
}

void CudaGpu::finish_foreign_work() {
  const ContextGuard guard = inside();
  driver_.check(driver_.synchronize_context(), "finish a library's work");
}

void CudaGpu::leave(void* entered) {
  const std::unique_ptr<ContextGuard> guard(static_cast<ContextGuard*>(entered));
  if (stream() == nullptr) // The library used the default stream, which libomptarget does not wait for.
    finish_foreign_work();
}

void CudaGpu::adopt(const void* memory, std::size_t bytes) const {
  const ContextGuard guard = inside();
  for (const std::size_t offset : {std::size_t{0}, bytes - 1})
    if (driver_.kind_of(static_cast<const std::byte*>(memory) + offset) == CudaDriver::Memory::pageable)
      fail("the ", bytes, " bytes at ", memory, " cannot be lent to the ", model(), ": CUDA did not allocate them");
}

bool CudaGpu::is_beyond_host(const void* memory) const {
  const ContextGuard guard = inside();
  return driver_.kind_of(memory) == CudaDriver::Memory::device;
}

void CudaGpu::pin(void* memory, std::size_t bytes) {
  const ContextGuard guard = inside();
  driver_.check(driver_.pin(memory, bytes, CudaDriver::portable), "pin host memory");
}

void CudaGpu::unpin(void* memory) {
  if (was_reset())
    return;
  const ContextGuard guard = inside();
  driver_.unpin(memory);
}

} // namespace ferry::runtime
