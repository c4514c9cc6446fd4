// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -frounding-math -o %t && %run %t
// RUN: sh -c 'ulimit -s 128 && %run %t'
#include "check.hpp"
#include "small_stack.hpp"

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
  ferry::offload(device, n, [&](int i) { zeros[i] = std::log(-halves[i]); });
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
  // Any thread that took this signal would end the process.
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, SIGUSR1);
  int taken = 0;
  REQUIRE(pthread_sigmask(SIG_BLOCK, &one, nullptr) == 0 && kill(getpid(), SIGUSR1) == 0);
  REQUIRE(sigwait(&one, &taken) == 0 && pthread_sigmask(SIG_UNBLOCK, &one, nullptr) == 0);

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

void launch_everywhere() {
  std::fesetround(FE_DOWNWARD); // For the start of the devices.
  // Once two devices have started, a launch on the CPU may go to another thread.
  for (const ferry::Device& device : {ferry::Device::current(), ferry::Device::cpu(1)}) {
    kernels_have_the_default_arithmetic(device);
    kernels_have_their_own_stack(device);
  }
}

} // namespace

int main() {
  run_on_small_stack(launch_everywhere);
  launch_everywhere();
  own_threads_take_no_signals();
}
