// Uses NVIDIA's driver beside Ferry. It checks no kernel's results, so it runs on the mock driver too.
#include "check.hpp"
#include "small_stack.hpp"

#include <ferry/interop.hpp>
#include <ferry/pinned.hpp>

#include <dlfcn.h>

#include <cfenv>
#include <thread>

namespace {

template <class... Arguments> void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  report_unless(reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...) == 0, name);
}

void* current_context() {
  void* context = nullptr;
  call_driver("cuCtxGetCurrent", &context);
  return context;
}

void launch_on(const ferry::Device& device, std::span<int> y) {
  ferry::offload(device, y.size(), [&](std::size_t i) { y[i] += 1; });
}

void launch_on(const ferry::Device& device) {
  std::vector<int> y(10);
  launch_on(device, y);
}

void use_everything(const ferry::Device& device) {
  std::vector<int> large(std::size_t{1} << 22); // Its copies take several threads.
  launch_on(device, large);
  ferry::offload_args(device, [](ferry::Stream, std::span<int>) { REQUIRE(current_context() != nullptr); }, large);
  const auto staged = ferry::preload(device, large);
  const ferry::Buffer<int> first(device, counting<int>(100));
  REQUIRE(ferry::Buffer<int>(device, first).to_vector()[99] == 99);
  const std::vector<int, ferry::PinnedAllocator<int>> pinned(100);
  require_error({"out of memory"}, [&] { const ferry::Buffer<char> huge(device, std::size_t{1} << 50); });
  ferry::wait();
}

void contexts_stay_as_they_are() {
  use_everything(ferry::Device::current());
  REQUIRE(current_context() == nullptr);
  int count = 0;
  call_driver("cuDeviceGetCount", &count);
  for (int gpu = 0; gpu < count; ++gpu) {
    unsigned flags = 0;
    int is_active = 0;
    call_driver("cuDevicePrimaryCtxGetState", gpu, &flags, &is_active);
    REQUIRE((is_active != 0) == (gpu == ferry::Device::current().id().ordinal));
  }

  const std::jthread other([] {
    void* own = nullptr;
    call_driver("cuCtxCreate_v2", &own, 0U, 0);
    for (int round = 0; round < 2; ++round)
      for (const ferry::Device& device : ferry::Device::all()) {
        if (device.is_gpu())
          use_everything(device);
        REQUIRE(current_context() == own);
      }
  });
}

/// `cudaDeviceReset` makes the first of these calls, and the CUDA runtime's next use the second.
void reset_is_an_error(bool starts_again) {
  const ferry::Device gpu = ferry::Device::current();
  std::vector<int> y(1000);
  ferry::Buffer<int> kept(gpu, 1000);
  auto staged = ferry::preload_mut(y);
  launch_on(gpu, y);
  ferry::wait();
  call_driver("cuDevicePrimaryCtxReset_v2", 0);
  if (void* context = nullptr; starts_again)
    call_driver("cuDevicePrimaryCtxRetain", &context, 0);

  require_error({"has reset"}, [&] { launch_on(gpu); });
  require_error({"has reset"}, [&] { static_cast<void>(kept.to_vector()); });
  require_error({"has reset"}, [&] { staged.release(); });
  require_error({"has reset"}, [&] { const ferry::Buffer<int> fresh(gpu, 10); });
  launch_on(ferry::Device::cpu());
  ferry::wait();
}

struct LaunchesLast {
  LaunchesLast() = default;
  LaunchesLast(const LaunchesLast&) = delete;
  LaunchesLast& operator=(const LaunchesLast&) = delete;
  ~LaunchesLast() {
    if (is_wanted)
      launch_on(ferry::Device::current());
  }
  bool is_wanted = false;
} launches_last;

} // namespace

int main(int /*count*/, char** arguments) try {
  const std::string_view task = arguments[1];
  if (task == "contexts") {
    contexts_stay_as_they_are();
  } else if (task == "frail-thread") {
    run_on_small_stack([] {
      feenableexcept(FE_INEXACT);
      use_everything(ferry::Device::current());
    });
  } else if (task == "reset" || task == "reset-and-start") {
    reset_is_an_error(task != "reset");
  } else {
    launch_on(ferry::Device::current());
    std::printf("launched on %s\n", ferry::Device::current().name().c_str());
    launches_last.is_wanted = true;
    if (task == "end-with-reset")
      call_driver("cuDevicePrimaryCtxReset_v2", 0);
  }
} catch (const ferry::Error& error) {
  std::puts(error.what());
  return 1;
}
