// Stands in for libcuda.so.1, with one GPU whose memory is the host's and whose kernels do nothing.
// It prints the calls that tests look for. MOCK_INIT is what cuInit returns, and MOCK_SM the GPU's architecture.
// mock_driver.py adds every other function, as one that succeeds.
#include <elf.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

template <class T> int give(T* place, T value) {
  *place = value;
  return 0;
}

int handle(void** place) {
  static int anything = 0;
  return give<void*>(place, &anything);
}

int copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
extern "C" {
int cuInit() {
  std::puts("driver: cuInit");
  return setting("MOCK_INIT", 0);
}
int cuDevicePrimaryCtxRetain(void** context) {
  std::puts("driver: context");
  return handle(context);
}
int cuLaunchKernel() { return std::puts("driver: launch") < 0; }
int cuLaunchKernelEx() { return cuLaunchKernel(); }
int cuStreamWaitEvent() { return std::puts("driver: wait for an event") < 0; }

int cuGetErrorString(int /*error*/, const char** text) { return give(text, "a mock failure"); }
int cuDriverGetVersion(int* version) { return give(version, 12040); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device) { return give(device, 0); }
int cuDeviceGetName(char* name) { return copy(name, "Mock GPU", sizeof "Mock GPU"); }
int cuDeviceGetUuid(char* uuid) { return copy(uuid, "0123456789abcdef", 16); }
int cuDeviceTotalMem_v2(std::size_t* bytes) { return give(bytes, std::size_t{1} << 30); }
int cuDeviceGetAttribute(int* value, int which) {
  const int major = 75;
  const int minor = 76;
  const int architecture = setting("MOCK_SM", 90);
  if (which == major)
    return give(value, architecture / 10);
  return give(value, which == minor ? architecture % 10 : 1024);
}
int cuFuncGetAttribute(int* value, int which) { return give(value, which == 0 ? 1024 : 0); }
int cuFuncGetParamInfo(void* /*function*/, std::size_t number, std::size_t* offset, std::size_t* size) {
  return number == 0 ? give<std::size_t>(offset, 0) + give(size, sizeof(void*)) : 1;
}
int cuStreamCreate(void** stream) { return handle(stream); }
int cuEventCreate(void** event) { return handle(event); }
int cuModuleLoadData(void** module) { return handle(module); }
int cuModuleLoadDataEx(void** module) { return handle(module); }
int cuModuleGetFunction(void** function) { return handle(function); }
int cuLinkCreate_v2(unsigned /*count*/, void* /*options*/, void* /*values*/, void** link) { return handle(link); }
int cuLinkComplete(void* /*link*/, const void** cubin, std::size_t* size) {
  const int wide_addresses = 0x400;
  static Elf64_Ehdr header;
  copy(header.e_ident, ELFMAG "\2\1\1\63\7", 9); // 64 bits, little-endian, version 7 of CUDA's ABI.
  header.e_type = ET_EXEC;
  header.e_machine = EM_CUDA;
  header.e_flags = setting("MOCK_SM", 90) | wide_addresses;
  return give<const void*>(cubin, &header) + give(size, sizeof header);
}

int cuMemAlloc_v2(void** memory, std::size_t bytes) {
  return give(memory, std::aligned_alloc(4096, (bytes | 4095) + 1));
}
int cuMemAllocHost_v2(void** memory, std::size_t bytes) { return cuMemAlloc_v2(memory, bytes); }
int cuMemHostAlloc(void** memory, std::size_t bytes) { return cuMemAlloc_v2(memory, bytes); }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
}
// NOLINTEND(readability-identifier-naming)
