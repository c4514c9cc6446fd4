#include "core/process.hpp"

#include "core/failure.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <vector>

namespace ferry::runtime {
namespace {

constinit std::atomic<bool> forked = false;
constinit std::atomic<bool> exiting = false;

/// `atexit` calls its handlers in reverse, so each call takes the last of these.
struct ExitWork {
  std::mutex mutex;
  std::vector<std::function<void()>> stack;
};

void run_exit_work() {
  if (forked)
    return;
  auto& pending = immortal<ExitWork>();
  std::unique_lock lock(pending.mutex);
  const std::function<void()> work = std::move(pending.stack.back());
  pending.stack.pop_back();
  lock.unlock();
  exiting = true;
  try {
    work();
  } catch (const Failure& failure) {
    die(failure.message.c_str());
  }
}

} // namespace

void run_before_exit(std::function<void()> work) {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { forked = true; });
  // The last argument names no library, so only `exit` runs the work. Were it null, ThreadSanitizer would drop the
  // second.
  __cxxabiv1::__cxa_atexit(run_exit_work, new std::function(std::move(work)), &exiting);
}

void die(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

void refuse_if_forked() {
  if (forked.load(std::memory_order_relaxed))
    fail("this process was forked after Ferry had started a device, and devices do not survive a fork: "
         "fork before the first launch, or exec in the child");
}

bool is_exiting() { return exiting.load(std::memory_order_relaxed); }

} // namespace ferry::runtime
