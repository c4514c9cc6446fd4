// OpenCL's loader, and Intel's extension for unified shared memory. The declarations are here so that Ferry builds
// without OpenCL.
#pragma once

#include "core/shared_library.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace ferry::runtime {

/// The loader's functions, and the values of those constants in cl.h and cl_ext.h that Ferry needs.
struct OpenCl {
  using Status = std::int32_t;
  using Count = std::uint32_t;
  using Bits = std::uint64_t;
  using Size = std::size_t;
  using Handle = void*;

  static constexpr const char* soname = "libOpenCL.so.1";
  static constexpr Count platform_name = 0x902;
  // What a device can be asked.
  static constexpr Count device_type = 0x1000, compute_units = 0x1002, most_threads_along = 0x1005;
  static constexpr Count address_bits = 0x100D, largest_allocation = 0x1010, float_abilities = 0x101B;
  static constexpr Count local_memory = 0x1023, device_name = 0x102B, device_version = 0x102F, extensions = 0x1030;
  static constexpr Count intermediate_languages = 0x105B, atomic_abilities = 0x1063, has_generic_space = 0x1069;
  static constexpr Count host_memory_abilities = 0x4190, device_memory_abilities = 0x4191;
  static constexpr Count system_memory_abilities = 0x4194;
  static constexpr Bits gpu_type = 1 << 2, any_type = 0xFFFFFFFF;
  static constexpr Bits has_subnormals = 1 << 0, rounds_quotients = 1 << 7; // Of `float`.
  static constexpr Bits acquires_and_releases = 1 << 1, has_device_scope = 1 << 5;

  static constexpr Bits queue_properties = 0x1093, is_profiled = 1 << 1;
  static constexpr Count build_log = 0x1183, most_threads = 0x11B0, time_of_end = 0x1283;
  static constexpr Count memory_type = 0x419A, unknown_memory = 0x4196;
  static constexpr Count reaches_host_memory = 0x4200, reaches_device_memory = 0x4201, reaches_shared_memory = 0x4202;

  void* library;
  Status (*list_platforms)(Count, Handle*, Count*) = Symbol(library, "clGetPlatformIDs");
  Status (*platform_info)(Handle, Count, Size, void*, Size*) = Symbol(library, "clGetPlatformInfo");
  Status (*list_devices)(Handle, Bits, Count, Handle*, Count*) = Symbol(library, "clGetDeviceIDs");
  Status (*device_info)(Handle, Count, Size, void*, Size*) = Symbol(library, "clGetDeviceInfo");
  void* (*find_extension)(Handle, const char*) = Symbol(library, "clGetExtensionFunctionAddressForPlatform");
  Handle (*create_context)(const void*, Count, const Handle*, void*, void*, Status*) = Symbol(library,
                                                                                              "clCreateContext");
  Handle (*create_queue)(Handle, Handle, const Bits*, Status*) = Symbol(library, "clCreateCommandQueueWithProperties");
  Handle (*create_program)(Handle, const void*, Size, Status*) = Symbol(library, "clCreateProgramWithIL");
  Status (*build)(Handle, Count, const Handle*, const char*, void*, void*) = Symbol(library, "clBuildProgram");
  Status (*build_info)(Handle, Handle, Count, Size, void*, Size*) = Symbol(library, "clGetProgramBuildInfo");
  Status (*release_program)(Handle) = Symbol(library, "clReleaseProgram");
  Handle (*create_kernel)(Handle, const char*, Status*) = Symbol(library, "clCreateKernel");
  Status (*kernel_info)(Handle, Handle, Count, Size, void*, Size*) = Symbol(library, "clGetKernelWorkGroupInfo");
  Status (*configure_kernel)(Handle, Count, Size, const void*) = Symbol(library, "clSetKernelExecInfo");
  Status (*set_argument)(Handle, Count, Size, const void*) = Symbol(library, "clSetKernelArg");
  Status (*launch)(Handle, Handle, Count, const Size*, const Size*, const Size*, Count, const Handle*,
                   Handle*) = Symbol(library, "clEnqueueNDRangeKernel");
  Status (*mark)(Handle, Count, const Handle*, Handle*) = Symbol(library, "clEnqueueMarkerWithWaitList");
  Status (*event_times)(Handle, Count, Size, void*, Size*) = Symbol(library, "clGetEventProfilingInfo");
  Status (*release_event)(Handle) = Symbol(library, "clReleaseEvent");
  Status (*flush)(Handle) = Symbol(library, "clFlush");
  Status (*finish)(Handle) = Symbol(library, "clFinish");

  /// Returns the text that `ask(subject..., size, buffer, &size)` gives, or an empty one if it fails.
  static std::string text_from(const auto& ask, const auto&... subject) {
    Size size = 0;
    if (ask(subject..., 0, nullptr, &size) != 0)
      return {};
    std::vector<char> buffer(size + 1);
    ask(subject..., size, buffer.data(), nullptr);
    return buffer.data();
  }

  /// Returns the handles that `list(subject..., count, handles, &count)` gives.
  static std::vector<Handle> handles_from(const auto& list, const auto&... subject) {
    Count count = 0;
    std::vector<Handle> handles(list(subject..., 0, nullptr, &count) == 0 ? count : 0);
    if (!handles.empty())
      list(subject..., count, handles.data(), nullptr);
    return handles;
  }
};

/// One of a platform's devices.
struct OpenClDevice {
  OpenCl api;
  OpenCl::Handle platform, handle;

  [[nodiscard]] std::string text(OpenCl::Count which) const {
    return OpenCl::text_from(api.device_info, handle, which);
  }
  /// Returns `otherwise` if the device does not know the question. `T` must be the type that the specification gives.
  template <class T> [[nodiscard]] T fact(OpenCl::Count which, T otherwise = {}) const {
    api.device_info(handle, which, sizeof otherwise, &otherwise, nullptr);
    return otherwise;
  }
  [[nodiscard]] bool has_extension(const std::string& name) const {
    return (" " + text(OpenCl::extensions) + " ").find(" " + name + " ") != std::string::npos;
  }
  [[nodiscard]] std::string platform_name() const {
    return OpenCl::text_from(api.platform_info, platform, OpenCl::platform_name);
  }
  [[nodiscard]] bool is_gpu() const { return (fact<OpenCl::Bits>(OpenCl::device_type) & OpenCl::gpu_type) != 0; }
};

/// The functions of `cl_intel_unified_shared_memory`, which each platform has for itself.
struct UnifiedMemory {
  using Status = OpenCl::Status;
  using Count = OpenCl::Count;
  using Size = OpenCl::Size;
  using Handle = OpenCl::Handle;

  static constexpr const char* extension = "cl_intel_unified_shared_memory";

  const OpenClDevice& device;
  void* (*allocate_on_host)(Handle, const void*, Size, Count, Status*) = find("clHostMemAllocINTEL");
  void* (*allocate)(Handle, Handle, const void*, Size, Count, Status*) = find("clDeviceMemAllocINTEL");
  Status (*free)(Handle, void*) = find("clMemBlockingFreeINTEL");
  Status (*memory_info)(Handle, const void*, Count, Size, void*, Size*) = find("clGetMemAllocInfoINTEL");
  Status (*copy)(Handle, Count, void*, const void*, Size, Count, const Handle*, Handle*) = find("clEnqueueMemcpyINTEL");
  Status (*fill)(Handle, void*, const void*, Size, Size, Count, const Handle*, Handle*) = find("clEnqueueMemFillINTEL");

  [[nodiscard]] Symbol find(const char* name) const {
    void* function = device.api.find_extension(device.platform, name);
    if (function == nullptr)
      fail("its driver lacks ", name);
    return Symbol(function);
  }
};

} // namespace ferry::runtime
