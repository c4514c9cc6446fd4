// With a mock driver, which says where each launch goes and when the host waits.
// RUN: rm -rf %t.d && %{mock-driver} %t.d
// RUN: env CUDA_HOME=%t.none %build %s -fplugin-arg-ferry-arch=sm_75 %t.d/libcuda.so.1 -o %t
// RUN: env -u FERRY_DEVICE LD_PRELOAD=%t.d/libcuda.so.1 MOCK_WAITS=1 %t | FileCheck %s
#include "check.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void** context, int gpu);
int cuCtxSetCurrent(void* context);
int cuMemAlloc_v2(int** memory, std::size_t bytes);
int cuStreamCreate(void** stream, unsigned flags);
int cuStreamBeginCapture_v2(void* stream);
int cuStreamEndCapture(void* stream);
}
// NOLINTEND(readability-identifier-naming)

int main() {
  void* context = nullptr;
  void* stream = nullptr;
  int* memory = nullptr;
  REQUIRE(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxSetCurrent(context) == 0 &&
          cuMemAlloc_v2(&memory, 200 * sizeof(int)) == 0 && cuStreamCreate(&stream, 0) == 0);
  const auto scatter = [](std::span<int> to, std::span<const int> places) {
    ferry::offload(100, [=](int i) { to[places[i]] = i; });
  };
  const auto fill = [](std::span<int> to) { ferry::offload(100, [=](int i) { to[i] = i; }); };

  // The GPU can start within a capture, although that needs memory.
  REQUIRE(cuStreamBeginCapture_v2(stream) == 0);
  {
    const ferry::StreamScope scope(stream);
    REQUIRE(ferry::Device::current().is_gpu());
  }
  REQUIRE(cuStreamEndCapture(stream) == 0);
  ferry::Buffer<int> buffer(100);
  fill(buffer);
  ferry::wait();

  const ferry::StreamScope scope(stream);
  {
    // CHECK: lent memory
    // CHECK-NOT: wait
    // CHECK-COUNT-7: launch on GPU 0, on the program's stream
    // CHECK-NOT: driver
    std::puts("lent memory");
    const auto all = ferry::lend(memory, 200);
    const auto places = ferry::lend(static_cast<const int*>(memory) + 100, 100);
    fill(all.get());
    scatter(all.get().first(100), places.get()); // It stores its table, inspects in three passes, and runs.
    ferry::offload(100, [=, first = memory + 100](int i) { memory[i] = *first + i; });
  }

  // CHECK: a buffer
  // CHECK-NEXT: wait for an event
  // CHECK-NEXT: launch on GPU 0{{$}}
  // CHECK-NEXT: wait for an event
  std::puts("a buffer");
  fill(buffer);

  // CHECK-NEXT: a capture
  // CHECK-NEXT: wait for Ferry's stream
  // CHECK-NEXT: launch on GPU 0, on the program's stream
  // CHECK-NEXT: the end
  std::puts("a capture");
  REQUIRE(cuStreamBeginCapture_v2(stream) == 0);
  fill(buffer);
  std::vector<int> host(100);
  require_error({"'to' is the host's", "cannot be captured"}, [&] { fill(host); });
  require_error({"'Buffer' must be copied", "cannot be captured"}, [&] { buffer.copy_to(host); });
  REQUIRE(cuStreamEndCapture(stream) == 0);
  std::puts("the end");
}
