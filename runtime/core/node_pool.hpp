// Memory for the nodes of the maps that change with each scratch array.
//
// If those came from `malloc`, they would lie among the program's own blocks, which would then get other addresses in
// each time step. No launch would be quite like an earlier one.
#pragma once

#include <array>
#include <memory_resource>
#include <utility>

namespace ferry::runtime {

/// Keeps all that is freed for reuse. `std::pmr::unsynchronized_pool_resource` takes as long as `malloc` does.
class NodePool final : public std::pmr::memory_resource {
  static constexpr std::size_t grain = alignof(std::max_align_t);

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void*& first = free_.at((bytes - 1) / grain);
    if (first == nullptr)
      return chunks_.allocate((bytes + grain - 1) / grain * grain);
    return std::exchange(first, *static_cast<void**>(first));
  }
  void do_deallocate(void* node, std::size_t bytes, std::size_t /*alignment*/) override {
    *static_cast<void**>(node) = std::exchange(free_.at((bytes - 1) / grain), node);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::pmr::monotonic_buffer_resource chunks_{std::pmr::new_delete_resource()};
  std::array<void*, 32> free_{}; ///< For each size, a list that is linked through the nodes.
};

} // namespace ferry::runtime
