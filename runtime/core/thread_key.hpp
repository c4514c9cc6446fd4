// A pointer for each thread, where `thread_local` will not do.
#pragma once

#include "core/process.hpp"

#include <pthread.h>

namespace ferry::runtime {

/// Wraps a POSIX key, which has two things over `thread_local`. Its `on_exit` runs after the destructors of the
/// thread's own variables, which may still launch. And reading it never allocates, so a signal handler may do that. The
/// key is never deleted.
class ThreadKey {
public:
  /// When a thread ends, `on_exit` gets that thread's pointer unless it is null.
  explicit ThreadKey(void (*on_exit)(void*) = nullptr) {
    if (pthread_key_create(&key_, on_exit) != 0)
      die("ferry: the process has used up its keys for thread-specific data");
  }

  [[nodiscard]] void* get() const { return pthread_getspecific(key_); }
  void set(const void* value) const { pthread_setspecific(key_, value); }

private:
  pthread_key_t key_{};
};

} // namespace ferry::runtime
