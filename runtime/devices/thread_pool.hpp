// Spreads tasks over the cores.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace ferry::runtime {

/// Returns how many cores the process may run on.
unsigned usable_cores();

/// The threads behind the CPU devices, and behind large copies.
class ThreadPool {
public:
  /// Makes a pool with one thread for each core that the process may use, counting the caller's.
  ThreadPool();
  explicit ThreadPool(unsigned threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] unsigned size() const { return static_cast<unsigned>(workers_.size()) + 1; }

  /// Calls `task(k)` for each `k < count`, and returns when all have. Callers take turns.
  /// Each thread starts on the same share in every run, which it may still have in its cache, and then helps others.
  void run(std::uint32_t count, const std::function<void(std::uint32_t)>& task);

private:
  /// The tasks of one thread's share that nobody has taken. A slow thread may take a task of the next run, which is
  /// harmless.
  struct alignas(64) Share {
    struct Tasks {
      std::uint32_t first, end;
    };
    alignas(sizeof(Tasks)) std::atomic<Tasks> untaken;

    std::optional<std::uint32_t> take(bool from_front);
  };

  void work(unsigned thread);
  void drain(unsigned thread);

  std::mutex turn_;
  const std::function<void(std::uint32_t)>* task_ = nullptr;
  std::vector<Share> shares_;
  alignas(64) std::atomic<std::uint32_t> unfinished_ = 0;
  alignas(64) std::atomic<std::uint32_t> generation_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> workers_;
};

} // namespace ferry::runtime
