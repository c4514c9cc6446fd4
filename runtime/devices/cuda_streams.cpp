#include "devices/cuda_streams.hpp"

#include "devices/backend.hpp"

#include <cassert>
#include <cstring>

namespace ferry::runtime {
namespace {

/// A graph would repeat a copy from the host's memory as that is by then, but it keeps a kernel's arguments. Each
/// thread of this kernel stores one word of its argument block, whose first word says where.
constexpr const char* storing_kernel = R"(
.version 7.8
.target sm_70
.address_size 64
.visible .entry ferry_store(.param .u64 unused, .param .align 8 .b8 block[1024])
{
	.reg .b32 %thread;
	.reg .b64 %offset, %from, %to, %word;
	mov.u32 %thread, %tid.x;
	mul.wide.u32 %offset, %thread, 8;
	mov.u64 %from, block;
	add.u64 %from, %from, %offset;
	ld.param.u64 %word, [%from+8];
	ld.param.u64 %to, [block];
	add.u64 %to, %to, %offset;
	st.u64 [%to], %word;
	ret;
}
)";

class CudaStreams final : public ForeignStreams {
public:
  CudaStreams(const CudaDriver& driver, CudaDriver::Handle context, int ordinal, CudaDriver::Handle own)
      : driver_(driver), context_(context), ordinal_(ordinal), own_(own) {}

  bool is_captured(void* stream) override {
    const ContextGuard guard(driver_, context_);
    int status = 0;
    driver_.check(driver_.capture_status(stream, &status), "inspect the program's stream");
    return status != 0;
  }

  void follow(void* stream) override { own_ != nullptr ? order(stream, own_) : wait(stream); }

  void lead(void* stream) override {
    if (own_ != nullptr)
      order(own_, stream);
  }

  void wait(void* stream) override {
    const ContextGuard guard(driver_, context_);
    driver_.check(driver_.synchronize(stream), "finish the program's stream");
  }

  void* allocate(void* stream, std::size_t bytes) override {
    const ContextGuard guard(driver_, context_);
    void* memory = nullptr;
    return driver_.has_room(driver_.allocate_in_order(&memory, bytes, pool(), stream)) ? memory : nullptr;
  }

  void free(void* stream, void* memory) override {
    const ContextGuard guard(driver_, context_);
    driver_.free_in_order(memory, stream);
  }

  void store(void* stream, void* to, const void* from, std::size_t bytes) override {
    assert(bytes % sizeof(std::uint64_t) == 0 && "the kernel stores whole words");
    const ContextGuard guard(driver_, context_);
    if (storing_.function == nullptr) {
      CudaDriver::Handle module = nullptr;
      driver_.check(driver_.load_module(&module, storing_kernel), "compile PTX");
      driver_.check(driver_.function(&storing_.function, module, "ferry_store"), "find a kernel");
    }
    std::array<std::uint64_t, 128> block{};
    for (std::size_t done = 0, part = 0; done < bytes; done += part) {
      part = std::min(bytes - done, sizeof block - sizeof block.front());
      block[0] = reinterpret_cast<std::uintptr_t>(to) + done;
      std::memcpy(&block[1], static_cast<const std::byte*>(from) + done, part);
      const Geometry geometry{.block = {static_cast<std::uint32_t>(part / sizeof block.front()), 1, 1}};
      launch(stream, {storing_, abi::Domain(), abi::Plan(), geometry, block});
    }
  }

  void copy(void* stream, void* to, const void* from, std::size_t bytes) override {
    const ContextGuard guard(driver_, context_);
    driver_.check(driver_.copy(to, from, bytes, stream), "copy within the device");
  }

  void zero(void* stream, void* memory, std::size_t bytes) override {
    const ContextGuard guard(driver_, context_);
    driver_.check(driver_.fill(memory, 0, bytes, stream), "clear memory");
  }

  /// What comes before it in the stream need not be a kernel, and older drivers cannot capture an early start.
  void launch(void* stream, const KernelLaunch& request) override {
    const ContextGuard guard(driver_, context_);
    launch_on_stream(driver_, stream, request, /*overlaps=*/false);
  }

private:
  /// A wait is for the event as it was last recorded, so one event serves all.
  void order(CudaDriver::Handle earlier, CudaDriver::Handle later) {
    const ContextGuard guard(driver_, context_);
    if (event_ == nullptr)
      driver_.check(driver_.create_event(&event_, CudaDriver::untimed), "create an event");
    driver_.check(driver_.record_event(event_, earlier), "order two streams");
    driver_.check(driver_.queue_behind_event(later, event_, 0), "order two streams");
  }

  /// The device's default pool would give up its memory at each wait, and might make one stream wait for another in
  /// order to reuse a block.
  CudaDriver::Handle pool() {
    if (pool_ != nullptr)
      return pool_;
    const CudaDriver::PoolProperties properties{.ordinal = ordinal_};
    driver_.check(driver_.create_pool(&pool_, &properties), "create a pool of memory");
    std::uint64_t kept = std::uint64_t{256} << 20;
    int never = 0;
    driver_.set_pool_attribute(pool_, CudaDriver::release_threshold, &kept);
    driver_.set_pool_attribute(pool_, CudaDriver::reuses_by_waiting, &never);
    return pool_;
  }

  const CudaDriver& driver_;
  CudaDriver::Handle context_;
  int ordinal_;
  CudaDriver::Handle own_;
  CudaDriver::Handle event_ = nullptr, pool_ = nullptr;
  LoadedKernel storing_;
};

} // namespace

std::unique_ptr<ForeignStreams> make_cuda_streams(const CudaDriver& driver, CudaDriver::Handle context, int ordinal,
                                                  CudaDriver::Handle own) {
  return std::make_unique<CudaStreams>(driver, context, ordinal, own);
}

void launch_on_stream(const CudaDriver& driver, CudaDriver::Handle stream, const KernelLaunch& request, bool overlaps) {
  CudaDriver::Parameters parameters(request.block.data());
  const CudaDriver::LaunchAttribute overlap{.id = CudaDriver::programmatic_serialization, .value = {1}};
  const CudaDriver::LaunchConfiguration configuration{.grid = request.geometry.grid,
                                                      .block = request.geometry.block,
                                                      .shared_bytes = request.kernel.shared_bytes,
                                                      .stream = stream,
                                                      .attributes = &overlap,
                                                      .attribute_count = overlaps ? 1U : 0U};
  driver.check(driver.launch(&configuration, request.kernel.function, parameters.addresses.data(), nullptr),
               "launch a kernel");
}

} // namespace ferry::runtime
