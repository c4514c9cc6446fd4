#include "memory.hpp"

#include "measure.hpp"

#include <ferry/ferry.hpp>

#include <unistd.h>

#include <cstdio>
#include <fstream>

#ifdef FERRY_BENCH_CUDA
#include "variants/cuda_support.hpp"
#endif

namespace {

int rounds_for(std::size_t bytes) { return bytes > (std::size_t{4} << 20) ? 7 : 101; }

/// Adds CUDA's copy of `host`, if there is a GPU, and times them all.
std::vector<Measurement> beside_cuda(const Contestant& ferry, std::vector<char>& host, [[maybe_unused]] bool is_in) {
#ifdef FERRY_BENCH_CUDA
  if (ferry::Device::current().is_gpu()) {
    const DeviceMemory device = allocate(host.size());
    const auto copy = [&] {
      check(is_in ? cudaMemcpy(device.get(), host.data(), host.size(), cudaMemcpyHostToDevice)
                  : cudaMemcpy(host.data(), device.get(), host.size(), cudaMemcpyDeviceToHost));
      if (is_in) // It may return before the last of its pinned buffers has gone.
        check(cudaStreamSynchronize(nullptr));
    };
    return medians_in_turns({{"cuda", [&] { return microseconds_for(copy); }}, ferry}, rounds_for(host.size()));
  }
#endif
  return medians_in_turns({ferry}, rounds_for(host.size()));
}

long host_bytes() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGE_SIZE);
}

long device_bytes() {
  std::array<std::size_t, 2> free_and_total{};
#ifdef FERRY_BENCH_CUDA
  if (ferry::Device::current().is_gpu())
    check(cudaMemGetInfo(&free_and_total[0], &free_and_total[1]));
#endif
  return static_cast<long>(free_and_total[1] - free_and_total[0]);
}

void while_resident(const char* variant, std::string_view name, std::string_view size,
                    const std::function<void(const Repeat&)>& use) {
  const std::vector<Problem> all = problems();
  const Problem& problem = *std::ranges::find_if(
      all, [&](const Problem& candidate) { return candidate.name == name && candidate.size == size; });
  const Inputs inputs(problem);
  Results results = inputs.initial;
  variant_named(variant)->resident(problem.kernel, inputs.with(results), results.totals, use);
}

} // namespace

std::vector<Measurement> time_copy_in(std::size_t bytes) {
  std::vector<char> host(bytes, 1);
  const auto stage = [&] {
    ferry::Staged<const std::vector<char>> staged;
    return microseconds_for([&] {
      staged = ferry::preload(host);
      ferry::wait();
    });
  };
  return beside_cuda({"ferry", stage}, host, true);
}

std::vector<Measurement> time_copy_out(std::size_t bytes) {
  std::vector<char> host(bytes, 1);
  const auto release = [&] {
    auto staged = ferry::preload_mut(host);
    ferry::offload(bytes, [&](std::size_t i) { ++host[i]; });
    ferry::wait();
    return microseconds_for([&] { staged.release(); });
  };
  return beside_cuda({"ferry", release}, host, false);
}

std::vector<Measurement> time_copy_on_device([[maybe_unused]] std::size_t bytes) {
#ifdef FERRY_BENCH_CUDA
  if (ferry::Device::current().is_gpu()) {
    constexpr int repetitions = 50;
    const DeviceMemory from = allocate(bytes);
    const DeviceMemory to = allocate(bytes);
    const auto copy = [&] {
      for (int k = 0; k < repetitions; ++k)
        check(cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice));
      check(cudaDeviceSynchronize());
    };
    return medians_in_turns({{"cuda", [&] { return microseconds_for(copy) / repetitions; }}}, 5);
  }
#endif
  return {};
}

void report_memory() {
  // CUDA goes first: it gives all its memory back, where Ferry keeps some for later.
  if (ferry::Device::current().is_gpu() && variant_named("cuda") != nullptr)
    for (const char* variant : {"cuda", "ferry"})
      while_resident(variant, "ENERGY", "large", [&](const Repeat& repeat) {
        repeat(1);
        std::printf("ENERGY, large, with %s: %ld MiB of device memory in use\n", variant, device_bytes() >> 20);
      });
  while_resident("ferry", "TINY", "queued", [](const Repeat& repeat) {
    repeat(20'000);
    const long device = device_bytes();
    const long host = host_bytes();
    repeat(1'000'000);
    std::printf("a million launches: host memory %+ld bytes, device memory %+ld bytes\n", host_bytes() - host,
                device_bytes() - device);
  });
}
