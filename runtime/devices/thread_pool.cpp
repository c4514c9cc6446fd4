#include "devices/thread_pool.hpp"

#include "core/failure.hpp"
#include "core/own_stack.hpp"
#include "host/threads.hpp"

#include <sched.h>

#include <chrono>
#include <system_error>

namespace ferry::runtime {
namespace {

/// Spins briefly before it sleeps. Launches tend to follow each other, and waking a thread costs more than most take.
void await_change(const std::atomic<std::uint32_t>& word, std::uint32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (word.load() == old && std::chrono::steady_clock::now() < deadline)
    std::this_thread::yield();
  word.wait(old);
}

} // namespace

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : std::thread::hardware_concurrency();
}

ThreadPool::ThreadPool() : ThreadPool(usable_cores()) {}

ThreadPool::ThreadPool(unsigned threads) : shares_(std::max(threads, 1U)) {
  try {
    while (size() < threads)
      workers_.push_back(start_service_thread("ferry/pool", [this, thread = size()] { work(thread); }));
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

std::optional<std::uint32_t> ThreadPool::Share::take(bool from_front) {
  for (Tasks now = untaken; now.first < now.end;)
    if (untaken.compare_exchange_weak(now, from_front ? Tasks{now.first + 1, now.end} : Tasks{now.first, now.end - 1}))
      return from_front ? now.first : now.end - 1;
  return std::nullopt;
}

void ThreadPool::drain(unsigned thread) {
  for (std::size_t distance = 0; distance < shares_.size(); ++distance) {
    Share& share = shares_[(thread + distance) % shares_.size()];
    std::uint32_t finished = 0;
    for (; const std::optional<std::uint32_t> task = share.take(distance == 0); ++finished)
      (*task_)(*task);
    if (finished != 0 && unfinished_.fetch_sub(finished) == finished && thread != 0) // Only thread 0 waits for it.
      unfinished_.notify_one();
  }
}

void ThreadPool::work(unsigned thread) try {
  on_own_stack([&] {
    for (std::uint32_t seen = generation_; !stopping_; seen = generation_) {
      drain(thread);
      await_change(generation_, seen);
    }
  });
} catch (const Failure&) { // NOLINT(bugprone-empty-catch): it has no stack, so the other threads take its share.
}

void ThreadPool::run(std::uint32_t count, const std::function<void(std::uint32_t)>& task) {
  const std::scoped_lock lock(turn_);
  task_ = &task;
  unfinished_ = count;
  const auto start_of = [&](std::uint64_t thread) {
    return static_cast<std::uint32_t>(((thread * count) + size() - 1) / size());
  };
  for (unsigned thread = 0; thread < size(); ++thread)
    shares_[thread].untaken.store({.first = start_of(thread), .end = start_of(thread + 1)}, std::memory_order_release);
  if (count > 1) {
    ++generation_;
    generation_.notify_all();
  }
  drain(0);
  for (std::uint32_t left = unfinished_; left != 0; left = unfinished_)
    await_change(unfinished_, left);
}

} // namespace ferry::runtime
