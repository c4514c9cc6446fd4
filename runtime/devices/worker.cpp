#include "devices/worker.hpp"

#include "core/own_stack.hpp"
#include "host/threads.hpp"

#include <utility>

namespace ferry::runtime {

Worker::~Worker() {
  if (!thread_.joinable())
    return;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Worker::post(std::function<void()> task) {
  constexpr std::size_t capacity = 256;
  if (!thread_.joinable())
    thread_ = start_service_thread("ferry/worker", [this] { work(); });
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return tasks_.size() < capacity; });
  tasks_.push_back(std::move(task));
  has_posted_ = true;
  changed_.notify_all();
}

void Worker::idle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return tasks_.empty(); });
}

void Worker::await_tasks() {
  idle();
  has_posted_ = false;
  if (std::optional<Failure> failure = std::exchange(failure_, std::nullopt))
    throw std::move(*failure);
}

void Worker::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty())
      return;
    const std::function<void()>& task = tasks_.front();
    lock.unlock();
    std::optional<Failure> failure = try_to([&] { on_own_stack(task); });
    lock.lock();
    if (!failure_)
      failure_ = std::move(failure);
    tasks_.pop_front();
    changed_.notify_all();
  }
}

} // namespace ferry::runtime
