// RUN: %plain -w -shared -fPIC -I%root/runtime %S/Inputs/disguise.cpp -o %t.so
// RUN: %build %s -fplugin-arg-ferry-arch=spirv,cpu -o %t
// DEFINE: %{machine} = %{on-opencl} OPENCL_LAYERS=%t.so FERRY_DEVICE=

// A CPU under OpenCL is used only if it is named. A GPU is chosen by default.
// RUN: %{machine} DISGUISE= %t 2>&1 | FileCheck %s --check-prefix=CPU --implicit-check-not=ferry:
// CPU: current: cpu:0, first: cpu:0
// RUN: %{machine} DISGUISE= FERRY_DEVICE=gpu not --crash %t 2>&1 | grep 'asks for a GPU, but there is none'
// RUN: %{machine} DISGUISE= FERRY_DEVICE=opencl %t 2>&1 | FileCheck %s --check-prefix=CHOSEN --implicit-check-not=ferry:
// RUN: %{machine} DISGUISE=gpu %t 2>&1 | FileCheck %s --check-prefix=CHOSEN --implicit-check-not=ferry:
// CHOSEN: current: opencl:0 (Mock), first: opencl:0 (Mock)

// RUN: %{machine} DISGUISE=gpu,no-spirv %t 2>&1 | FileCheck %s --check-prefix=MOVES-ON
// MOVES-ON: ferry: using cpu:0; Intel(R) OpenCL offers the Mock, but its driver takes no SPIR-V
// RUN: %{machine} DISGUISE=no-unified-memory FERRY_DEVICE=opencl:0 not --crash %t 2>&1 | FileCheck %s --check-prefix=NAMED
// NAMED: there is no device opencl:0: {{.*}} the Mock, but it has no unified shared memory

// RUN: %{machine} DISGUISE=gpu,no-options %t no-options
// RUN: %{machine} DISGUISE=gpu,small %t small
// RUN: %{machine} DISGUISE=gpu,refuses %t refuses

// RUN: %{machine} DISGUISE= ferry-info %t | FileCheck %s --check-prefix=INFO
// INFO:      spirv    SPIR-V        {{[0-9]+}} bytes
// INFO-NEXT: cpu      machine code
// INFO:      opencl:0 (Mock), spirv
// INFO-NEXT:   is no GPU, so only FERRY_DEVICE=opencl:0 chooses it
// INFO-NEXT:   runs {{.*}} from its spirv SPIR-V
// RUN: %{machine} DISGUISE=no-spirv ferry-info | grep 'cannot be used: .* the Mock, but its driver takes no SPIR-V'

// A program without SPIR-V does not open the loader.
// RUN: %{machine} DISGUISE=gpu LD_DEBUG=files %t 2>&1 | grep libOpenCL
// RUN: %build %{cpu} %root/test/builds/Inputs/saxpy.cpp -o %t.without
// RUN: %{machine} DISGUISE=gpu LD_DEBUG=files %t.without 2>&1 | not grep libOpenCL
#include "check.hpp"

#include <atomic>
#include <csignal>

namespace {

void count_up(int size) {
  std::vector<float> y(size);
  ferry::offload(size, [&](int i) { y[i] = static_cast<float>(i); });
  REQUIRE(y == counting<float>(size));
}

/// Only the kernels that need an option are lost with it.
void options_are_missing() {
  std::vector<double> y(10, 1);
  require_error({place(1), "computes with 'double'", "lacks cl_khr_fp64"}, [&] { //
    ferry::offload(y.size(), [&](int i) { y[i] *= 3; });
  });
  std::vector<long> totals(3);
  require_error({"atomic updates of 64 bits", "lacks cl_khr_int64_base_atomics"},
                [&] { ferry::offload(100, [&](int i) { std::atomic_ref(totals[i % 3]) += i; }); });
  REQUIRE(all_equal(y, 1) && all_equal(totals, 0));

  // Nor is a launch lost with the one that it would be fused with.
  std::vector<float> x(10, 1);
  require_error({"computes with 'double'"}, [&] {
    ferry::offload(10, [&](int i) { x[i] += 1; });
    ferry::offload(10, [&](int i) { y[i] *= x[i]; });
  });
  REQUIRE(all_equal(x, 2) && all_equal(y, 1));
  count_up(1000);
}

void limits_are_low() {
  count_up(100'000);
  std::vector<int> grid(300UL * 200);
  long total = 0;
  ferry::offload(ferry::Shape{300, 200}, [&](int row, int column) { total += grid[(row * 200) + column] = row; });
  REQUIRE(total == 200 * 299 * 300 / 2);

  require_error({"a block takes at most 64 threads, not 128"},
                [&] { ferry::offload(1, [&](ferry::Team<128> team) { grid[team.rank()] = team.reduce(1); }); });
  require_error({"bytes of shared memory, but opencl:0 (Mock) has 16384"}, [&] {
    ferry::offload(1, [&](ferry::Team<32> team) {
      std::array<int, 256> mine{};
      mine[grid[team.rank()] & 255] = 1;
      grid[team.rank()] = team.share(mine)[31 - team.rank()][grid[team.rank()] & 255];
    });
  });
  require_error({"allocates at most 67108864 bytes in one piece"}, [] { count_up(20'000'000); });
  require_error({"cannot be lent", "not unified shared memory"}, [&] { (void)ferry::lend(grid.data(), grid.size()); });
  count_up(1000);
}

void handlers_are_kept() {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int signal = 1; signal < SIGRTMIN; ++signal) {
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGUSR1, [](int) {});
  const auto before = handlers();
  count_up(1000);
  REQUIRE(handlers() == before);
}

} // namespace

int main(int count, char** arguments) {
  const std::string_view disguise = count > 1 ? arguments[1] : "";
  if (disguise == "no-options") {
    options_are_missing();
  } else if (disguise == "small") {
    limits_are_low();
  } else if (disguise == "refuses") {
    require_error({"limits_come_from_the_device.cpp:", "Mock could not compile kernel", "-no-such-option"},
                  [] { count_up(10); });
  } else {
    handlers_are_kept();
    std::printf("current: %s, first: %s\n", ferry::Device::current().name().c_str(),
                ferry::Device::all().front().name().c_str());
  }
}
