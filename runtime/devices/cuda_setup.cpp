#include "devices/cuda_setup.hpp"

#include "core/settings.hpp"
#include "devices/cuda_gpu.hpp"

namespace ferry::runtime {
namespace {

/// Says why the driver is too old. Returns nothing if it is recent enough, or does not give its version.
std::string obstacle_of_age(void* library) {
  struct Release {
    int cuda, driver;
    const char* user;
  };
  // libomptarget needs `cuFuncGetParamInfo`, from CUDA 12.4. Ferry needs `cuCtxGetId`, from 12.0.
  const Release oldest =
      immortal<Settings>().blocking ? Release{12040, 550, "FERRY_LAUNCH=blocking"} : Release{12000, 525, "Ferry"};
  const int version = cuda_version(library);
  if (version == 0 || version >= oldest.cuda)
    return {};
  return text("NVIDIA's driver is for CUDA ", spell_cuda_version(version), ", but ", oldest.user, " needs ",
              spell_cuda_version(oldest.cuda), ": upgrade the driver to ", oldest.driver, " or later");
}

Discovery discover_with(void* library) {
  if (std::string obstacle = obstacle_of_age(library); !obstacle.empty())
    return {.obstacles = {std::move(obstacle)}};
  const CudaDriver driver{.library = library};
  Discovery found;
  int count = 0;
  if (const CudaDriver::Result result = driver.initialize(0); result == 0)
    driver.check(driver.device_count(&count), "count its devices");
  else if (result != CudaDriver::no_device)
    found.obstacles.push_back(
        text("NVIDIA's driver does not start: ", driver.describe(result), " (", advice_for_cuda_error(result), ")"));
  const auto make = immortal<Settings>().blocking ? make_blocking_cuda_gpu : make_queued_cuda_gpu;
  for (int ordinal = 0; ordinal < count; ++ordinal)
    found.backends.push_back(make(driver, ordinal));
  return found;
}

} // namespace

void* open_cuda_driver() { return dlopen(CudaDriver::soname, RTLD_NOW | RTLD_LOCAL); }

int cuda_version(void* driver) {
  int version = 0;
  int (*const ask)(int*) = Symbol(driver, "cuDriverGetVersion");
  ask(&version);
  return version;
}

std::string spell_cuda_version(int version) { return text(version / 1000, '.', version % 1000 / 10); }

std::string_view advice_for_cuda_error(int result) {
  switch (result) {
  case 2:
    return "free some of the GPU's memory; under AddressSanitizer, add protect_shadow_gap=0 to ASAN_OPTIONS";
  case 34:
    return "this libcuda.so.1 is the toolkit's stub: take its 'stubs' folder out of LD_LIBRARY_PATH";
  case 100:
    return "check CUDA_VISIBLE_DEVICES, and that a container was given the GPU (docker run --gpus all)";
  case 802:
    return "start the service nvidia-fabricmanager";
  case 803:
    return "the driver's library and its kernel module differ in version: reboot if the driver was upgraded";
  case 804:
    return "take the 'compat' folder of the toolkit out of the library path, or upgrade the driver";
  default:
    return "check that nvidia-smi works, that the module nvidia-uvm is loaded, and that /dev/nvidia* can be opened";
  }
}

Discovery discover_cuda() {
  immortal<Settings>(); // A mistyped setting must fail here, and not be blamed on the driver below.
  try {
    void* library = open_cuda_driver();
    return library != nullptr ? discover_with(library) : Discovery();
  } catch (const Failure& failure) { // A driver that lacks a function is no reason to refuse the other devices.
    return {.obstacles = {text("NVIDIA's driver is too old or is broken (", failure.reason(), ")")}};
  }
}

} // namespace ferry::runtime
