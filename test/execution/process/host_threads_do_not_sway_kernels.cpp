// RUN: %build %s -frounding-math -o %t && %run %t
// RUN: sh -c 'ulimit -s 128 && %run %t'
#include "check.hpp"

#include <pthread.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <cfenv>
#include <csignal>
#include <filesystem>
#include <fstream>

namespace {

constexpr int n = 1 << 22; // Enough for every thread that copies or computes.

void kernels_have_the_default_arithmetic(const ferry::Device& device) {
  std::vector<float> halves(n, 2.25F);
  std::vector<float> tiny(n, 0x1p-126F);
  std::vector<float> zeros(n);
  constexpr unsigned flush_to_zero = 0x8040;
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_DIVBYZERO | FE_INEXACT);
  _mm_setcsr(_mm_getcsr() | flush_to_zero);
  const unsigned before = _mm_getcsr();
  ferry::offload(device, n, [&](int i) {
    halves[i] = std::rint(halves[i]);
    tiny[i] = tiny[i] / halves[i];
    zeros[i] = 1 / zeros[i];
  });
  ferry::wait();
  REQUIRE(_mm_getcsr() == before && std::fegetround() == FE_UPWARD && fegetexcept() == (FE_DIVBYZERO | FE_INEXACT));
  std::fesetenv(FE_DFL_ENV);
  REQUIRE(all_equal(halves, 2) && all_equal(tiny, 0x1p-127F) && all_equal(zeros, INFINITY));

  std::feclearexcept(FE_ALL_EXCEPT);
  std::feraiseexcept(FE_OVERFLOW);
  const int flags = std::fetestexcept(FE_ALL_EXCEPT);
  ferry::offload(device, n, [&](int i) { zeros[i] = std::log(zeros[i] - zeros[i]); });
  ferry::wait();
  REQUIRE(std::fetestexcept(FE_ALL_EXCEPT) == flags);
}

int depth(int k) { return k == 0 ? 0 : 1 + depth(k - 1) + depth(k / 1'000'000'000); }

void kernels_have_their_own_stack(const ferry::Device& device) {
  std::vector<int> y(64, 3);
  ferry::offload(device, y.size(), [&](int i) {
    std::array<int, 25'000> counts;
    for (int k = 0; k < std::ssize(counts); ++k)
      counts[k] = k + y[i];
    y[i] = counts[y[i] * 7L];
  });
  REQUIRE(all_equal(y, 24));
  require_error({"recursion needs more"},
                [&] { ferry::offload(device, y.size(), [&](int i) { y[i] = depth(y[i] * 1'000'000); }); });
}

void own_threads_take_no_signals() {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string word;
    std::uint64_t mask = 0;
    while (status >> word && word != "SigBlk:") {
    }
    if (!(status >> std::hex >> mask)) // It has just ended, or the kernel is a sandbox's.
      continue;
    const auto blocks = [&](int signal) { return ((mask >> (signal - 1)) & 1) != 0; };
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGALRM, SIGRTMIN})
      REQUIRE(blocks(signal) == (task.path().filename() != std::to_string(getpid())));
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
      REQUIRE(!blocks(signal));
  }
}

void* launch_everywhere(void* /*unused*/) {
  std::fesetround(FE_DOWNWARD); // For the start of the devices.
  // Once two devices have started, a launch on the CPU may go to another thread.
  for (const ferry::Device& device : {ferry::Device::current(), ferry::Device::cpu(1)}) {
    kernels_have_the_default_arithmetic(device);
    kernels_have_their_own_stack(device);
  }
  return nullptr;
}

} // namespace

int main() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, 32 << 10) == 0 &&
          pthread_attr_setguardsize(&attributes, 1 << 20) == 0);
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, launch_everywhere, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
  launch_everywhere(nullptr);
  own_threads_take_no_signals();
}
