#include "core/process.hpp"

#include "core/failure.hpp"
#include "core/own_stack.hpp"

#include <cxxabi.h>
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace ferry::runtime {
namespace {

constinit std::atomic<bool> forked = false;
constinit std::atomic<bool> exiting = false;

void run_exit_work(void* owned) {
  const std::unique_ptr<std::function<void()>> work(static_cast<std::function<void()>*>(owned));
  exiting = true;
  try {
    if (!forked)
      on_own_stack(*work);
  } catch (const Failure& failure) {
    die(failure.message.c_str());
  }
}

} // namespace

void run_before_exit(std::function<void()> work) {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { forked = true; });
  // The last argument is no library's handle, so only `exit` runs the work, and `dlclose` does not. It must not be
  // null, or ThreadSanitizer would drop the work's argument.
  __cxxabiv1::__cxa_atexit(run_exit_work, new std::function(std::move(work)), &exiting);
}

void die(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

bool is_forked() { return forked.load(std::memory_order_relaxed); }

void refuse_if_forked() {
  if (is_forked())
    fail("this process was forked after Ferry had started a device, and devices do not survive a fork: "
         "fork before the first launch, or exec in the child");
}

bool is_exiting() { return exiting.load(std::memory_order_relaxed); }

} // namespace ferry::runtime
