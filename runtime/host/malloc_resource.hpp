// Memory for tables that fill while the program loads, when its own `operator new` may not be ready.
#pragma once

#include "core/process.hpp"

#include <cstdlib>
#include <memory_resource>

namespace ferry::runtime {

class MallocResource : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* block = std::malloc(bytes); // NOLINT(cppcoreguidelines-no-malloc)
    if (block == nullptr)
      die("ferry: out of memory while the program loads");
    return block;
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    std::free(block); // NOLINT(cppcoreguidelines-no-malloc)
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

} // namespace ferry::runtime
