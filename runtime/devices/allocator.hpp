// Allocates one device's memory, and caches what is freed.
#pragma once

#include "core/node_pool.hpp"
#include "core/range_set.hpp"
#include "devices/backend.hpp"

#include <functional>
#include <map>

namespace ferry::runtime {

class Allocator;

/// Owns some device memory, and hands it back to its allocator.
class Allocation {
public:
  Allocation() = default;
  Allocation(Allocation&& other) noexcept { *this = std::move(other); }
  Allocation& operator=(Allocation&& other) noexcept;
  ~Allocation();

  /// Returns null if the allocation failed.
  [[nodiscard]] std::byte* data() const { return data_; }
  /// Whether the device had finished all earlier work on this memory at the time that it was allocated.
  [[nodiscard]] bool was_idle() const { return was_idle_; }

private:
  friend class Allocator;

  Allocator* owner_ = nullptr;
  void* block_ = nullptr;
  std::size_t size_ = 0;
  std::byte* data_ = nullptr;
  bool was_idle_ = false;
  bool is_of_detour_ = false;
};

/// Keeps freed blocks for reuse: a GPU takes far longer to allocate than to launch.
/// Reuse needs no wait, since a device's operations take effect in order. The caller serialises its use.
class Allocator {
public:
  /// `wait` returns once the device has finished with every block. `on_free` is called for each block that is handed
  /// back.
  Allocator(
      Backend& backend, std::function<void()> wait, std::function<void(HostRange)> on_free = [](HostRange) {})
      : backend_(backend), wait_(std::move(wait)), on_free_(std::move(on_free)) {}

  /// The result starts `skew` bytes past a multiple of both `alignment` and a GPU's cache line.
  Allocation allocate(std::size_t bytes, std::size_t alignment = 1, std::size_t skew = 0);

  /// Gives up the cache if it is so large that other users of the device would miss it.
  void trim();

  /// Call these when the device is given work, and when it has finished all that it had.
  void note_work() { latest_batch_ = finished_batch_ + 1; }
  void note_finish() { finished_batch_ = latest_batch_; }
  [[nodiscard]] bool has_unfinished_work() const { return latest_batch_ != finished_batch_; }

  /// During a detour, memory comes and goes in the order of its stream, and not through the cache.
  void take_detour(Detour detour) { detour_ = detour; }

  [[nodiscard]] std::size_t bytes_in_use() const { return in_use_; }

private:
  friend class Allocation;

  struct Freed {
    void* block;
    std::uint64_t last_batch; ///< The last batch of work that may use the block.
  };

  void find_block(Allocation& result);
  void give_back(const Allocation& freed);
  void empty_cache();

  Backend& backend_;
  std::function<void()> wait_;
  std::function<void(HostRange)> on_free_;
  Detour detour_;
  NodePool nodes_;
  std::pmr::multimap<std::size_t, Freed> cache_{&nodes_};
  std::uint64_t latest_batch_ = 0, finished_batch_ = 0; ///< A batch is the work between two idle moments.
  std::size_t in_use_ = 0;
  std::size_t cached_ = 0;
  std::size_t peak_ = 0;
};

} // namespace ferry::runtime
