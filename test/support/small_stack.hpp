#pragma once

#include "check.hpp"

#include <pthread.h>

/// Runs `work` on a thread with 32 KiB of stack, above a guard that no frame jumps over.
inline void run_on_small_stack(void (*work)()) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, 32 << 10) == 0 &&
          pthread_attr_setguardsize(&attributes, 1 << 20) == 0);
  const auto start = [](void* function) -> void* {
    reinterpret_cast<void (*)()>(function)();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, reinterpret_cast<void*>(work)) == 0 &&
          pthread_join(thread, nullptr) == 0);
}
