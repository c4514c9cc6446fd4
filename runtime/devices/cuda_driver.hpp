// The part of NVIDIA's driver interface that Ferry uses, declared here so that no toolkit is needed to build it.
#pragma once

#include "core/shared_library.hpp"

#include <array>
#include <cstddef>
#include <memory>

namespace ferry::runtime {

/// The driver's functions, and the values of those constants in cuda.h that Ferry needs.
struct CudaDriver {
  using Result = int;
  using Handle = void*;

  static constexpr const char* soname = "libcuda.so.1";
  static constexpr Result invalid_value = 1, out_of_memory = 2, shut_down = 4, no_device = 100;
  static constexpr Result invalid_context = 201, context_destroyed = 709;
  static constexpr int multiprocessors = 16, threads_per_multiprocessor = 39, major = 75, minor = 76; // Of a device.
  static constexpr int shared_bytes_on_request = 97;                                                  // Of a device.
  static constexpr int max_threads = 0, local_bytes = 3, max_dynamic_shared_bytes = 8;                // Of a function.
  static constexpr int stack_size = 0;                                                                // A limit.
  static constexpr int ptx_input = 1;
  static constexpr unsigned non_blocking = 1, portable = 1, untimed = 2;
  static constexpr int memory_type = 2, is_managed = 8, device_ordinal = 9; // Of a pointer.
  static constexpr unsigned device_type = 2;
  static constexpr int relaxed_capture = 2;
  static constexpr int reuses_by_waiting = 3, release_threshold = 4; // Of a pool.

  /// Of a pool of one GPU's own memory.
  struct PoolProperties {
    int is_pinned = 1, handle_types = 0, is_on_device = 1, ordinal;
    std::array<std::uint64_t, 9> unused{};
  };

  static constexpr int programmatic_serialization = 6; // Of a launch.
  struct LaunchAttribute {
    int id;
    alignas(8) std::array<int, 16> value;
  };
  struct LaunchConfiguration {
    std::array<unsigned, 3> grid, block;
    unsigned shared_bytes = 0;
    Handle stream;
    const LaunchAttribute* attributes;
    unsigned attribute_count;
  };

  /// A kernel's parameters. Each has a first one for libomptarget's own use, and then the argument block.
  struct Parameters {
    explicit Parameters(void* block) : addresses{static_cast<void*>(&unused), block} {}
    Parameters(const Parameters&) = delete;
    Parameters& operator=(const Parameters&) = delete;

    void* unused = nullptr;
    std::array<void*, 2> addresses;
  };
  /// The driver reads all but its last member.
  struct KernelNode {
    KernelNode(Handle function, std::array<unsigned, 3> grid, std::array<unsigned, 3> block, unsigned shared_bytes,
               void* arguments)
        : function(function), grid(grid), block(block), shared_bytes(shared_bytes), own_parameters(arguments) {
      parameters = own_parameters.addresses.data();
    }

    Handle function;
    std::array<unsigned, 3> grid, block;
    unsigned shared_bytes;
    void** parameters = nullptr;
    std::array<void*, 3> unused{};
    Parameters own_parameters;
  };
  /// An edge of a graph that lets the later kernel start early.
  struct Edge {
    std::uint8_t from_port = 1, to_port = 0, type = 1;
    std::array<std::uint8_t, 5> reserved{};
  };

  void* library;
  Result (*initialize)(unsigned) = Symbol(library, "cuInit");
  Result (*error_text)(Result, const char**) = Symbol(library, "cuGetErrorString");
  Result (*device_count)(int*) = Symbol(library, "cuDeviceGetCount");
  Result (*device)(int*, int) = Symbol(library, "cuDeviceGet");
  Result (*device_name)(char*, int, int) = Symbol(library, "cuDeviceGetName");
  Result (*device_attribute)(int*, int, int) = Symbol(library, "cuDeviceGetAttribute");
  Result (*device_memory)(std::size_t*, int) = Symbol(library, "cuDeviceTotalMem_v2");
  Result (*retain_context)(Handle*, int) = Symbol(library, "cuDevicePrimaryCtxRetain");
  Result (*release_context)(int) = Symbol(library, "cuDevicePrimaryCtxRelease_v2");
  Result (*context_id)(Handle, unsigned long long*) = Symbol(library, "cuCtxGetId");
  Result (*get_context)(Handle*) = Symbol(library, "cuCtxGetCurrent");
  Result (*set_context)(Handle) = Symbol(library, "cuCtxSetCurrent");
  Result (*get_limit)(std::size_t*, int) = Symbol(library, "cuCtxGetLimit");
  Result (*set_limit)(int, std::size_t) = Symbol(library, "cuCtxSetLimit");
  Result (*create_stream)(Handle*, unsigned) = Symbol(library, "cuStreamCreate");
  Result (*synchronize)(Handle) = Symbol(library, "cuStreamSynchronize");
  Result (*capture_status)(Handle, int*) = Symbol(library, "cuStreamIsCapturing");
  Result (*exchange_capture_mode)(int*) = Symbol(library, "cuThreadExchangeStreamCaptureMode");
  Result (*upload)(void*, const void*, std::size_t, Handle) = Symbol(library, "cuMemcpyHtoDAsync_v2");
  Result (*download)(void*, const void*, std::size_t, Handle) = Symbol(library, "cuMemcpyDtoHAsync_v2");
  Result (*copy)(void*, const void*, std::size_t, Handle) = Symbol(library, "cuMemcpyDtoDAsync_v2");
  Result (*fill)(void*, unsigned char, std::size_t, Handle) = Symbol(library, "cuMemsetD8Async");
  Result (*synchronize_context)() = Symbol(library, "cuCtxSynchronize");
  Result (*pointer_attributes)(unsigned, const int*, void**, const void*) = Symbol(library, "cuPointerGetAttributes");
  Result (*allocate)(void**, std::size_t) = Symbol(library, "cuMemAlloc_v2");
  Result (*free)(void*) = Symbol(library, "cuMemFree_v2");
  Result (*create_pool)(Handle*, const PoolProperties*) = Symbol(library, "cuMemPoolCreate");
  Result (*set_pool_attribute)(Handle, int, void*) = Symbol(library, "cuMemPoolSetAttribute");
  Result (*allocate_in_order)(void**, std::size_t, Handle, Handle) = Symbol(library, "cuMemAllocFromPoolAsync");
  Result (*free_in_order)(void*, Handle) = Symbol(library, "cuMemFreeAsync");
  Result (*allocate_pinned)(void**, std::size_t, unsigned) = Symbol(library, "cuMemHostAlloc");
  Result (*pin)(void*, std::size_t, unsigned) = Symbol(library, "cuMemHostRegister_v2");
  Result (*unpin)(void*) = Symbol(library, "cuMemHostUnregister");
  Result (*create_event)(Handle*, unsigned) = Symbol(library, "cuEventCreate");
  Result (*record_event)(Handle, Handle) = Symbol(library, "cuEventRecord");
  Result (*await_event)(Handle) = Symbol(library, "cuEventSynchronize");
  Result (*queue_behind_event)(Handle, Handle, unsigned) = Symbol(library, "cuStreamWaitEvent");
  Result (*milliseconds_between)(float*, Handle, Handle) = Symbol(library, "cuEventElapsedTime");
  Result (*load_module)(Handle*, const void*) = Symbol(library, "cuModuleLoadData");
  Result (*function)(Handle*, Handle, const char*) = Symbol(library, "cuModuleGetFunction");
  Result (*function_attribute)(int*, int, Handle) = Symbol(library, "cuFuncGetAttribute");
  Result (*set_function_attribute)(Handle, int, int) = Symbol(library, "cuFuncSetAttribute");
  Result (*launch)(const LaunchConfiguration*, Handle, void**, void**) = Symbol(library, "cuLaunchKernelEx");
  Result (*create_graph)(Handle*, unsigned) = Symbol(library, "cuGraphCreate");
  Result (*add_node)(Handle*, Handle, const Handle*, std::size_t,
                     const KernelNode*) = Symbol(library, "cuGraphAddKernelNode_v2");
  /// This is null before CUDA 12.3.
  Result (*add_edges)(Handle, const Handle*, const Handle*, const Edge*,
                      std::size_t) = reinterpret_cast<decltype(add_edges)>(dlsym(library, "cuGraphAddDependencies_v2"));
  Result (*instantiate)(Handle*, Handle, unsigned long long) = Symbol(library, "cuGraphInstantiateWithFlags");
  Result (*change_node)(Handle, Handle, const KernelNode*) = Symbol(library, "cuGraphExecKernelNodeSetParams_v2");
  Result (*launch_graph)(Handle, Handle) = Symbol(library, "cuGraphLaunch");
  Result (*destroy_executable)(Handle) = Symbol(library, "cuGraphExecDestroy");
  Result (*destroy_graph)(Handle) = Symbol(library, "cuGraphDestroy");
  Result (*create_link)(unsigned, int*, void**, Handle*) = Symbol(library, "cuLinkCreate_v2");
  Result (*add_to_link)(Handle, int, const void*, std::size_t, const char*, unsigned, int*,
                        void**) = Symbol(library, "cuLinkAddData_v2");
  Result (*complete_link)(Handle, char**, std::size_t*) = Symbol(library, "cuLinkComplete");
  Result (*destroy_link)(Handle) = Symbol(library, "cuLinkDestroy");

  [[nodiscard]] const char* describe(Result result) const {
    const char* description = nullptr;
    error_text(result, &description);
    return description != nullptr ? description : "unknown error";
  }

  enum class Memory : std::uint8_t { pageable, shared, device };
  [[nodiscard]] Memory kind_of(const void* address) const {
    static constexpr std::array wanted = {memory_type, is_managed};
    unsigned type = 0;
    unsigned managed = 0;
    std::array<void*, 2> answers = {&type, &managed};
    if (pointer_attributes(wanted.size(), wanted.data(), answers.data(), address) != 0 || type == 0)
      return Memory::pageable;
    return type == device_type && managed == 0 ? Memory::device : Memory::shared;
  }

  /// Returns the ordinal of the GPU that has the memory, or a negative number if none has.
  [[nodiscard]] int ordinal_of(const void* address) const {
    int ordinal = -1;
    void* answer = &ordinal;
    pointer_attributes(1, &device_ordinal, &answer, address);
    return ordinal;
  }

  /// Returns machine code for the current context's GPU.
  [[nodiscard]] std::string compile(const std::string& ptx) const {
    Handle link = nullptr;
    check(create_link(0, nullptr, nullptr, &link), "start its compiler");
    const std::unique_ptr<void, Result (*)(Handle)> owner(link, destroy_link);
    check(add_to_link(link, ptx_input, ptx.c_str(), ptx.size() + 1, "ferry", 0, nullptr, nullptr), "compile PTX");
    char* cubin = nullptr;
    std::size_t size = 0;
    check(complete_link(link, &cubin, &size), "link PTX");
    return {cubin, size};
  }

  /// Takes the result of an allocation.
  [[nodiscard]] bool has_room(Result result) const {
    if (result == out_of_memory || result == invalid_value) // An absurd size is invalid.
      return false;
    check(result, "allocate memory");
    return true;
  }

  /// Fails unless the result is a success. `attempt` completes the sentence "NVIDIA's driver could not ...".
  void check(Result result, const char* attempt) const {
    if (result != 0) [[unlikely]]
      fail("NVIDIA's driver could not ", attempt, ": ", describe(result));
  }
};

/// Makes a context current for a scope. Afterwards the program's own CUDA code has the context that it had, or none.
class ContextGuard {
public:
  /// Once the driver has shut down, it does nothing.
  ContextGuard(const CudaDriver& driver, CudaDriver::Handle context) : driver_(driver) {
    has_changed_ = driver.get_context(&previous_) == 0 && previous_ != context;
    if (has_changed_)
      driver.check(driver.set_context(context), "enter its context");
  }
  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;
  ~ContextGuard() {
    if (has_changed_)
      driver_.set_context(previous_);
  }

private:
  const CudaDriver& driver_;
  CudaDriver::Handle previous_ = nullptr;
  bool has_changed_;
};

} // namespace ferry::runtime
