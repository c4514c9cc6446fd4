#include "devices/thread_pool.hpp"

#include <sched.h>

#include <chrono>
#include <system_error>

namespace ferry::runtime {
namespace {

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : std::thread::hardware_concurrency();
}

/// Launches tend to come in runs, and waking a sleeping thread costs more than most of them.
void await_change(const std::atomic<std::uint32_t>& word, std::uint32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (word.load() == old && std::chrono::steady_clock::now() < deadline)
    std::this_thread::yield();
  word.wait(old);
}

} // namespace

ThreadPool::ThreadPool() : ThreadPool(usable_cores()) {}

ThreadPool::ThreadPool(unsigned threads) {
  try {
    while (size() < threads)
      workers_.emplace_back([this] { work(); });
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the threads that did start do all the work.
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++generation_;
  generation_.notify_all();
  for (std::thread& worker : workers_)
    worker.join();
}

void ThreadPool::drain() {
  for (std::int64_t left = untaken_--; left > 0; left = untaken_--) {
    (*task_)(static_cast<std::uint32_t>(left - 1));
    if (--unfinished_ == 0)
      unfinished_.notify_one();
  }
}

void ThreadPool::work() {
  for (std::uint32_t seen = generation_; !stopping_; seen = generation_) {
    drain();
    await_change(generation_, seen);
  }
}

void ThreadPool::run(std::uint32_t count, const std::function<void(std::uint32_t)>& task) {
  const std::scoped_lock lock(turn_);
  task_ = &task;
  unfinished_ = count;
  untaken_ = count;
  if (count > 1) {
    ++generation_;
    generation_.notify_all();
  }
  drain();
  for (std::uint32_t left = unfinished_; left != 0; left = unfinished_)
    await_change(unfinished_, left);
}

} // namespace ferry::runtime
