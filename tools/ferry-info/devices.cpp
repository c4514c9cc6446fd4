#include "core/failure.hpp"
#include "core/settings.hpp"
#include "devices/cuda_driver.hpp"
#include "devices/cuda_setup.hpp"
#include "devices/device.hpp"
#include "devices/opencl_backend.hpp"
#include "reports.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>

namespace ferry::info {
namespace {

using namespace runtime;

void unusable(std::string_view why) { std::cout << "    cannot be used: " << why << '\n'; }

/// Linux lists the machine's cards whether or not they have a driver, also inside a container.
bool has_card_from(std::string_view vendor) {
  std::error_code no_bus;
  for (const auto& card : std::filesystem::directory_iterator("/sys/bus/pci/devices", no_bus)) {
    std::string maker;
    std::string kind;
    std::ifstream(card.path() / "vendor") >> maker;
    std::ifstream(card.path() / "class") >> kind;
    if (maker == vendor && (kind.starts_with("0x03") || kind.starts_with("0x12"))) // A display or an accelerator.
      return true;
  }
  return false;
}

/// Prints the device's name. The device lasts as long as the process, as the runtime expects.
Device& introduce(abi::DeviceId id, std::unique_ptr<Backend> backend) {
  Device& device = immortal<std::deque<Device>>().emplace_back(id, std::move(backend));
  std::cout << "  " << device.name() << (device.backend().traits().is_gpu ? ", " + device.backend().architecture() : "")
            << '\n';
  return device;
}

/// Starts the device, and says which image of each program it would run.
void try_out(Device& device, std::span<const Program> programs) {
  try {
    static_cast<void>(device.acquire());
  } catch (const Failure& failure) {
    return unusable(failure.message +
                    (device.id().family == abi::Family::cuda ? "; nvidia-smi shows what else is using it" : ""));
  }
  if (programs.empty())
    std::cout << "    ready\n";
  for (const Program& program : programs) {
    const Program* const alone = &program;
    std::string obstacle = device.kernels().obstacle_for(program);
    if (obstacle.empty())
      obstacle = device.try_to_start({&alone, 1});
    if (!obstacle.empty()) {
      unusable(obstacle);
      continue;
    }
    const Image& image = *device.queue().drain().load_image(program);
    std::cout << "    runs " << program.source << " from its " << image.arch << ' ' << image.form() << '\n';
  }
}

void report_nvidia(std::span<const Program> programs) {
  void* library = open_cuda_driver();
  if (library == nullptr) {
    const std::string why = dlerror();
    std::cout << "  NVIDIA: no driver (" << why << ")\n";
    if (has_card_from("0x10de"))
      unusable("a GPU is fitted, so install NVIDIA's driver, or give the container the GPU (docker run --gpus all)");
    return;
  }
  std::cout << "  NVIDIA's driver, for CUDA " << spell_cuda_version(cuda_version(library)) << '\n';
  Discovery found = discover_cuda();
  for (const std::string& obstacle : found.obstacles)
    unusable(obstacle);
  if (found.backends.empty() && found.obstacles.empty())
    unusable(text("it shows no GPU; ", advice_for_cuda_error(CudaDriver::no_device)));
  for (std::int32_t ordinal = 0; std::unique_ptr<Backend>& backend : found.backends) {
    Device& gpu = introduce({.family = abi::Family::cuda, .ordinal = ordinal++}, std::move(backend));
    if (constexpr int oldest = 70; std::stoi(gpu.backend().architecture().substr(3)) < oldest)
      unusable("Ferry needs sm_70 or later");
    else
      try_out(gpu, programs);
  }
}

void report_amd(std::span<const Program> programs) {
  Discovery found = discover_amd();
  if (found.backends.empty())
    std::cout << "  AMD: no GPU that ROCm offers\n";
  for (const std::string& obstacle : found.obstacles)
    unusable(obstacle);
  if (found.backends.empty() && found.obstacles.empty() && has_card_from("0x1002"))
    unusable("a GPU is fitted, so load the module amdgpu, give the container /dev/kfd and /dev/dri, or check "
             "ROCR_VISIBLE_DEVICES");
  for (std::int32_t ordinal = 0; std::unique_ptr<Backend>& backend : found.backends)
    try_out(introduce({.family = abi::Family::amd, .ordinal = ordinal++}, std::move(backend)), programs);
}

void report_opencl(std::span<const Program> programs) {
  const bool has_loader = open_opencl_loader() != nullptr;
  if (!has_loader)
    std::cout << "  OpenCL: no loader (" << dlerror() << ")\n";
  Discovery found = discover_opencl();
  bool has_gpu = false;
  for (std::int32_t ordinal = 0; std::unique_ptr<Backend>& backend : found.backends) {
    Device& device = introduce({.family = abi::Family::opencl, .ordinal = ordinal++}, std::move(backend));
    if (device.backend().traits().must_be_named)
      std::cout << "    is no GPU, so only FERRY_DEVICE=" << spell(device.id()) << " chooses it\n";
    else
      has_gpu = true;
    try_out(device, programs);
  }
  if (has_loader && (found.backends.empty() || !found.obstacles.empty()))
    std::cout << (found.obstacles.empty() ? "  OpenCL: no device\n" : "  OpenCL: devices that lack something\n");
  for (const std::string& obstacle : found.obstacles)
    unusable(obstacle);
  if (!has_gpu && has_card_from("0x8086"))
    std::cout << "  Intel: a GPU is fitted, but OpenCL does not offer it: install Intel's driver (intel-opencl-icd), "
                 "and join the group 'render' or give the container /dev/dri\n";
}

} // namespace

void report_devices(std::span<const Program> programs) {
  std::cout << "Devices:\n";
  try {
    report_nvidia(programs);
  } catch (const Failure& failure) {
    unusable(failure.message);
  }
  report_amd(programs);
  report_opencl(programs);
  Discovery cpus = discover_cpu();
  try_out(introduce({.family = abi::Family::cpu, .ordinal = 0}, std::move(cpus.backends.front())), programs);
  std::cout << "    cpu:1 to cpu:" << cpus.backends.size() - 1 << " are the same\n";
}

} // namespace ferry::info
