// A layer for OpenCL's loader, which has a device pass for another. DISGUISE lists the changes.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): the loader's names.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "devices/opencl.hpp"

#include <cstdlib>
#include <cstring>

namespace {

// The runtime has its own copies of these numbers.
using ferry::runtime::OpenCl;
static_assert(OpenCl::platform_name == CL_PLATFORM_NAME && OpenCl::device_type == CL_DEVICE_TYPE &&
              OpenCl::compute_units == CL_DEVICE_MAX_COMPUTE_UNITS &&
              OpenCl::most_threads_along == CL_DEVICE_MAX_WORK_ITEM_SIZES &&
              OpenCl::address_bits == CL_DEVICE_ADDRESS_BITS &&
              OpenCl::largest_allocation == CL_DEVICE_MAX_MEM_ALLOC_SIZE &&
              OpenCl::float_abilities == CL_DEVICE_SINGLE_FP_CONFIG &&
              OpenCl::local_memory == CL_DEVICE_LOCAL_MEM_SIZE && OpenCl::device_name == CL_DEVICE_NAME &&
              OpenCl::device_version == CL_DEVICE_VERSION && OpenCl::extensions == CL_DEVICE_EXTENSIONS &&
              OpenCl::intermediate_languages == CL_DEVICE_IL_VERSION &&
              OpenCl::atomic_abilities == CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES &&
              OpenCl::has_generic_space == CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT &&
              OpenCl::host_memory_abilities == CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL &&
              OpenCl::device_memory_abilities == CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL &&
              OpenCl::system_memory_abilities == CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL);
static_assert(OpenCl::gpu_type == CL_DEVICE_TYPE_GPU && OpenCl::any_type == CL_DEVICE_TYPE_ALL &&
              OpenCl::has_subnormals == CL_FP_DENORM &&
              OpenCl::rounds_quotients == CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT &&
              OpenCl::acquires_and_releases == CL_DEVICE_ATOMIC_ORDER_ACQ_REL &&
              OpenCl::has_device_scope == CL_DEVICE_ATOMIC_SCOPE_DEVICE);
static_assert(OpenCl::queue_properties == CL_QUEUE_PROPERTIES && OpenCl::is_profiled == CL_QUEUE_PROFILING_ENABLE &&
              OpenCl::build_log == CL_PROGRAM_BUILD_LOG && OpenCl::most_threads == CL_KERNEL_WORK_GROUP_SIZE &&
              OpenCl::time_of_end == CL_PROFILING_COMMAND_END && OpenCl::memory_type == CL_MEM_ALLOC_TYPE_INTEL &&
              OpenCl::unknown_memory == CL_MEM_TYPE_UNKNOWN_INTEL &&
              OpenCl::reaches_host_memory == CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL &&
              OpenCl::reaches_device_memory == CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL &&
              OpenCl::reaches_shared_memory == CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL);

constexpr std::size_t small_block = 64;
const cl_icd_dispatch* real = nullptr;

bool wants(const char* change) { return std::strstr(std::getenv("DISGUISE"), change) != nullptr; }

cl_int answer(const auto& value, std::size_t room, void* to, std::size_t* size) {
  if (size != nullptr)
    *size = sizeof value;
  if (to != nullptr && room < sizeof value)
    return CL_INVALID_VALUE;
  if (to != nullptr)
    std::memcpy(to, &value, sizeof value);
  return CL_SUCCESS;
}

cl_int device_info(cl_device_id device, cl_device_info which, std::size_t room, void* to, std::size_t* size) {
  if (which == CL_DEVICE_NAME)
    return answer("Mock", room, to, size);
  if (which == CL_DEVICE_TYPE && wants("gpu"))
    return answer(cl_device_type{CL_DEVICE_TYPE_GPU}, room, to, size);
  if (which == CL_DEVICE_IL_VERSION && wants("no-spirv"))
    return answer("", room, to, size);
  if (which == CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL && wants("no-unified-memory"))
    return CL_INVALID_VALUE;
  if (which == CL_DEVICE_EXTENSIONS && wants("no-options"))
    return answer("cl_intel_unified_shared_memory cl_khr_fp64_is_missing", room, to, size);
  if (which == CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL && wants("small"))
    return answer(cl_bitfield{0}, room, to, size);
  if (which == CL_DEVICE_LOCAL_MEM_SIZE && wants("small"))
    return answer(cl_ulong{16 << 10}, room, to, size);
  if (which == CL_DEVICE_MAX_MEM_ALLOC_SIZE && wants("small"))
    return answer(cl_ulong{64 << 20}, room, to, size);
  return real->clGetDeviceInfo(device, which, room, to, size);
}

cl_int kernel_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info which, std::size_t room, void* to,
                   std::size_t* size) {
  if (which == CL_KERNEL_WORK_GROUP_SIZE && wants("small"))
    return answer(small_block, room, to, size);
  return real->clGetKernelWorkGroupInfo(kernel, device, which, room, to, size);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const std::size_t* first, const std::size_t* all,
              const std::size_t* block, cl_uint count, const cl_event* before, cl_event* event) {
  if (wants("small") && block[0] * block[1] * block[2] > small_block)
    return CL_INVALID_WORK_GROUP_SIZE;
  return real->clEnqueueNDRangeKernel(queue, kernel, rank, first, all, block, count, before, event);
}

cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             void (*notify)(cl_program, void*), void* context) {
  return real->clBuildProgram(program, count, devices, wants("refuses") ? "-no-such-option" : options, notify, context);
}

} // namespace

cl_int clGetLayerInfo(cl_layer_info /*which*/, std::size_t room, void* to, std::size_t* size) {
  return answer(cl_layer_api_version{CL_LAYER_API_VERSION_100}, room, to, size);
}

cl_int clInitLayer(cl_uint /*count*/, const cl_icd_dispatch* next, cl_uint* own_count, const cl_icd_dispatch** own) {
  static cl_icd_dispatch changed;
  changed.clGetDeviceInfo = device_info;
  changed.clBuildProgram = build;
  changed.clGetKernelWorkGroupInfo = kernel_info;
  changed.clEnqueueNDRangeKernel = launch;
  real = next;
  *own = &changed;
  *own_count = sizeof changed / sizeof(void*);
  return CL_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
