// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <immintrin.h>

#include <thread>

enum Side : char { host, cpu_device, gpu };

Side side() {
#if defined(__NVPTX__) || defined(__AMDGCN__) || defined(__SPIRV__)
  return gpu;
#elif defined(FERRY_DEVICE_PASS)
  return cpu_device;
#else
  return host;
#endif
}

[[ferry::kernel]] void mark(int i, std::vector<Side>& out) { out[i] = side(); }

// None of this could be compiled for a GPU.
thread_local long double total = 1;

void host_only() {
  asm volatile("rdtsc" : : : "rax", "rdx");
  const __float128 wide = 2;
  std::thread([&] { total += static_cast<long double>(wide) + _mm_cvtss_f32(_mm_sqrt_ss(_mm_set1_ps(4))); }).join();
}

[[gnu::target_clones("avx2", "default")]] int square(int n) { return n * n; }

int main() {
  host_only();
  REQUIRE(square(3) == 9);
  REQUIRE(side() == host);
  REQUIRE(std::ranges::count(ferry::Device::all(), ferry::Device::current()) == 1);
  for (const ferry::Device& device : ferry::Device::all()) {
    std::vector<Side> out(64);
    ferry::offload<mark>(device, out.size(), out);
    REQUIRE(all_equal(out, device.is_gpu() ? gpu : cpu_device));
  }
}
